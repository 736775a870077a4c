//! Writes a loop's blocks as a `while`, a `do` or a `for`.

use super::emit::{Context, Emitter};
use super::{BlockId, Exit};
use crate::c::{Expr, Stmt, StmtKind};
use crate::module::code::condition::negate;

/// If the statement at `index` is `if (...) break;`, removes it and gives when the loop goes on.
fn take_exit_test(body: &mut Vec<Stmt>, index: usize) -> Option<(Expr, Option<String>)> {
    let StmtKind::If {
        condition,
        then,
        otherwise,
    } = &body[index].kind
    else {
        return None;
    };
    let is_exit = otherwise.is_empty() && then.len() == 1 && then[0].kind == StmtKind::Break;
    let condition = is_exit.then(|| negate(condition.clone()))?;
    Some((condition, body.remove(index).comment))
}

impl Emitter<'_> {
    /// The block at the foot of a loop, if all that it does is choose whether to go round again.
    fn bare_test(&self, header: BlockId, exit: Option<BlockId>) -> Option<BlockId> {
        let [latch] = self.shape[header].latches[..] else {
            return None;
        };
        let Exit::If(branch) = &self.blocks[latch].exit else {
            return None;
        };
        let facts = &self.shape[latch];
        let is_bare = self.blocks[latch].size() == 0 && facts.sources.len() > 1;
        let is_own = latch != header && facts.inside == Some(header);
        let leaves = [branch.yes, branch.no]
            .into_iter()
            .find(|&to| Some(to) == exit)?;
        let is_regular =
            [header, latch, leaves].map(|id| self.shape[id].is_reentered) == [false; 3];
        (is_bare && is_own && is_regular).then_some(latch)
    }

    /// A loop, after any comments that head it.
    pub(super) fn repetition(&mut self, header: BlockId, outer: Context) -> Vec<Stmt> {
        let latch = self.bare_test(header, outer.follow);
        let again = latch.unwrap_or(header);
        self.progress[again].is_taken = true;
        let context = Context {
            follow: Some(again),
            on_continue: Some(again),
            on_break: outer.follow,
            ..outer.nested()
        };
        let mut body = self.sequence(header, true, context);
        let heading = body.iter().take_while(|line| line.is_remark()).count();
        let mut out: Vec<Stmt> = body.drain(..heading).collect();
        if let Some(latch) = latch {
            body.extend(self.label(latch));
            self.block(
                latch,
                Context {
                    follow: Some(header),
                    ..context
                },
                &mut body,
            );
        }
        let last = body.iter().rposition(|line| !line.is_remark());
        let can_test_last = latch.is_some() || self.progress[header].continues == 0;
        let first = last.filter(|_| latch.is_none());
        out.push(
            if let Some((condition, comment)) = first.and_then(|_| take_exit_test(&mut body, 0)) {
                let kind = StmtKind::While { condition, body };
                Stmt { kind, comment }
            } else if let Some(last) = last.filter(|_| can_test_last)
                && let Some((condition, comment)) = take_exit_test(&mut body, last)
            {
                let kind = StmtKind::DoWhile { body, condition };
                Stmt { kind, comment }
            } else {
                StmtKind::Forever(body).into()
            },
        );
        out
    }
}
