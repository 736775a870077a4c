//! A report as one HTML file that works offline. The template escapes all that it is given.

use std::collections::BTreeSet;

use anyhow::Result;
use askama::Template;
use serde_json::Value;

use super::{Case, Cell, Finding, Input, Line, Report, Role, Table, Verdict, text};
use crate::inspect::Place;

/// A drawing gives each byte this many pixels, until it is as wide as the page.
const BYTE_WIDTH: u32 = 40;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    totals: Vec<(Verdict, usize)>,
    compilers: BTreeSet<String>,
    /// What needs attention comes first.
    cases: Vec<&'a Case>,
}

/// Some lines of a file, numbered, which are all marked alike.
struct Stretch {
    mark: Option<&'static str>,
    text: String,
}

/// A member or a hole in a drawing, placed in percentages of its width.
struct Block<'a> {
    cell: &'a Cell,
    left: f32,
    width: f32,
    class: &'static str,
}

pub fn render(report: &Report) -> Result<String> {
    let mut cases: Vec<_> = report.cases.iter().collect();
    cases.sort_by_key(|case| std::cmp::Reverse(case.verdict));
    let compilers = cases
        .iter()
        .filter_map(|case| case.compiler.as_ref())
        .map(ToString::to_string)
        .collect();
    Ok(Page {
        report,
        totals: report.totals().collect(),
        compilers,
        cases,
    }
    .render()?)
}

impl Page<'_> {
    /// The options that were set.
    fn options(&self) -> impl Iterator<Item = (String, &Value)> {
        let options = self.report.run.options.as_object().into_iter().flatten();
        let set = options.filter(|(_, value)| {
            !matches!(value, Value::Null | Value::Bool(false))
                && value.as_array().is_none_or(|list| !list.is_empty())
        });
        set.map(|(name, value)| (name.replace('_', " "), value))
    }

    fn trials(&self) -> u64 {
        self.cases.iter().map(|case| case.trials()).sum()
    }
}

fn branches(case: &Case) -> (u64, u64) {
    let sum = |count: fn(&super::Routine) -> u64| case.routines.iter().map(count).sum();
    (
        sum(|routine| routine.branches_covered.into()),
        sum(|routine| routine.branches.into()),
    )
}

fn coverage(case: &Case) -> u64 {
    let (covered, all) = branches(case);
    (100 * covered).checked_div(all).unwrap_or(100)
}

fn places(finding: &Finding) -> String {
    finding.places_text().unwrap_or_default()
}

/// The size that a table's drawing spans.
fn span(table: &Table) -> u32 {
    table
        .vax
        .size
        .max(table.c.as_ref().map_or(0, |c| c.size))
        .max(1)
}

fn drawing_width(table: &Table) -> u32 {
    span(table).saturating_mul(BYTE_WIDTH)
}

fn blocks(table: &Table) -> [(&'static str, Vec<Block<'_>>); 2] {
    let side = |cell: fn(&Line) -> Option<&Cell>| {
        let percent = |bytes: u32| 100.0 * bytes as f32 / span(table) as f32;
        let blocks = table.lines.iter().filter_map(|line| {
            let cell = cell(line)?;
            let class = match (cell.name.is_empty(), line.differs()) {
                (true, _) => "hole",
                (false, true) => "drift",
                (false, false) => "",
            };
            Some(Block {
                cell,
                left: percent(cell.offset),
                width: percent(cell.size),
                class,
            })
        });
        blocks.collect()
    };
    [
        ("VAX", side(|line| line.vax.as_ref())),
        ("C", side(|line| line.c.as_ref())),
    ]
}

fn lines_of<'a>(input: &Input, places: impl Iterator<Item = &'a Place>) -> BTreeSet<u32> {
    places
        .filter(|place| place.file == input.path)
        .map(|place| place.line)
        .collect()
}

/// All that qualifies a case's verdict, each with what kind of thing it is.
fn caveats(case: &Case) -> Vec<(String, &str)> {
    let mut caveats = Vec::new();
    for routine in &case.routines {
        let needs = routine
            .assumed_away
            .iter()
            .filter_map(|example| example.needs.as_ref());
        let assumed = needs
            .chain(&routine.assumptions)
            .map(|text| ("assumes", text));
        let waived = routine.waived.iter().map(|text| ("waives", text));
        let all = assumed.chain(waived).chain(
            routine
                .not_compared
                .iter()
                .map(|text| ("does not compare", text)),
        );
        caveats.extend(all.map(|(verb, text)| (format!("{} {verb}", routine.name), text.as_str())));
    }
    caveats.extend(
        case.notes
            .iter()
            .map(|note| ("note".to_owned(), note.message.as_str())),
    );
    caveats
}

/// A file's text, with the lines that findings name and those that no trial reached.
fn stretches(case: &Case, input: &Input) -> Vec<Stretch> {
    let places = case
        .findings
        .iter()
        .flat_map(|finding| [&finding.vax_place, &finding.c_place])
        .flatten();
    let examples = case
        .routines
        .iter()
        .flat_map(|routine| &routine.counterexamples);
    let blamed = lines_of(
        input,
        places.chain(examples.filter_map(|example| Some(&example.written_by.as_ref()?.place))),
    );
    let unreached = case
        .routines
        .iter()
        .flat_map(|routine| &routine.unreached)
        .map(|line| &line.place);
    let unreached = lines_of(input, unreached);
    let mut stretches: Vec<Stretch> = Vec::new();
    for (line, number) in input.text.iter().flat_map(|text| text.lines()).zip(1..) {
        let mark = match () {
            () if blamed.contains(&number) => Some("blamed"),
            () if unreached.contains(&number) => Some("unreached"),
            () => None,
        };
        let line = format!(
            "{number:>6}  {}\n",
            text::printable(&line.replace('\x0C', ""))
        );
        match stretches.last_mut().filter(|last| last.mark == mark) {
            Some(last) => last.text += &line,
            None => stretches.push(Stretch { mark, text: line }),
        }
    }
    stretches
}
