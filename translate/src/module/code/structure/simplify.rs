//! Removes jumps to jumps, and joins runs of branches into `&&` and `||`.

use std::mem::take;

use super::{Block, BlockId, Branch, Exit};
use crate::c::{BinaryOp, Expr, StmtKind, Type};
use crate::front::comments::join;
use crate::module::code::condition::negate;

/// The most tests in one condition.
const MOST_TERMS: usize = 5;

pub fn simplify(blocks: &mut [Block]) {
    skip_empty_blocks(blocks);
    let order =
        crate::front::flow::postorder(blocks.len(), [0], |id| blocks[id].successors().into_iter());
    let mut arrivals = vec![0u32; blocks.len()];
    arrivals[0] = 1;
    for target in order.iter().flat_map(|&id| blocks[id].successors()) {
        arrivals[target] += 1;
    }
    for id in order {
        while join_next_test(blocks, id, &mut arrivals) {}
    }
}

/// Moves a block's comments into the comment of a branch that takes its place.
fn move_remarks(block: &mut Block, comment: &mut Option<String>) {
    for remark in take(&mut block.body) {
        if let StmtKind::Comment(text) = remark.kind {
            join(comment, &text);
        }
    }
}

fn skip_empty_blocks(blocks: &mut [Block]) {
    let mut finals: Vec<Option<BlockId>> = vec![None; blocks.len()];
    for id in 0..blocks.len() {
        let mut exit = take(&mut blocks[id].exit);
        let mut comment = None;
        let mut skip = |target: &mut BlockId| {
            let last = final_target(blocks, *target, &mut finals);
            if last != *target {
                move_remarks(&mut blocks[*target], &mut comment);
            }
            *target = last;
        };
        match &mut exit {
            Exit::Leave => {}
            Exit::Goto(target) => skip(target),
            Exit::If(branch) => [&mut branch.yes, &mut branch.no].into_iter().for_each(skip),
            Exit::Switch(switch) => {
                let arms = switch.arms.iter_mut().map(|arm| &mut arm.target);
                arms.chain([&mut switch.default]).for_each(skip);
            }
        }
        match (&mut exit, comment) {
            (Exit::If(branch), Some(text)) => join(&mut branch.comment, &text),
            (_, Some(text)) => blocks[id].body.push(StmtKind::Comment(text).into()),
            (_, None) => {}
        }
        blocks[id].exit = match exit {
            Exit::If(branch) if branch.yes == branch.no => {
                blocks[id].body.push(crate::c::Stmt {
                    kind: StmtKind::Expr(branch.condition.cast(Type::Void)),
                    comment: branch.comment,
                });
                Exit::Goto(branch.yes)
            }
            exit => exit,
        };
    }
}

/// Where control ends up after `start` and any empty blocks that follow it.
fn final_target(blocks: &[Block], start: BlockId, finals: &mut [Option<BlockId>]) -> BlockId {
    let mut path = Vec::new();
    let mut id = start;
    while finals[id].is_none() {
        // Its own for now, which also ends a walk round an empty loop.
        finals[id] = Some(id);
        path.push(id);
        if let (Exit::Goto(next), 0) = (&blocks[id].exit, blocks[id].size()) {
            id = *next;
        }
    }
    let last = finals[id];
    path.into_iter().for_each(|passed| finals[passed] = last);
    last.unwrap_or(start)
}

/// If one arm of a branch is only another branch, and the two share a target, makes them one.
fn join_next_test(blocks: &mut [Block], id: BlockId, arrivals: &mut [u32]) -> bool {
    let Exit::If(first) = &blocks[id].exit else {
        return false;
    };
    let fits = |&(next, shared): &(BlockId, BlockId)| match &blocks[next].exit {
        Exit::If(second) if next != id && arrivals[next] == 1 && blocks[next].size() == 0 => {
            let (first, second) = (first.clone_towards(shared), second.clone_towards(shared));
            first.zip(second).is_some_and(|(first, second)| {
                terms(&first) + terms(&second) <= MOST_TERMS && !is_foregone(&first, &second)
            })
        }
        _ => false,
    };
    let choices = [(first.no, first.yes), (first.yes, first.no)];
    let Some((next, shared)) = choices.into_iter().find(fits) else {
        return false;
    };
    let (Exit::If(first), Exit::If(second)) =
        (take(&mut blocks[id].exit), take(&mut blocks[next].exit))
    else {
        unreachable!("both end in branches");
    };
    let (first, second) = (first.towards(shared), second.towards(shared));
    let mut comment = first.comment;
    move_remarks(&mut blocks[next], &mut comment);
    second.comment.inspect(|text| join(&mut comment, text));
    arrivals[shared] -= 1;
    blocks[id].exit = Exit::If(Branch {
        condition: either(first.condition, second.condition),
        yes: shared,
        no: second.no,
        comment,
    });
    true
}

impl Branch {
    /// The same branch, with `target` as its `yes`.
    pub(super) fn towards(self, target: BlockId) -> Self {
        if self.yes == target {
            return self;
        }
        Self {
            condition: negate(self.condition),
            yes: self.no,
            no: self.yes,
            comment: self.comment,
        }
    }

    /// When it goes to `target`, if it ever does.
    fn clone_towards(&self, target: BlockId) -> Option<Expr> {
        let condition = || self.condition.clone();
        match (self.yes == target, self.no == target) {
            (true, _) => Some(condition()),
            (_, true) => Some(negate(condition())),
            _ => None,
        }
    }
}

/// `first || second`, grouped so that it needs no parentheses.
fn either(first: Expr, second: Expr) -> Expr {
    match second {
        Expr::Binary(BinaryOp::Or, left, right) => {
            either(first, *left).binary(BinaryOp::Or, *right)
        }
        _ => first.binary(BinaryOp::Or, second),
    }
}

fn terms(condition: &Expr) -> usize {
    match condition {
        Expr::Binary(BinaryOp::And | BinaryOp::Or, left, right) => terms(left) + terms(right),
        _ => 1,
    }
}

/// Whether `first || second` is always true, as in `x != 1 || x != 2`. Compilers warn of those.
fn is_foregone(first: &Expr, second: &Expr) -> bool {
    fn parts(test: &Expr) -> Option<(BinaryOp, &Expr, i64)> {
        let Expr::Binary(op, left, right) = test else {
            return None;
        };
        match **right {
            Expr::Int(value) => Some((*op, left, value)),
            Expr::Hex(value) | Expr::Unsigned(value) => Some((*op, left, value as i64)),
            Expr::Char(value) => Some((*op, left, value.into())),
            _ => None,
        }
    }
    let holds = |op, x: i64, y: i64| match op {
        BinaryOp::Less => x < y,
        BinaryOp::LessEqual => x <= y,
        BinaryOp::Greater => x > y,
        BinaryOp::GreaterEqual => x >= y,
        BinaryOp::Equal => x == y,
        _ => x != y,
    };
    let (Some((op, subject, a)), Some((other_op, other, b))) = (parts(first), parts(second)) else {
        return false;
    };
    let mut samples = [a - 1, a, a + 1, b - 1, b, b + 1].into_iter();
    subject == other && samples.all(|x| holds(op, x, a) || holds(other_op, x, b))
}
