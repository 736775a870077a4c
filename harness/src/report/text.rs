//! A report as people read it. Colour follows the terminal and `NO_COLOR`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use console::{Style, StyledObject};

use super::{Case, Finding, Report, Verdict, count};

/// A report with how much of it to show.
pub struct Text<'a> {
    pub report: &'a Report,
    /// Show the routines and notes of cases that pass, even when there are several cases.
    pub verbose: bool,
    /// Show the layouts side by side.
    pub layouts: bool,
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cases = &self.report.cases;
        let failing = self.failing();
        let in_full = |case: &Case| {
            self.verbose || cases.len() == 1 || failing.contains_key(case.name.as_str())
        };
        // What needs attention comes last, where it stays on the screen.
        let (full, brief): (Vec<_>, Vec<_>) = cases.iter().partition(|case| in_full(case));
        for case in &brief {
            writeln!(f, "{}", headline(case))?;
        }
        f.write_str(if brief.is_empty() { "" } else { "\n" })?;
        for case in full {
            writeln!(f, "{}", headline(case))?;
            if self.layouts {
                write!(f, "{}", printable(&case.layout.to_string()))?;
            }
            writeln!(f, "{}", indent(&details(case)?, "  "))?;
        }
        let compilers: BTreeSet<_> = cases
            .iter()
            .filter_map(|case| case.compiler.as_ref())
            .map(ToString::to_string)
            .collect();
        compilers
            .iter()
            .try_for_each(|compiler| writeln!(f, "Compiled by {}", printable(compiler)))?;
        self.changes(f)?;
        self.summary(f, &failing)
    }
}

impl Text<'_> {
    /// The cases that fail the run, by name.
    fn failing(&self) -> BTreeMap<&str, Verdict> {
        let mut verdicts: Vec<_> = match &self.report.changes {
            Some(changes) => changes
                .cases
                .iter()
                .map(|change| (change.name.as_str(), change.verdict))
                .collect(),
            None => self
                .report
                .cases
                .iter()
                .map(|case| (case.name.as_str(), case.verdict))
                .collect(),
        };
        verdicts.sort_by_key(|&(_, verdict)| verdict);
        verdicts
            .into_iter()
            .filter(|&(_, verdict)| verdict != Verdict::Equivalent)
            .collect()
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

    fn summary(
        &self,
        f: &mut fmt::Formatter<'_>,
        failing: &BTreeMap<&str, Verdict>,
    ) -> fmt::Result {
        let cases = &self.report.cases;
        let worst = failing.iter().rev().max_by_key(|&(_, verdict)| verdict);
        if let Some((name, verdict)) = worst.filter(|_| cases.len() > 1) {
            let name = printable(name);
            match verdict {
                Verdict::Differs => writeln!(
                    f,
                    "Next: fix the first finding of {name}; later ones often follow from it."
                ),
                Verdict::Error => writeln!(f, "Next: fix the error that stops {name}."),
                _ => writeln!(f, "Next: settle what {name} left unchecked."),
            }?;
        }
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
            .map(|part| format!(" in shard {}/{}", part.shard.index, part.shard.count));
        let totals = if totals.is_empty() {
            "nothing was compared".into()
        } else {
            totals.join(", ")
        };
        writeln!(
            f,
            "{}{}: {totals}",
            count(cases.len(), "case"),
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

/// The verdict, the C, and how much was compared.
pub fn headline(case: &Case) -> String {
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
        "{:12}  {}{}{amounts}",
        styled(case.verdict),
        printable(&case.name),
        printable(&c.unwrap_or_default())
    )
}

/// All that is said of a case below its headline, without colour.
pub fn details(case: &Case) -> Result<String, fmt::Error> {
    let mut text = String::new();
    match &case.error {
        Some(error) => writeln!(text, "{error}")?,
        None if case.compared_nothing() => writeln!(
            text,
            "Nothing in the MACRO has a partner in the C, so nothing was compared."
        )?,
        None => {}
    }
    // A routine shows its own findings, with their inputs.
    for finding in case
        .findings
        .iter()
        .filter(|finding| finding.routine.is_none())
    {
        write_finding(&mut text, &finding.kind.to_string(), finding)?;
    }
    for routine in &case.routines {
        write!(text, "{routine}")?;
    }
    for note in &case.notes {
        write_finding(&mut text, "note", note)?;
    }
    write_hints(&mut text, case)?;
    Ok(printable(&text))
}

fn write_finding(text: &mut String, label: &str, finding: &Finding) -> fmt::Result {
    writeln!(text, "{label}: {}", finding.message)?;
    finding
        .places_text()
        .map_or(Ok(()), |places| writeln!(text, "    at {places}"))
}

/// TOML allows a table's header once, so hints for one table are joined.
fn write_hints(text: &mut String, case: &Case) -> fmt::Result {
    let mut tables: Vec<(&str, Vec<&str>)> = Vec::new();
    for (header, body) in case
        .findings
        .iter()
        .chain(&case.notes)
        .filter_map(|finding| finding.hint.as_ref()?.split_once('\n'))
    {
        match tables
            .iter_mut()
            .find(|(other, _)| *other == header && !header.starts_with("[["))
        {
            Some((_, bodies)) if bodies.contains(&body) => {}
            Some((_, bodies)) => bodies.push(body),
            None => tables.push((header, vec![body])),
        }
    }
    if !tables.is_empty() {
        writeln!(
            text,
            "If the C is as you mean it, add to vaxeq.toml (whose first line is `version = 1`):"
        )?;
    }
    tables.iter().try_for_each(|(header, bodies)| {
        text.write_str(&indent(&format!("{header}\n{}", bodies.join("\n")), "    "))
    })
}

fn indent(text: &str, margin: &str) -> String {
    text.lines()
        .map(|line| {
            if line.is_empty() {
                "\n".into()
            } else {
                format!("{margin}{line}\n")
            }
        })
        .collect()
}

/// Names and messages come from users' files, and must not drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() && character != '\n' && character != '\t',
        "\u{FFFD}",
    )
}
