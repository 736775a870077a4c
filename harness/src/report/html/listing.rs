//! A source file with its lines numbered and marked.

use std::collections::BTreeSet;

use crate::inspect::Place;
use crate::report::{Case, Input, printable};

/// Neighbouring lines that are marked alike.
pub struct Stretch {
    pub mark: Option<&'static str>,
    pub text: String,
}

pub fn stretches(case: &Case, input: &Input) -> Vec<Stretch> {
    let marks = marks(case, input);
    let mut stretches: Vec<Stretch> = Vec::new();
    for (line, number) in input.text.iter().flat_map(|text| text.lines()).zip(1..) {
        let mark = marks
            .iter()
            .find(|(_, lines)| lines.contains(&number))
            .map(|(mark, _)| *mark);
        // The margin is one tab wide, so that the source's own tabs still line up.
        let line = format!("{number:>6}  {}\n", printable(&line.replace('\x0C', "")));
        match stretches.last_mut().filter(|last| last.mark == mark) {
            Some(last) => last.text += &line,
            None => stretches.push(Stretch { mark, text: line }),
        }
    }
    stretches
}

/// Each mark with its lines. The first that a line has is shown.
fn marks(case: &Case, input: &Input) -> [(&'static str, BTreeSet<u32>); 3] {
    let places = case
        .findings
        .iter()
        .flat_map(|finding| [&finding.vax_place, &finding.c_place])
        .flatten();
    let unreached = case
        .routines
        .iter()
        .flat_map(|routine| &routine.unreached)
        .map(|line| &line.place);
    let reached = case
        .reached
        .iter()
        .copied()
        .filter(|_| input.path == case.source);
    [
        ("blamed", lines_of(input, places)),
        ("unreached", lines_of(input, unreached)),
        ("reached", reached.collect()),
    ]
}

fn lines_of<'a>(input: &Input, places: impl Iterator<Item = &'a Place>) -> BTreeSet<u32> {
    places
        .filter(|place| place.file == input.path)
        .map(|place| place.line)
        .collect()
}
