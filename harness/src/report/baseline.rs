//! What has changed since an earlier report, and whether any of it is for the worse.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Case, Finding, Report, Verdict, count};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changes {
    /// The worst of what got worse; `equivalent` if nothing did.
    pub verdict: Verdict,
    pub cases: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub name: String,
    pub change: ChangeKind,
    /// What it gives the exit status: `equivalent` unless it is for the worse.
    pub verdict: Verdict,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// A case that the baseline lacks.
    Added,
    /// A failure or finding that the baseline lacks.
    New,
    Fixed,
    Gone,
    LessCovered,
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Added => "added",
            Self::New => "new",
            Self::Fixed => "fixed",
            Self::Gone => "gone",
            Self::LessCovered => "less covered",
        })
    }
}

impl Changes {
    pub fn between(baseline: &Report, now: &Report) -> Self {
        let mut before: FxHashMap<_, _> = baseline
            .cases
            .iter()
            .map(|case| (&case.name, case))
            .collect();
        let mut cases = Vec::new();
        for case in &now.cases {
            let changes = match before.remove(&case.name) {
                Some(old) => [failure(old, case), coverage(old, case)],
                None if case.verdict == Verdict::Equivalent => [
                    Some((ChangeKind::Added, case.verdict, "it is equivalent".into())),
                    None,
                ],
                None => [
                    Some((
                        ChangeKind::New,
                        case.verdict,
                        format!("{}, and not in the baseline", case.verdict),
                    )),
                    None,
                ],
            };
            cases.extend(
                changes
                    .into_iter()
                    .flatten()
                    .map(|(change, verdict, detail)| Change {
                        name: case.name.clone(),
                        change,
                        verdict,
                        detail,
                    }),
            );
        }
        let is_gone = |old: &&Case| {
            before.contains_key(&old.name)
                && now
                    .run
                    .part
                    .as_ref()
                    .is_none_or(|part| part.shard.holds(&old.name))
        };
        cases.extend(baseline.cases.iter().filter(is_gone).map(|old| Change {
            name: old.name.clone(),
            change: ChangeKind::Gone,
            verdict: Verdict::Equivalent,
            detail: format!("was {}", old.verdict),
        }));
        Self {
            verdict: cases
                .iter()
                .map(|change| change.verdict)
                .fold(Verdict::Equivalent, Verdict::max),
            cases,
        }
    }
}

/// A failing case gets worse when it fails in a way that it did not.
fn failure(old: &Case, now: &Case) -> Option<(ChangeKind, Verdict, String)> {
    let verdicts = format!("was {}, and is {}", old.verdict, now.verdict);
    if now.verdict > old.verdict || (now.error.is_some() && old.error.is_none()) {
        return Some((ChangeKind::New, now.verdict, verdicts));
    }
    let added = only_in(now, old);
    if let Some(first) = added.first() {
        return Some((
            ChangeKind::New,
            now.verdict,
            format!(
                "{}, the first: {}",
                count(added.len(), "new finding"),
                first.message
            ),
        ));
    }
    let was_better = |name: &str, verdict| {
        old.routines
            .iter()
            .find(|each| each.name == name)
            .map_or(Verdict::Equivalent, |each| each.verdict)
            < verdict
    };
    if let Some(routine) = now
        .routines
        .iter()
        .find(|routine| old.error.is_none() && was_better(&routine.name, routine.verdict))
    {
        return Some((
            ChangeKind::New,
            routine.verdict,
            format!("the routine {} is now {}", routine.name, routine.verdict),
        ));
    }
    match only_in(old, now).len() {
        _ if now.verdict < old.verdict => Some((ChangeKind::Fixed, Verdict::Equivalent, verdicts)),
        0 => None,
        fixed => Some((
            ChangeKind::Fixed,
            Verdict::Equivalent,
            format!(
                "{}, though it is still {}",
                count(fixed, "finding"),
                now.verdict
            ),
        )),
    }
}

/// A trial's values change with the seed, so only those of a layout finding identify it.
fn only_in<'a>(case: &'a Case, other: &Case) -> Vec<&'a Finding> {
    let identity = |finding: &Finding| {
        let values = finding
            .routine
            .is_none()
            .then(|| (finding.vax.clone(), finding.c.clone()));
        (
            finding.kind,
            finding.symbol.clone(),
            finding.routine.clone(),
            values,
        )
    };
    let known: FxHashSet<_> = other.findings.iter().map(identity).collect();
    case.findings
        .iter()
        .filter(|finding| !known.contains(&identity(finding)))
        .collect()
}

/// Coverage is counted by what is left, so that deleting code does not lower it.
fn coverage(old: &Case, now: &Case) -> Option<(ChangeKind, Verdict, String)> {
    let worse = now.routines.iter().filter_map(|routine| {
        let was = old.routines.iter().find(|each| each.name == routine.name)?;
        let is_worse = routine.branches.saturating_sub(routine.branches_covered)
            > was.branches.saturating_sub(was.branches_covered);
        is_worse.then(|| {
            format!(
                "{} covers {} of {} branches, and did {} of {}",
                routine.name,
                routine.branches_covered,
                routine.branches,
                was.branches_covered,
                was.branches
            )
        })
    });
    let worse: Vec<_> = worse.collect();
    (!worse.is_empty()).then(|| {
        (
            ChangeKind::LessCovered,
            Verdict::Inconclusive,
            worse.join("; "),
        )
    })
}
