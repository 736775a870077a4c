//! What `check` says of a statement that has a meaning only to rules.

use std::collections::BTreeSet;

use vaxeq_translate::rules::{Edits, Source};
use vaxeq_vax::asm::Assembly;

use crate::pair::Location;
use crate::report::{Finding, Kind};

/// Where they are, and an inconclusive finding for each of their operators.
pub fn unrunnable(
    assembly: &Assembly,
    edits: Option<&Edits>,
) -> (BTreeSet<Location>, Vec<Finding>) {
    let source = Source(assembly);
    let unknown = assembly.unknown.iter().map(|unknown| unknown.statement);
    let replaced = edits
        .into_iter()
        .flat_map(|edits| edits.unrunnable(assembly));
    let mut uses: Vec<_> = unknown
        .chain(replaced)
        .map(|at| (source.operator(at), at))
        .collect();
    uses.sort_unstable();
    uses.dedup();
    let finding = |uses: &[(_, usize)]| {
        let (operator, first) = (source.operator(uses[0].1), source.line(uses[0].1));
        let others = match uses.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let message = format!(
            "The original cannot run {operator} (line {first}{others}), so what the C does for it, \
             and after it, was not compared."
        );
        Finding::new(Kind::Missing, operator, message)
    };
    let statements = uses.iter().map(|&(_, at)| source.statement(at));
    let places = statements.map(|each| Location {
        psect: each.psect,
        offset: each.offset,
    });
    (
        places.collect(),
        uses.chunk_by(|a, b| a.0 == b.0).map(finding).collect(),
    )
}
