//! Writes the blocks out as nested statements, in the places that their shape gives them.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::shape::Shape;
use super::{Block, BlockId, Branch, Exit};
use crate::c::{Name, Stmt, StmtKind};

/// Past this depth a goto reads better than another level.
const DEEPEST: u32 = 10;
/// The longest chain of `else if`, which is as deep in the tree as it is long.
pub(super) const LONGEST_CHAIN: u32 = 64;
/// An arm longer than this is not nested if an early `return` or `continue` will do.
const LONG_ARM: usize = 6;
/// A block of at most this many statements is repeated if that saves a goto.
const WORTH_REPEATING: usize = 3;

/// Where control goes from the statements being written.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// By running off their end.
    pub follow: Option<BlockId>,
    pub on_break: Option<BlockId>,
    pub on_continue: Option<BlockId>,
    /// Levels of indentation.
    pub depth: u32,
    /// Levels of the tree.
    pub height: u32,
}

impl Context {
    pub fn nested(self) -> Self {
        Self {
            depth: self.depth + 1,
            height: self.height + 1,
            ..self
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Progress {
    /// How many times control has been let fall or break to it.
    arrivals: u32,
    pub continues: u32,
    goto_name: Option<Name>,
    /// Whether it has a place other than the one that its shape gives it.
    pub is_taken: bool,
    /// The switch that has taken it as a case.
    pub case_of: Option<BlockId>,
}

pub(super) struct Emitter<'s> {
    pub blocks: Vec<Block>,
    pub shape: &'s Shape,
    pub progress: Vec<Progress>,
    labels: FxHashSet<Name>,
}

pub fn statements(blocks: Vec<Block>, shape: &Shape) -> Vec<Stmt> {
    let mut emitter = Emitter {
        progress: vec![Progress::default(); blocks.len()],
        blocks,
        shape,
        labels: FxHashSet::default(),
    };
    emitter.sequence(0, false, Context::default())
}

fn test(branch: Branch, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Stmt {
    Stmt {
        kind: StmtKind::If {
            condition: branch.condition,
            then,
            otherwise,
        },
        comment: branch.comment,
    }
}

impl Emitter<'_> {
    /// A block and all that its shape puts under it.
    pub fn sequence(&mut self, first: BlockId, mut in_loop: bool, outer: Context) -> Vec<Stmt> {
        let (mut out, mut waiting) = (Vec::new(), Vec::new());
        let mut next = Some(first);
        while let Some(id) = next.or_else(|| self.next_wanted(&mut waiting)) {
            let facts = &self.shape[id];
            let starts_loop = !facts.latches.is_empty() && !in_loop;
            let later = if starts_loop {
                &facts.after_loop
            } else {
                self.claim_cases(id, outer.follow.is_some() || !waiting.is_empty());
                &facts.followers
            };
            self.queue(later, &mut waiting, outer);
            let follow = waiting.last().copied().or(outer.follow);
            let context = Context { follow, ..outer };
            if starts_loop {
                let statement = self.repetition(id, context);
                out.extend(self.label(id).into_iter().chain(statement));
                next = None;
            } else {
                out.extend(self.label(id).filter(|_| !in_loop));
                next = self.block(id, context, &mut out);
            }
            in_loop = false;
        }
        out
    }

    /// A short return is repeated at each use, unless it can be the last thing in the function.
    fn queue(&self, later: &[BlockId], waiting: &mut Vec<BlockId>, outer: Context) {
        let free = later
            .iter()
            .copied()
            .filter(|&id| !self.progress[id].is_taken);
        let is_optional =
            |&id: &BlockId| self.shape[id].is_short_return && self.shape[id].sources.len() > 1;
        if waiting.is_empty() && outer.follow.is_none() {
            let returns = free.clone().filter(is_optional);
            waiting.extend(returns.max_by_key(|&id| self.blocks[id].position));
        }
        waiting.extend(free.filter(|id| !is_optional(id)).rev());
    }

    /// The next waiting block, passing over those that have been repeated at every use.
    fn next_wanted(&self, waiting: &mut Vec<BlockId>) -> Option<BlockId> {
        std::iter::from_fn(|| waiting.pop()).find(|&id| {
            let progress = &self.progress[id];
            progress.arrivals > 0 || progress.goto_name.is_some() || !self.is_repeatable(id)
        })
    }

    fn is_repeatable(&self, id: BlockId) -> bool {
        let goes_somewhere_simple = match self.blocks[id].exit {
            Exit::Leave => true,
            Exit::Goto(next) => !self.shape[next].is_inline && !self.shape[next].is_reentered,
            _ => false,
        };
        let facts = &self.shape[id];
        let is_alone = facts.latches.is_empty() && !facts.is_reentered && facts.sources.len() > 1;
        goes_somewhere_simple && is_alone && self.blocks[id].size() <= WORTH_REPEATING
    }

    fn goto_name(&mut self, id: BlockId) -> Name {
        if self.progress[id].goto_name.is_none() {
            let wanted = self.blocks[id].label.clone().unwrap_or("next".into());
            let numbered = || format!("{wanted}_{}", self.labels.len()).into();
            let mut name = wanted.clone();
            if self.labels.contains(&name) {
                name = numbered();
            }
            while !self.labels.insert(name.clone()) {
                name = format!("{name}_").into();
            }
            self.progress[id].goto_name = Some(name);
        }
        self.progress[id].goto_name.clone().expect("just named")
    }

    pub fn label(&mut self, id: BlockId) -> Option<Stmt> {
        let is_wanted = self.shape[id].is_reentered || self.progress[id].goto_name.is_some();
        is_wanted.then(|| StmtKind::Label(self.goto_name(id)).into())
    }

    /// Writes one block, and gives the block that carries on at the same level, if any.
    pub fn block(&mut self, id: BlockId, context: Context, out: &mut Vec<Stmt>) -> Option<BlockId> {
        if self.is_repeatable(id) {
            out.extend_from_slice(&self.blocks[id].body);
        } else {
            out.append(&mut self.blocks[id].body);
        }
        match self.blocks[id].exit {
            Exit::Leave => return None,
            Exit::Goto(next) if self.owns(id, next) => return Some(next),
            Exit::Goto(next) => {
                out.extend(self.transfer(id, next, context));
                return None;
            }
            _ => {}
        }
        match take(&mut self.blocks[id].exit) {
            Exit::If(branch) => self.branch(id, branch, context, out),
            Exit::Switch(switch) => self.switch(id, switch, context, out),
            Exit::Leave | Exit::Goto(_) => None,
        }
    }

    /// Whether `target` is written where `source` goes to it.
    pub fn owns(&self, source: BlockId, target: BlockId) -> bool {
        let facts = &self.shape[target];
        facts.is_inline && facts.sources[0] == source && !self.progress[target].is_taken
    }

    /// The statements that take control from `source` to a block that is written elsewhere.
    pub fn transfer(&mut self, source: BlockId, target: BlockId, context: Context) -> Vec<Stmt> {
        let facts = &self.shape[target];
        let is_unaccounted = facts.rank <= self.shape[source].rank && facts.is_reentered;
        if !is_unaccounted {
            if let Some(statements) = self.transfer_without_goto(target, context) {
                return statements;
            }
            if self.is_repeatable(target) {
                let rest = match self.blocks[target].exit {
                    Exit::Goto(next) => self.transfer_without_goto(next, context),
                    _ => Some(Vec::new()),
                };
                if let Some(rest) = rest {
                    return self.repeat(target).chain(rest).collect();
                }
            }
        }
        vec![StmtKind::Goto(self.goto_name(target)).into()]
    }

    fn transfer_without_goto(&mut self, target: BlockId, context: Context) -> Option<Vec<Stmt>> {
        let progress = &mut self.progress[target];
        if context.follow == Some(target) {
            progress.arrivals += 1;
            Some(Vec::new())
        } else if context.on_break == Some(target) {
            progress.arrivals += 1;
            Some(vec![StmtKind::Break.into()])
        } else if context.on_continue == Some(target) {
            progress.continues += 1;
            Some(vec![StmtKind::Continue.into()])
        } else if self.shape[target].is_short_return && self.is_repeatable(target) {
            Some(self.repeat(target).collect())
        } else {
            None
        }
    }

    fn repeat(&self, id: BlockId) -> impl Iterator<Item = Stmt> + use<'_> {
        let body = self.blocks[id].body.iter();
        body.filter(|statement| !statement.is_remark()).cloned()
    }

    /// An arm's statements, and whether control can run off their end.
    pub fn arm(&mut self, id: BlockId, context: Context) -> (Vec<Stmt>, bool) {
        let arrivals = |emitter: &Self| context.follow.map(|f| emitter.progress[f].arrivals);
        let before = arrivals(self);
        let statements = self.sequence(id, false, context);
        (statements, arrivals(self) != before)
    }

    /// Whether a long arm is better left at this level, with the other arm leaving explicitly.
    fn stays_flat(&self, arm: BlockId, context: Context) -> bool {
        let is_easy_to_leave = context.follow.is_some_and(|follow| {
            self.shape[follow].is_short_return || context.on_continue == Some(follow)
        });
        let is_too_deep = context.depth >= DEEPEST || context.height >= LONGEST_CHAIN;
        is_too_deep || (is_easy_to_leave && self.shape[arm].weight > LONG_ARM)
    }

    fn branch(
        &mut self,
        id: BlockId,
        branch: Branch,
        context: Context,
        out: &mut Vec<Stmt>,
    ) -> Option<BlockId> {
        let explicit = Context {
            follow: None,
            ..context
        };
        let merit = |target: BlockId| match self.owns(id, target) {
            true => (2, self.shape[target].weight, self.blocks[target].position),
            false => (u8::from(context.follow == Some(target)), 0, 0),
        };
        let (minor, major) = if merit(branch.yes) <= merit(branch.no) {
            (branch.yes, branch.no)
        } else {
            (branch.no, branch.yes)
        };
        if !self.owns(id, major) {
            let then = self.transfer(id, minor, explicit);
            out.push(test(branch.towards(minor), then, Vec::new()));
            out.extend(self.transfer(id, major, context));
            return None;
        }
        let stays_flat = self.stays_flat(major, context);
        let (mut then, falls) = if self.owns(id, minor) {
            self.arm(minor, context.nested())
        } else if context.follow == Some(minor) && !stays_flat {
            (self.transfer(id, minor, context), true)
        } else {
            (self.transfer(id, minor, explicit), false)
        };
        if falls && !stays_flat {
            self.both_arms(branch.towards(minor), then, context, out);
            return None;
        }
        if let Some(follow) = context.follow.filter(|_| falls) {
            then.extend(self.transfer(id, follow, explicit));
        }
        out.push(test(branch.towards(minor), then, Vec::new()));
        Some(major)
    }

    /// Nests the `no` arm as well. The `yes` arm is `then`, which runs on to what follows.
    fn both_arms(
        &mut self,
        branch: Branch,
        then: Vec<Stmt>,
        context: Context,
        out: &mut Vec<Stmt>,
    ) {
        let (yes, no) = (branch.yes, branch.no);
        let is_chain = !then.is_empty()
            && self.blocks[no].size() == 0
            && self.shape[no].followers.is_empty()
            && matches!(self.blocks[no].exit, Exit::If(_));
        let inner = Context {
            depth: context.depth + u32::from(!is_chain),
            ..context.nested()
        };
        let (otherwise, falls) = self.arm(no, inner);
        if then.is_empty() || !falls {
            out.push(test(branch.towards(no), otherwise, Vec::new()));
            out.extend(then);
        } else if !is_chain && self.blocks[no].position < self.blocks[yes].position {
            out.push(test(branch.towards(no), otherwise, then));
        } else {
            out.push(test(branch, then, otherwise));
        }
    }
}
