//! A report as people read it. Colour follows the terminal and `NO_COLOR`.

use std::fmt::{self, Write};

use console::{Style, StyledObject};

use super::{Case, Finding, Origin, Report, Verdict, count};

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
        let in_full = |case: &Case| {
            self.verbose || self.layouts || cases.len() == 1 || case.verdict != Verdict::Equivalent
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
                write!(f, "{}", case.layout)?;
            }
            writeln!(f, "{}", indent(&details(case)?, "  "))?;
        }
        self.summary(f)
    }
}

impl Text<'_> {
    fn summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cases = &self.report.cases;
        let mut compilers = Vec::new();
        for compiler in cases.iter().filter_map(|case| case.compiler.as_ref()) {
            if !compilers.contains(&compiler) {
                writeln!(f, "Compiled by {}: {}", compiler.version, compiler.command)?;
                compilers.push(compiler);
            }
        }
        if let Some(first) = cases
            .iter()
            .find(|case| case.verdict == self.report.verdict)
            .filter(|_| cases.len() > 1)
        {
            match first.verdict {
                Verdict::Differs => writeln!(
                    f,
                    "Next: fix the first finding of {}; later ones often follow from it.",
                    first.name
                )?,
                Verdict::Error => writeln!(f, "Next: fix the error that stops {}.", first.name)?,
                Verdict::Inconclusive => {
                    writeln!(f, "Next: settle what {} left unchecked.", first.name)?
                }
                Verdict::Equivalent => {}
            }
        }
        let tallies = [
            Verdict::Differs,
            Verdict::Error,
            Verdict::Inconclusive,
            Verdict::Equivalent,
        ]
        .into_iter()
        .filter_map(|verdict| {
            let number = cases.iter().filter(|case| case.verdict == verdict).count();
            (number > 0).then(|| format!("{number} {}", styled(verdict)))
        });
        let tallies: Vec<_> = tallies.collect();
        writeln!(
            f,
            "{}: {}",
            count(cases.len(), "case"),
            if tallies.is_empty() {
                "nothing was compared".into()
            } else {
                tallies.join(", ")
            }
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
    let c = case.c.as_ref().map(|c| match c.origin {
        Origin::Translated => " against our translation".to_owned(),
        Origin::Given | Origin::Beside => format!(" against {}", c.files.join(", ")),
    });
    let (objects, equates) = case.layout.compared();
    let trials = case
        .routines
        .iter()
        .map(|routine| routine.trials as usize)
        .sum();
    let amounts = [
        (objects, "layout"),
        (equates, "equate"),
        (case.routines.len(), "routine"),
        (trials, "trial"),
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
    let places: Vec<_> = [&finding.vax_place, &finding.c_place]
        .into_iter()
        .flatten()
        .map(ToString::to_string)
        .collect();
    if places.is_empty() {
        Ok(())
    } else {
        writeln!(text, "    at {}", places.join(" and "))
    }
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
