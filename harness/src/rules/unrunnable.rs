//! What `check` says of a statement that has a meaning only to rules.

use vaxeq_translate::rules::{Edits, Source};
use vaxeq_vax::asm::Assembly;

use crate::report::{Finding, Kind};

/// One finding for each such operator. There is no original to compare with, so each is inconclusive.
pub fn unrunnable(assembly: &Assembly, edits: Option<&Edits>) -> Vec<Finding> {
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
    uses.chunk_by(|a, b| a.0 == b.0).map(finding).collect()
}
