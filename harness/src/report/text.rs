//! A report as people read it. Colour follows the terminal and `NO_COLOR`.

use std::cmp::Reverse;
use std::fmt;

use console::{Style, StyledObject};

use super::details::details;
use super::wording::indent;
use super::{Case, Failure, Report, Verdict, count, printable};

/// Unless it is verbose, a report shows this many failing cases in full, and lists those that pass
/// only if there are no more than this many.
const MOST_IN_FULL: usize = 10;
const MOST_PASSES: usize = 50;

/// A report with how much of it to show.
pub struct Text<'a> {
    pub report: &'a Report,
    /// Show every case in full, even when there are several.
    pub verbose: bool,
    /// Show the layouts side by side.
    pub layouts: bool,
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failing = self.failing();
        let cases = &self.report.cases;
        if self.verbose || cases.len() == 1 {
            cases
                .iter()
                .try_for_each(|case| self.in_full(f, case, true))?;
        } else {
            let shown = &failing[..failing.len().min(MOST_IN_FULL)];
            self.in_brief(f, shown)?;
            // What most needs attention comes last, where it stays on the screen.
            shown
                .iter()
                .rev()
                .try_for_each(|(case, _)| self.in_full(f, case, false))?;
        }
        for compiler in self.report.compilers() {
            writeln!(f, "Compiled by {}", printable(&compiler))?;
        }
        self.changes(f)?;
        if cases.len() > 1 {
            self.next_step(f, &failing)?;
        }
        self.totals(f)
    }
}

impl Text<'_> {
    /// The cases that fail the run, the worst first.
    fn failing(&self) -> Vec<(&Case, Failure)> {
        let mut failures = self.report.failures();
        let cases = self.report.cases.iter();
        let mut failing: Vec<_> = cases
            .filter_map(|case| Some((case, failures.remove(case.name.as_str())?)))
            .collect();
        failing.sort_by_key(|(_, failure)| Reverse(failure.verdict));
        failing
    }

    /// The cases that are not `shown` in full.
    fn in_brief(&self, f: &mut fmt::Formatter<'_>, shown: &[(&Case, Failure)]) -> fmt::Result {
        let mut cases: Vec<_> = self.report.cases.iter().collect();
        cases.retain(|case| shown.iter().all(|(other, _)| other.name != case.name));
        cases.sort_by_key(|case| case.verdict);
        let passes = cases.partition_point(|case| case.verdict == Verdict::Equivalent);
        let listed = &cases[if passes > MOST_PASSES { passes } else { 0 }..];
        for case in listed {
            writeln!(f, "{}", brief(case, styled(case.verdict)))?;
        }
        f.write_str(if listed.is_empty() { "" } else { "\n" })
    }

    fn in_full(&self, f: &mut fmt::Formatter<'_>, case: &Case, with_passes: bool) -> fmt::Result {
        writeln!(f, "{}", headline(case, styled(case.verdict)))?;
        if self.layouts {
            write!(f, "{}", printable(&case.layout.to_string()))?;
        }
        writeln!(f, "{}", indent(&details(case, with_passes)?, "  "))
    }

    fn changes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(changes) = &self.report.changes else {
            return Ok(());
        };
        let is_worse = changes.verdict != Verdict::Equivalent;
        writeln!(
            f,
            "Since the baseline, {} got worse.",
            if is_worse { "something" } else { "nothing" }
        )?;
        let mut lines = changes
            .cases
            .iter()
            .map(|change| format!("  {:12}  {}: {}", change.change, change.name, change.detail));
        lines.try_for_each(|line| writeln!(f, "{}", printable(&line)))
    }

    fn next_step(&self, f: &mut fmt::Formatter<'_>, failing: &[(&Case, Failure)]) -> fmt::Result {
        let Some((case, Failure { verdict, cause })) = failing.first() else {
            return Ok(());
        };
        let name = printable(&case.name);
        match verdict {
            Verdict::Differs => writeln!(
                f,
                "Next: fix the first finding of {name}; later ones often follow from it."
            ),
            Verdict::Error => writeln!(f, "Next: fix the error that stops {name}."),
            _ => writeln!(f, "Next: settle what {name} left unchecked."),
        }?;
        writeln!(f, "      {}", printable(cause))?;
        if failing.len() > MOST_IN_FULL && !self.verbose {
            writeln!(
                f,
                "Of {} failing cases, {MOST_IN_FULL} are shown in full. --verbose and --html show all.",
                failing.len()
            )?;
        }
        Ok(())
    }

    fn totals(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals: Vec<_> = self
            .report
            .totals()
            .map(|(verdict, number)| format!("{number} {}", styled(verdict)))
            .collect();
        let shard = self
            .report
            .run
            .part
            .as_ref()
            .map(|part| format!(" in shard {}", part.shard));
        let totals = if totals.is_empty() {
            "nothing was compared".into()
        } else {
            totals.join(", ")
        };
        writeln!(
            f,
            "{}{}: {totals}",
            count(self.report.cases.len(), "case"),
            shard.unwrap_or_default()
        )
    }
}

pub fn styled(verdict: Verdict) -> StyledObject<Verdict> {
    let style = match verdict {
        Verdict::Equivalent => Style::new().green(),
        Verdict::Inconclusive => Style::new().yellow(),
        Verdict::Error | Verdict::Differs => Style::new().red(),
    };
    style.bold().apply_to(verdict)
}

/// The headline, and under it the cause of a failure.
pub fn brief(case: &Case, verdict: StyledObject<Verdict>) -> String {
    let cause = case
        .cause()
        .map(|cause| format!("\n{:14}{}", "", printable(&cause)));
    headline(case, verdict) + &cause.unwrap_or_default()
}

/// The verdict, the C, and how much was compared.
fn headline(case: &Case, verdict: StyledObject<Verdict>) -> String {
    let c = case.c.as_ref().map(|c| format!(" against {c}"));
    let (objects, equates) = case.layout.compared();
    let (routine, trial) = match &case.routines[..] {
        [only] if only.whole_program => ("whole program", "run"),
        _ => ("routine", "trial"),
    };
    let amounts = [
        (objects, "layout"),
        (equates, "equate"),
        (case.routines.len(), routine),
        (case.trials() as usize, trial),
        (case.notes.len(), "note"),
    ];
    let amounts: Vec<_> = amounts
        .into_iter()
        .filter(|&(number, _)| number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect();
    let amounts = if amounts.is_empty() {
        String::new()
    } else {
        format!(" ({})", amounts.join(", "))
    };
    format!(
        "{verdict:12}  {}{}{amounts}",
        printable(&case.name),
        printable(&c.unwrap_or_default())
    )
}
