//! All that qualifies a case's verdict, one thing to a line.

use crate::report::{Case, printable};

/// What somebody has decided to let pass.
pub fn waivers(case: &Case) -> String {
    let mut lines = String::new();
    for routine in &case.routines {
        let waived = routine.waived.iter();
        lines.extend(waived.map(|text| format!("{} waives: {text}\n", routine.name)));
    }
    printable(&(lines + &notes(case, true)))
}

/// What is assumed, and what was not compared.
pub fn assumptions(case: &Case) -> String {
    let mut lines = String::new();
    for routine in &case.routines {
        let name = &routine.name;
        let examples = routine.assumed_away.iter();
        let assumed = examples
            .filter_map(|example| example.needs.as_ref())
            .chain(&routine.assumptions);
        lines.extend(assumed.map(|text| format!("{name} assumes: {text}\n")));
        let not_compared = routine.not_compared.iter();
        lines.extend(not_compared.map(|text| format!("{name} does not compare: {text}\n")));
    }
    printable(&(lines + &notes(case, false)))
}

fn notes(case: &Case, accepted: bool) -> String {
    let notes = case
        .notes
        .iter()
        .filter(|note| note.is_accepted() == accepted);
    notes.map(|note| format!("{}\n", note.message)).collect()
}
