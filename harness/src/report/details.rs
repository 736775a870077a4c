//! The findings, routines and notes of one case as plain text, for the terminal and for JUnit.

use std::fmt::{self, Write};

use super::wording::indent;
use super::{Case, Finding, Verdict, printable};

/// All that is said of a case below its headline, without colour. Routines that pass are optional.
pub fn details(case: &Case, with_passes: bool) -> Result<String, fmt::Error> {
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
        if with_passes
            || case.verdict == Verdict::Equivalent
            || routine.verdict != Verdict::Equivalent
        {
            write!(text, "{routine}")?;
        }
    }
    for note in &case.notes {
        write_finding(&mut text, "note", note)?;
    }
    Ok(printable(&(text + &hints(case))))
}

fn write_finding(text: &mut String, label: &str, finding: &Finding) -> fmt::Result {
    writeln!(text, "{label}: {}", finding.message)?;
    finding
        .places_text()
        .map_or(Ok(()), |places| writeln!(text, "    at {places}"))
}

/// The lines for `vaxeq.toml` that may settle a case. TOML allows a table's header once, so hints for
/// one table are joined.
pub fn hints(case: &Case) -> String {
    let findings = case.findings.iter().chain(&case.notes);
    let mut tables: Vec<(&str, Vec<&str>)> = Vec::new();
    for (header, body) in findings.filter_map(|finding| finding.hint.as_ref()?.split_once('\n')) {
        let same = tables.iter_mut().find(|(other, _)| *other == header);
        match same.filter(|_| !header.starts_with("[[")) {
            Some((_, bodies)) if bodies.contains(&body) => {}
            Some((_, bodies)) => bodies.push(body),
            None => tables.push((header, vec![body])),
        }
    }
    if tables.is_empty() {
        return String::new();
    }
    let tables = tables
        .iter()
        .map(|(header, bodies)| format!("{header}\n{}\n", bodies.join("\n")));
    format!(
        "If the C is as you mean it, add to vaxeq.toml (whose first line is `version = 1`):\n{}",
        indent(&tables.collect::<String>(), "    ")
    )
}
