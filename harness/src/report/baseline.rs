//! What has changed since an earlier report, and whether any of it is for the worse.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Case, Finding, Origin, Report, Routine, Verdict, count};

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
        let (earlier, mut gone) = counterparts(baseline, now);
        let mut cases = Vec::new();
        for (case, old) in now.cases.iter().zip(earlier) {
            match old {
                Some(old) => {
                    cases.extend(worse(old, case).or_else(|| better(old, case)));
                    cases.extend(less_covered(old, case));
                }
                None => cases.push(added(case)),
            }
        }
        if let Some(part) = &now.run.part {
            gone.retain(|old| part.shard.holds(&old.name));
        }
        for old in gone {
            cases.push(ChangeKind::Gone.of(
                old,
                Verdict::Equivalent,
                format!("was {}", old.verdict),
            ));
        }
        Self {
            verdict: cases
                .iter()
                .map(|change| change.verdict)
                .fold(Verdict::Equivalent, Verdict::max),
            cases,
        }
    }
}

impl ChangeKind {
    fn of(self, case: &Case, verdict: Verdict, detail: String) -> Change {
        Change {
            name: case.name.clone(),
            change: self,
            verdict,
            detail,
        }
    }
}

/// The baseline's case for each of this run's, and those that are left. A case's name depends on the
/// path that was checked, and its source's path on the machine, so either may find it.
fn counterparts<'a>(baseline: &'a Report, now: &Report) -> (Vec<Option<&'a Case>>, Vec<&'a Case>) {
    let mut left: Vec<_> = baseline.cases.iter().map(Some).collect();
    let mut found = vec![None; now.cases.len()];
    let keys: [fn(&Case) -> &String; 2] = [|case| &case.source, |case| &case.name];
    for key in keys {
        let mut indices: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, old) in baseline.cases.iter().enumerate() {
            indices.entry(key(old)).or_default().push(index);
        }
        for (case, found) in now.cases.iter().zip(&mut found) {
            if let (None, Some(&[only])) = (&found, indices.get(key(case)).map(Vec::as_slice)) {
                *found = left[only].take();
            }
        }
    }
    (found, left.into_iter().flatten().collect())
}

/// A change's `detail`, and why the case does not pass.
fn with_cause(detail: String, case: &Case) -> String {
    match case.cause() {
        Some(cause) => format!("{detail}: {cause}"),
        None => detail,
    }
}

fn added(case: &Case) -> Change {
    let kind = match case.verdict {
        Verdict::Equivalent => ChangeKind::Added,
        _ => ChangeKind::New,
    };
    kind.of(
        case,
        case.verdict,
        with_cause(format!("{}, and not in the baseline", case.verdict), case),
    )
}

fn verdicts(old: &Case, now: &Case) -> String {
    format!("was {}, and is {}", old.verdict, now.verdict)
}

fn routine<'a>(case: &'a Case, name: &str) -> Option<&'a Routine> {
    case.routines.iter().find(|routine| routine.name == name)
}

/// A failing case gets worse when it fails in a way that it did not.
fn worse(old: &Case, now: &Case) -> Option<Change> {
    let new = |verdict, detail| Some(ChangeKind::New.of(now, verdict, detail));
    if now.verdict > old.verdict || (now.error.is_some() && old.error.is_none()) {
        return new(now.verdict, with_cause(verdicts(old, now), now));
    }
    // An error hid whatever else was left unchecked.
    if old.error.is_some() && now.verdict < old.verdict {
        return None;
    }
    let added = only_in(now, old);
    if let Some(worst) = added.iter().rev().max_by_key(|finding| finding.verdict()) {
        let number = count(added.len(), "new finding");
        return new(worst.verdict(), format!("{number}: {}", worst.message));
    }
    let was = |name| routine(old, name).map_or(Verdict::Equivalent, |routine| routine.verdict);
    let mut routines = now.routines.iter().filter(|_| old.error.is_none());
    let Routine { name, verdict, .. } = routines.find(|each| was(&each.name) < each.verdict)?;
    new(*verdict, format!("the routine {name} is now {verdict}"))
}

fn better(old: &Case, now: &Case) -> Option<Change> {
    let detail = match only_in(old, now).len() {
        _ if now.verdict < old.verdict => verdicts(old, now),
        0 => return None,
        fixed => format!(
            "{} fewer, and the verdict is still {}",
            count(fixed, "finding"),
            now.verdict
        ),
    };
    Some(ChangeKind::Fixed.of(now, Verdict::Equivalent, detail))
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

/// The ways in which a pass would now say less than it did.
fn less_covered(old: &Case, now: &Case) -> Option<Change> {
    let mut losses: Vec<_> = now
        .routines
        .iter()
        .filter_map(|each| lost_coverage(routine(old, &each.name)?, each))
        .collect();
    if let (Some(was), Some(is)) = (&old.c, &now.c)
        && was.origin != Origin::Translated
        && is.origin == Origin::Translated
    {
        losses.push(format!(
            "it was checked against {was}, and now only against {is}"
        ));
    }
    // With the source as it was, nothing can have been deleted.
    let source = |case: &Case| case.inputs.first().map(|input| input.sha256.clone());
    if source(old) == source(now) && now.error.is_none() {
        let is_tried = |name| routine(now, name).is_some_and(|routine| routine.trials > 0);
        let dropped = old
            .routines
            .iter()
            .filter(|was| was.trials > 0 && !is_tried(&was.name));
        let mut unpaired = &old.layout.compared_names() - &now.layout.compared_names();
        // Another release of the translator may group the same data in other objects.
        if now
            .c
            .as_ref()
            .is_some_and(|c| c.origin == Origin::Translated)
        {
            unpaired.clear();
        }
        let names = dropped.map(|was| &*was.name).chain(unpaired);
        losses.extend(names.map(|name| format!("{name} is no longer compared")));
    }
    (!losses.is_empty())
        .then(|| ChangeKind::LessCovered.of(now, Verdict::Inconclusive, losses.join("; ")))
}

/// Coverage is counted by what is left, so that deleting code does not lower it.
fn lost_coverage(old: &Routine, now: &Routine) -> Option<String> {
    let measures = |routine: &Routine| {
        [
            ("branches", routine.branches_covered, routine.branches),
            (
                "instructions",
                routine.instructions_covered,
                routine.instructions,
            ),
        ]
    };
    // The search of a routine that differs stops early.
    let mut pairs = measures(old)
        .into_iter()
        .zip(measures(now))
        .filter(|_| now.verdict != Verdict::Differs);
    pairs.find_map(|((_, did, had), (what, covered, all))| {
        (all.saturating_sub(covered) > had.saturating_sub(did)).then(|| {
            format!(
                "{} covers {covered} of {all} {what}, and did {did} of {had}",
                now.name
            )
        })
    })
}
