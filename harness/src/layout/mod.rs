//! Compares what needs no code to run: offsets, sizes, equates and initial data.
//!
//! Findings come in the order in which a porter should read them: a cause before what it shifts.

mod addresses;
mod causes;
mod data;
mod equates;
mod floats;
mod missing;
mod numbers;
mod shapes;
mod slots;
mod tables;
mod targets;
mod text;

use rustc_hash::FxHashSet;

use crate::inspect::Program;
use crate::outline::Outline;
use crate::pair::{Guide, Location, Paired};
use crate::report::{Finding, Kind, Layout};

/// How many names one note lists.
const NAMES_LISTED: usize = 12;

/// The two sides of one case, paired.
pub struct Sides<'a> {
    pub outline: &'a Outline<'a>,
    pub program: &'a Program,
    pub guide: &'a Guide<'a>,
    pub paired: &'a Paired,
    /// The start of this case's table names in `vaxeq.toml`, for hints.
    pub table: &'a str,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub findings: Vec<Finding>,
    /// Differences that do no harm, and what was not compared.
    pub notes: Vec<Finding>,
    /// The targets of the addresses that were compared, which for a string compares its text.
    pointed_to: FxHashSet<Location>,
}

impl Findings {
    fn add(&mut self, finding: Finding, counts: bool) {
        let list = if counts {
            &mut self.findings
        } else {
            &mut self.notes
        };
        list.push(finding);
    }
}

pub fn compare(sides: &Sides) -> (Findings, Layout) {
    let mut found = Findings::default();
    let causes: Vec<_> = sides
        .paired
        .shapes
        .iter()
        .map(|shape| shapes::compare(sides, shape, &mut found))
        .collect();
    equates::compare(sides, &causes, &mut found);
    data::compare(sides, &mut found);
    missing::list(sides, &mut found);
    // A struct in a header is seen once for each file that includes it.
    for list in [&mut found.findings, &mut found.notes] {
        let mut seen = FxHashSet::default();
        list.retain(|finding| seen.insert(finding.message.clone()));
    }
    (found, tables::make(sides))
}

/// A note that lists some names, if there are any.
fn listing<'a>(what: &str, names: impl IntoIterator<Item = &'a str>) -> Option<Finding> {
    let names: Vec<_> = names.into_iter().collect();
    let shown = names[..names.len().min(NAMES_LISTED)].join(", ");
    let rest = names.len().saturating_sub(NAMES_LISTED);
    let more = if rest == 0 {
        String::new()
    } else {
        format!(" and {rest} more")
    };
    Some(Finding::new(
        Kind::Missing,
        *names.first()?,
        format!("{what}: {shown}{more}."),
    ))
}

/// `1 byte`, `2 bytes`.
fn bytes(count: u32) -> String {
    crate::report::count(count as usize, "byte")
}

/// A path without its indices. In an array of structs, a fault would recur in every element.
fn member_of(path: &str) -> String {
    path.split(['[', ']']).step_by(2).collect()
}
