//! Refuses code that writes over an instruction.

use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::source::Span;

use super::entries::anchor;
use super::graph::Graph;
use super::{Node, pointers};
use crate::name_map::Place;
use crate::operand::place_of;

pub fn refusal(span: Span, message: &str) -> Diagnostic {
    Diagnostic::error(span, message)
        .with_help("code that rewrites itself cannot be translated; keep what varies in a variable")
}

/// `written` has each fixed address that is written to, and the statement that writes.
pub fn refusals(graph: &Graph, written: &[(Place, usize)]) -> Vec<Diagnostic> {
    let Graph { layout, nodes, .. } = graph;
    let mut code: Vec<(Place, u32)> = (nodes.iter().filter(|node| node.size > 0))
        .map(|node| (node.place, node.size))
        .collect();
    code.sort_unstable();
    let runs = |place: Place| {
        let after = code.partition_point(|&(start, _)| start <= place);
        let is_inside = code[..after].last().is_some_and(|&(start, size)| {
            start.psect == place.psect && place.offset < start.offset + size
        });
        is_inside || layout.holds_code(place)
    };
    let indirect = nodes
        .iter()
        .filter_map(|node| write_by_pointer(graph, node));
    let statements = &layout.assembly.statements;
    (written.iter().copied().chain(indirect))
        .filter(|&(place, _)| runs(place))
        .filter(|(place, _)| layout.assembly.module.psects[place.psect].is_writable())
        .map(|(_, by)| refusal(statements[by].span, "this writes over an instruction"))
        .collect()
}

/// Where `MOVAB CODE,Rn` leads to a write through Rn: that code, and the write's statement.
fn write_by_pointer(graph: &Graph, node: &Node) -> Option<(Place, usize)> {
    let (source, register) = pointers::load(node)?;
    let address = source.expression.as_ref()?;
    anchor(address).filter(|&anchor| graph.layout.holds_code(anchor))?;
    let (offset, statement) = pointers::write(&graph.nodes, node, register)?;
    Some((place_of(&address.value)?.plus(offset as u32), statement))
}
