//! Writes a CASE instruction's block as a switch.

use rustc_hash::FxHashMap;

use super::emit::{Context, Emitter, LONGEST_CHAIN};
use super::{BlockId, Exit, Switch};
use crate::c::{Case, Stmt, StmtKind};

impl Emitter<'_> {
    /// Takes into a switch those of its followers that are its own cases, which others run into.
    pub(super) fn claim_cases(&mut self, id: BlockId, has_follow: bool) {
        if !matches!(self.blocks[id].exit, Exit::Switch(_)) {
            return;
        }
        let targets = self.blocks[id].successors();
        let followers = &self.shape[id].followers;
        for (index, &follower) in followers.iter().enumerate() {
            let facts = &self.shape[follower];
            let is_join = index + 1 == followers.len() && (!has_follow || facts.sources.len() > 2);
            let is_free = !self.progress[follower].is_taken && !facts.is_short_return;
            if is_join || !is_free || targets.binary_search(&follower).is_err() {
                break;
            }
            self.progress[follower].is_taken = true;
            self.progress[follower].case_of = Some(id);
        }
    }

    pub(super) fn switch(
        &mut self,
        id: BlockId,
        switch: Switch,
        outer: Context,
        out: &mut Vec<Stmt>,
    ) -> Option<BlockId> {
        let mut cases = cases_of(&switch);
        cases.sort_by_key(|&(target, _)| {
            (
                self.shape[target].rank <= self.shape[id].rank,
                self.shape[target].rank,
            )
        });
        // In a long chain of switches the largest case comes after, which bounds the nesting.
        let owned = cases
            .iter()
            .map(|case| case.0)
            .filter(|&case| self.owns(id, case));
        let largest = owned.max_by_key(|&case| self.shape[case].weight);
        let are_apart = cases
            .iter()
            .all(|case| self.progress[case.0].case_of != Some(id));
        let after = largest.filter(|_| outer.height >= LONGEST_CHAIN && are_apart);
        let on_break = after.or(outer.follow);
        if on_break == Some(switch.default) {
            self.transfer(
                id,
                switch.default,
                Context {
                    follow: on_break,
                    ..outer
                },
            );
            cases.retain(|&(target, _)| target != switch.default);
        }
        let is_claimed = |target: BlockId| self.progress[target].case_of == Some(id);
        if !cases.iter().any(|case| is_claimed(case.0)) {
            cases.sort_by_key(|case| case.0 == switch.default);
        }
        let inner = Context {
            follow: None,
            on_break,
            ..outer.nested()
        };
        for index in 0..cases.len() {
            let next = cases.get(index + 1).map(|case| case.0);
            let (target, case) = &mut cases[index];
            let is_inside = self.progress[*target].case_of == Some(id)
                || (self.owns(id, *target) && after != Some(*target));
            case.body.extend(if is_inside {
                self.case_body(
                    *target,
                    next.filter(|&next| self.progress[next].case_of == Some(id)),
                    inner,
                )
            } else {
                self.transfer(id, *target, inner)
            });
        }
        out.push(Stmt {
            kind: StmtKind::Switch {
                value: switch.value,
                cases: cases.into_iter().map(|(_, case)| case).collect(),
            },
            comment: switch.comment,
        });
        after
    }

    /// A case that runs on into the case `next`, or else ends with a `break`.
    fn case_body(&mut self, first: BlockId, next: Option<BlockId>, context: Context) -> Vec<Stmt> {
        let follow = next.or(context.on_break);
        let (mut body, falls) = self.arm(first, Context { follow, ..context });
        let leaves = |last: &Stmt| {
            matches!(
                last.kind,
                StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Goto(_)
            )
        };
        if falls && next.is_none() && !body.last().is_some_and(leaves) {
            body.push(StmtKind::Break.into());
        }
        body
    }
}

/// One case for each target, with its labels and their comments. The default needs no others.
fn cases_of(switch: &Switch) -> Vec<(BlockId, Case)> {
    let case = |labels| Case {
        labels,
        body: Vec::new(),
    };
    let mut cases = vec![(switch.default, case(vec![None]))];
    let mut indexes = FxHashMap::default();
    for arm in switch
        .arms
        .iter()
        .filter(|arm| arm.target != switch.default)
    {
        let index = *indexes.entry(arm.target).or_insert_with(|| {
            cases.push((arm.target, case(Vec::new())));
            cases.len() - 1
        });
        let case = &mut cases[index].1;
        case.labels.push(Some(arm.label.clone()));
        let comment = arm.comment.clone().map(StmtKind::Comment);
        case.body.extend(comment.map(Stmt::from));
    }
    cases
}
