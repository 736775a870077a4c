//! Makes an assembly of the object, so that it can be run and checked under the source's names.

use std::ops::Range;

use super::Sides;
use super::align::Stretch;
use super::decode::Reader;
use super::piece::Form;
use crate::asm::{Assembly, Expression, Statement, StatementKind};
use crate::object::{Module, PsectId, Symbol, SymbolKind, Value};

impl Sides<'_> {
    pub(super) fn adopt(&self) -> Assembly {
        let mut statements: Vec<_> = self
            .source
            .statements
            .iter()
            .map(|s| self.move_statement(s))
            .collect();
        // The object's own instructions, each list to follow the statement of this index.
        let mut additions = vec![Vec::new(); statements.len()];
        for (id, alignment) in self.alignments.iter().enumerate() {
            for stretch in &alignment.stretches {
                let pieces = &alignment.pieces[stretch.pieces.clone()];
                let is_changed = !stretch.matches || pieces[0].form == Form::ServiceCall;
                if is_changed && self.is_code(id, stretch) {
                    self.replace_code(id, stretch, &mut statements, &mut additions);
                }
            }
        }
        Assembly {
            module: self.adopt_module(),
            statements: interleave(statements, additions),
            sources: self.source.sources.clone(),
            warnings: self.source.warnings.clone(),
            unknown: Vec::new(),
        }
    }

    fn adopt_module(&self) -> Module {
        let mut module = self.object.clone();
        for (theirs, ours) in module.symbols.iter_mut().zip(&self.source.module.symbols) {
            match (theirs.global, &theirs.value) {
                (true, Some(_)) if ours.kind != SymbolKind::External => theirs.kind = ours.kind,
                (true, _) => {}
                // An external that the object never uses must not be asked of the linker.
                (false, _) => {
                    let value = ours.value.as_ref().map(|value| self.moved(value));
                    *theirs = Symbol {
                        global: false,
                        weak: value.is_none(),
                        value,
                        ..ours.clone()
                    };
                }
            }
        }
        module
    }

    fn move_statement(&self, statement: &Statement) -> Statement {
        let mut moved = statement.clone();
        if !self.source.module.psects[statement.psect].is_absolute() {
            let place = |offset: u32| self.alignments[statement.psect].moved(offset as i32) as u32;
            moved.offset = place(statement.offset);
            // Reserved storage takes in whatever the object has added after it.
            let room = place(statement.offset + statement.size) - moved.offset;
            let is_elastic = matches!(
                statement.kind,
                StatementKind::Block { .. }
                    | StatementKind::Align { .. }
                    | StatementKind::Text { .. }
            );
            moved.size = if is_elastic {
                room
            } else {
                room.min(statement.size)
            };
        }
        let shift = moved.offset.wrapping_sub(statement.offset);
        if let StatementKind::Instruction(instruction) = &mut moved.kind {
            for operand in &mut instruction.operands {
                operand.offset = operand.offset.wrapping_add(shift);
            }
        }
        moved.each_expression_mut(|expression| self.move_expression(expression));
        moved
    }

    fn move_expression(&self, expression: &mut Expression) {
        expression.tree.map_values(&|value| self.moved(value));
        expression.value = match expression.value {
            Value::Absolute(_) => expression.tree.value(),
            _ => self.moved(&expression.value),
        };
    }

    /// Empties the stretch's statements, and decodes the object's instructions in their place.
    fn replace_code(
        &self,
        id: PsectId,
        stretch: &Stretch,
        statements: &mut [Statement],
        additions: &mut [Vec<Statement>],
    ) {
        let all = &self.alignments[id].pieces;
        let (mut pieces, mut rest) = (&all[stretch.pieces.clone()], stretch.object.clone());
        // The statement that the object's instructions follow.
        let owner = match pieces {
            [] => all[stretch.pieces.start.saturating_sub(1)].last,
            // A mask word that starts the stretch is still where the object's entry point is.
            [mask, others @ ..]
                if matches!(statements[mask.first].kind, StatementKind::Entry { .. }) =>
            {
                rest.start += statements[mask.first].size;
                pieces = others;
                mask.last
            }
            [piece, ..] => piece.first,
        };
        for index in pieces.iter().flat_map(|piece| piece.first..=piece.last) {
            let statement = &mut statements[index];
            let stays = matches!(
                statement.kind,
                StatementKind::MacroCall(_) | StatementKind::Equate { .. }
            );
            if statement.psect == id && !stays {
                (statement.kind, statement.size) = (StatementKind::Empty, 0);
            }
        }
        additions[owner].extend(self.decode_all(id, rest, &statements[owner]));
    }

    fn decode_all(&self, id: PsectId, range: Range<u32>, model: &Statement) -> Vec<Statement> {
        let mut reader = Reader::new(&self.object, id, range.start);
        let next = || {
            let offset = reader.offset;
            let instruction = reader
                .instruction(model.span)
                .filter(|_| reader.offset <= range.end)?;
            Some(Statement {
                labels: Vec::new(),
                offset,
                size: reader.offset - offset,
                kind: StatementKind::Instruction(instruction),
                ..model.clone()
            })
        };
        std::iter::from_fn(next).collect()
    }
}

/// Puts each list of additions after its statement, and renumbers the macro calls to suit.
fn interleave(statements: Vec<Statement>, additions: Vec<Vec<Statement>>) -> Vec<Statement> {
    let mut all = Vec::with_capacity(statements.len());
    let mut indexes = Vec::with_capacity(statements.len());
    for (statement, added) in statements.into_iter().zip(additions) {
        indexes.push(all.len());
        all.push(statement);
        all.extend(added);
    }
    for statement in &mut all {
        statement.call = statement.call.map(|call| indexes[call]);
    }
    all
}
