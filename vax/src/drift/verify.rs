//! Checks the addresses in pieces that match in all else, allowing for what has moved.

use super::align::Stretch;
use super::decode::Reader;
use super::piece::{self, Field, Form, Meaning};
use super::{Sides, service};
use crate::object::{PsectId, Relocation, RelocationKind, Value};
use crate::starlet::system_symbol;

impl Sides<'_> {
    pub(super) fn verify(&mut self) {
        for id in 0..self.alignments.len() {
            for index in 0..self.alignments[id].stretches.len() {
                let stretch = &self.alignments[id].stretches[index];
                let matches = stretch.matches && self.addresses_agree(id, stretch);
                self.alignments[id].stretches[index].matches = matches;
            }
        }
    }

    fn addresses_agree(&self, id: PsectId, stretch: &Stretch) -> bool {
        let piece = &self.alignments[id].pieces[stretch.pieces.start];
        let statements = || piece.members(self.source, id);
        // The object's bytes for an offset of the source.
        let theirs = |offset: u32| {
            let offset = offset - stretch.source.start + stretch.object.start;
            Reader::new(&self.object, id, offset)
        };
        if piece.form == Form::ServiceCall
            && let Some(call) = service::match_call(statements(), theirs(stretch.source.start))
        {
            return (call.values.iter()).all(|(ours, theirs)| self.same(ours, theirs, 4));
        }
        let relocations = &self.source.module.psects[id].relocations;
        let before = |offset| relocations.partition_point(|field| field.offset < offset);
        let relocations = &relocations[before(stretch.source.start)..before(stretch.source.end)];
        let mut fields = statements()
            .flat_map(piece::fields)
            .filter(|field| stretch.source.contains(&field.offset));
        (relocations.iter()).all(|field| self.relocation_agrees(field, theirs(field.offset)))
            && fields.all(|field| self.field_agrees(&field, theirs(field.offset)))
    }

    fn relocation_agrees(&self, ours: &Relocation, mut theirs: Reader) -> bool {
        let is_general = |field: &Relocation| field.kind == RelocationKind::General;
        if is_general(ours) != theirs.relocation().is_some_and(is_general) {
            return false;
        }
        let size = u32::from(ours.size);
        let found = match ours.kind {
            RelocationKind::Displacement => theirs.target(size),
            _ => theirs.value(size),
        };
        found.is_some_and(|found| self.same(&ours.value, &found, size))
    }

    fn field_agrees(&self, ours: &Field, mut theirs: Reader) -> bool {
        match ours.meaning {
            Meaning::Target(target) => {
                let found = theirs.target(ours.size);
                found.is_some_and(|found| self.same(target, &found, 4))
            }
            Meaning::Distance(tree) => theirs.value(ours.size).is_some_and(|found| {
                let mut tree = tree.clone();
                tree.map_values(&|value| self.moved(value));
                // A later statement may have stored something else there.
                let stored =
                    Reader::new(&self.source.module, theirs.id, ours.offset).value(ours.size);
                self.same(&tree.value(), &found, ours.size) || stored == Some(found)
            }),
        }
    }

    /// Whether a value of the source is this value of the object, in a field of `size` bytes.
    pub(super) fn same(&self, ours: &Value, theirs: &Value, size: u32) -> bool {
        if let (Some((psect, offset)), Some((other, found))) = (ours.place(), theirs.place()) {
            return psect == other && self.alignments[psect].possible(offset).contains(&found);
        }
        match (self.linked(&self.moved(ours)), self.linked(theirs)) {
            (Value::Absolute(a), Value::Absolute(b)) if theirs.absolute().is_some() => {
                (a ^ b) << (32 - 8 * size.min(4)) == 0
            }
            (a, b) => a == b,
        }
    }

    /// The value under a made-up link, so that two ways to write one formula compare equal.
    fn linked(&self, value: &Value) -> Value {
        let scattered = |number: usize| {
            (number as i32 + 1)
                .wrapping_mul(0x2545_F491)
                .rotate_left(13)
        };
        value.map_terms(&|term| {
            Value::Absolute(match *term {
                Value::Relative { psect, offset } => scattered(3 * psect).wrapping_add(offset),
                Value::External { symbol, offset } => {
                    let constant = system_symbol(&self.object.symbols[symbol].name);
                    constant
                        .map_or(scattered(3 * symbol + 1), |value| value as i32)
                        .wrapping_add(offset)
                }
                Value::EntryMask(symbol) => scattered(3 * symbol + 2),
                _ => return term.clone(),
            })
        })
    }

    /// A value of the source, with its addresses where the object has them.
    pub(super) fn moved(&self, value: &Value) -> Value {
        value.map_terms(&|term| match *term {
            Value::Relative { psect, offset } => Value::Relative {
                psect,
                offset: self.alignments[psect].moved(offset),
            },
            _ => term.clone(),
        })
    }
}
