//! Puts the pieces of a rule's replacement in the graph, as a row of nodes.

use std::borrow::Cow;

use vaxeq_vax::diagnostic::Diagnostic;

use super::graph::{Arrival, Graph};
use super::node::NodeId;
use super::{Control, Effects, Node, Set};
use crate::name_map::Place;
use crate::rules::Code;

impl<'a> Node<'a> {
    /// The C that a rule gives, if this is its stand-in.
    pub fn code(&self) -> Option<&'a Code> {
        self.piece?.code.as_ref()
    }

    /// Whether it is the first node of its statement.
    pub fn is_first(&self) -> bool {
        self.piece.is_none_or(|piece| piece.is_first)
    }
}

impl Graph<'_, '_> {
    /// The first node of a replacement that starts here.
    pub(super) fn ruled_at(&mut self, statement: usize, place: Place) -> Option<NodeId> {
        let replacement = self.layout.replacement(statement, place)?;
        let first = self.nodes.len();
        for piece in &replacement.pieces {
            let kept = piece.kept.map(|at| &self.layout.assembly.statements[at]);
            let id = self.add(kept.map_or(place, Place::start_of), statement, Control::Run);
            let node = &mut self.nodes[id];
            node.size = kept.map_or(replacement.size, |kept| kept.size);
            (node.instruction, node.piece) = (Some(Cow::Borrowed(&piece.instruction)), Some(piece));
        }
        Some(first)
    }

    /// Where control goes on to from the node that is being linked, which ends at `after`.
    pub(super) fn onward(&mut self, after: Place, arrival: Arrival, from: usize) -> NodeId {
        match self.nodes[self.linked - 1].piece.map(|piece| piece.end) {
            None => self.code_at(after, arrival, from),
            Some(None) => self.linked,
            Some(Some(end)) => self.code_at(self.layout.past_table(end), arrival, from),
        }
    }

    /// A call that is resumed comes back to the VAX's code, and would miss the pieces after it.
    pub(super) fn refuse_resuming_piece(&mut self, after: Place) {
        let node = &self.nodes[self.linked - 1];
        if node.piece.is_some_and(|piece| piece.end != Some(after)) {
            let span = self.layout.assembly.statements[node.statement].span;
            let message =
                "a rule can call a routine that handles its return address only as its last step";
            self.errors.push(Diagnostic::error(span, message));
        }
    }
}

impl Effects {
    /// A rule's C may do anything to memory.
    pub(super) fn add_ruled(&mut self, code: &Code) {
        (self.loads, self.is_needed) = (true, true);
        self.stores |= !code.is_pure();
        self.uses |= Set::flags(code.flags_read);
        self.defines |= Set::flags(code.flags_set);
        self.changes |= Set::flags(code.flags_set);
    }
}
