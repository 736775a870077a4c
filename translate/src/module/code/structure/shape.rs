//! Decides where each block goes, from its dominator and the loops around it.
//!
//! A block with one way in goes inside the branch that leads to it. One with several follows its
//! dominator, or the outermost loop that it leaves.

use smallvec::SmallVec;

use super::{Block, BlockId, Exit};
use crate::front::flow::postorder;

/// Loops nested deeper than this are left as gotos.
const DEEPEST_LOOP: u32 = 16;
/// A returning block of at most this many statements is repeated wherever it is wanted.
const SHORT_RETURN: usize = 2;
/// A way out of a loop that is longer than this goes after the loop, not inside it.
const LONG_EXIT: usize = 10;

#[derive(Clone, Default)]
pub struct Facts {
    /// Its place in an order where only loops go backwards.
    pub rank: usize,
    /// The blocks that come to it from earlier in that order.
    pub sources: SmallVec<[BlockId; 2]>,
    /// If it starts a loop, the blocks that go round again.
    pub latches: Vec<BlockId>,
    /// Whether something goes back to it that no loop accounts for.
    pub is_reentered: bool,
    /// Whether it goes inside the branch that leads to it.
    pub is_inline: bool,
    pub is_short_return: bool,
    /// The blocks that come after its own statement, in order.
    pub followers: Vec<BlockId>,
    /// If it starts a loop, the blocks that come after the loop.
    pub after_loop: Vec<BlockId>,
    /// The first block of the innermost loop that it is in.
    pub inside: Option<BlockId>,
    /// How many statements it dominates.
    pub weight: usize,
    dominator: BlockId,
    /// A higher dominator, spaced so that any can be reached in a few hops.
    shortcut: BlockId,
    depth: usize,
    /// The least depth of any block that it or those under it go to, short returns aside.
    highest_target: usize,
    outer_loop: Option<BlockId>,
}

pub struct Shape(pub Vec<Facts>);

impl std::ops::Index<BlockId> for Shape {
    type Output = Facts;

    fn index(&self, id: BlockId) -> &Facts {
        &self.0[id]
    }
}

impl Shape {
    pub fn of(blocks: &[Block]) -> Self {
        let mut order = postorder(blocks.len(), [0], |id| {
            let mut targets = blocks[id].successors();
            targets.sort_by_key(|&target| blocks[target].position);
            targets.into_iter().rev()
        });
        order.reverse();
        let mut shape = Self(vec![Facts::default(); blocks.len()]);
        for (rank, &id) in order.iter().enumerate() {
            shape.0[id].rank = rank;
            shape.0[id].is_short_return =
                matches!(blocks[id].exit, Exit::Leave) && blocks[id].size() <= SHORT_RETURN;
        }
        shape.find_dominators(blocks, &order);
        shape.find_loops(&order);
        shape.weigh(blocks, &order);
        shape.place(blocks, &order);
        shape
    }

    fn find_dominators(&mut self, blocks: &[Block], order: &[BlockId]) {
        for &id in order {
            let sources = self[id].sources.iter().copied();
            if let Some(dominator) = sources.reduce(|a, b| self.common_dominator(a, b)) {
                let (near, far) = (
                    self[dominator].shortcut,
                    self[self[dominator].shortcut].shortcut,
                );
                let is_even =
                    self[dominator].depth - self[near].depth == self[near].depth - self[far].depth;
                self.0[id].shortcut = if is_even { far } else { dominator };
                self.0[id].depth = self[dominator].depth + 1;
                self.0[id].dominator = dominator;
            }
            for target in blocks[id].successors() {
                if self[target].rank > self[id].rank {
                    self.0[target].sources.push(id);
                } else if self.common_dominator(id, target) == target {
                    self.0[target].latches.push(id);
                } else {
                    self.0[target].is_reentered = true;
                }
            }
        }
    }

    fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self[a].depth < self[b].depth {
                (a, b) = (b, a);
            }
            let (mine, theirs) = (&self[a], &self[b]);
            if mine.depth > theirs.depth {
                let can_skip = self[mine.shortcut].depth >= theirs.depth;
                a = if can_skip {
                    mine.shortcut
                } else {
                    mine.dominator
                };
            } else if mine.shortcut == theirs.shortcut {
                (a, b) = (mine.dominator, theirs.dominator);
            } else {
                (a, b) = (mine.shortcut, theirs.shortcut);
            }
        }
        a
    }

    fn find_loops(&mut self, order: &[BlockId]) {
        // Inner loops come first. `outermost` leads from a block towards the widest loop so far.
        let mut outermost: Vec<BlockId> = (0..self.0.len()).collect();
        for &header in order.iter().rev() {
            let mut work = self[header].latches.clone();
            if !work.is_empty() {
                self.0[header].inside = Some(header);
            }
            while let Some(mut id) = work.pop() {
                while outermost[id] != id {
                    outermost[id] = outermost[outermost[id]];
                    id = outermost[id];
                }
                if id != header {
                    outermost[id] = header;
                    self.0[id].outer_loop = Some(header);
                    self.0[id].inside.get_or_insert(header);
                    work.extend(&self[id].sources);
                }
            }
        }
        let mut nesting = vec![0; self.0.len()];
        for &id in order {
            let outer = self[id].outer_loop.and_then(|header| self[header].inside);
            nesting[id] = outer.map_or(1, |header| nesting[header] + 1);
            let facts = &mut self.0[id];
            facts.outer_loop = outer;
            if facts.latches.is_empty() || nesting[id] > DEEPEST_LOOP {
                facts.is_reentered |= !std::mem::take(&mut facts.latches).is_empty();
                facts.inside = outer;
            }
        }
    }

    fn weigh(&mut self, blocks: &[Block], order: &[BlockId]) {
        self.0
            .iter_mut()
            .for_each(|f| f.highest_target = usize::MAX);
        for &id in order.iter().rev() {
            let targets = blocks[id].successors().into_iter();
            let depths = targets
                .filter(|&target| !self[target].is_short_return)
                .map(|target| self[target].depth + usize::from(target == id));
            let highest = depths.fold(self[id].highest_target, usize::min);
            let facts = &mut self.0[id];
            facts.highest_target = highest;
            facts.weight += blocks[id].size() + usize::from(blocks[id].successors().len() > 1);
            if id != 0 {
                let (weight, dominator) = (facts.weight, facts.dominator);
                let above = &mut self.0[dominator];
                above.weight += weight;
                above.highest_target = above.highest_target.min(highest);
            }
        }
    }

    /// The loops around a block, innermost first.
    fn loops(&self, id: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self[id].inside, |&header| self[header].outer_loop)
    }

    fn is_in_loop(&self, id: BlockId, header: BlockId) -> bool {
        self.loops(id).any(|around| around == header)
    }

    fn place(&mut self, blocks: &[Block], order: &[BlockId]) {
        let mut exits = vec![Vec::new(); self.0.len()];
        for &id in order {
            if let Some(header) = self[id].inside {
                let targets = blocks[id].successors().into_iter();
                exits[header].extend(targets.filter(|&target| !self.is_in_loop(target, header)));
            }
            let dominator = self[id].dominator;
            let left = self
                .loops(dominator)
                .filter(|&h| !self.is_in_loop(id, h))
                .last();
            match (self[id].sources.len(), left) {
                (0, _) => {}
                (1, _) => self.0[id].is_inline = true,
                (_, Some(header)) => self.0[header].after_loop.push(id),
                (_, None) => self.0[dominator].followers.push(id),
            }
        }
        for (header, mut exits) in exits.into_iter().enumerate() {
            exits.sort_unstable();
            exits.dedup();
            if let Some(exit) = self.main_exit(header, &exits) {
                self.0[exit].is_inline = false;
                self.0[header].after_loop.insert(0, exit);
            }
        }
    }

    /// The way out of a loop that is worth a `break`, of those that could go inside it.
    fn main_exit(&self, header: BlockId, exits: &[BlockId]) -> Option<BlockId> {
        let is_own =
            |id: BlockId| self[id].is_inline && self[self[id].sources[0]].inside == Some(header);
        let goes_on = |id: BlockId| {
            let facts = &self[id];
            !facts.is_short_return && (!is_own(id) || facts.highest_target <= facts.depth)
        };
        let merit = |id: BlockId| {
            let source = self[id].sources[0];
            let length = Some(self[id].weight).filter(|&weight| weight > LONG_EXIT);
            let is_at_end = self[header].latches.contains(&source);
            (length, goes_on(id), is_at_end, source == header)
        };
        let inline = exits.iter().copied().filter(|&id| is_own(id));
        let best = inline.max_by_key(|&id| merit(id))?;
        let is_only_one = exits.iter().all(|&id| id == best || !goes_on(id));
        let is_worthy = merit(best) > (None, false, false, false);
        (merit(best).0.is_some() || (is_only_one && is_worthy)).then_some(best)
    }
}
