//! Checks the addresses in pieces that match in all else, allowing for what has moved.

use super::align::Stretch;
use super::decode::Reader;
use super::piece::{self, Form, Meaning};
use super::renumber::map_terms;
use super::{Sides, service};
use crate::asm::Expr;
use crate::object::{PsectId, RelocationKind, Value};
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

    pub(super) fn reader(&self, id: PsectId, offset: u32) -> Reader<'_> {
        Reader {
            psect: &self.object.psects[id],
            id,
            offset,
        }
    }

    fn addresses_agree(&self, id: PsectId, stretch: &Stretch) -> bool {
        let piece = &self.alignments[id].pieces[stretch.pieces.start];
        let statements = || piece.members(self.source, id);
        if piece.form == Form::ServiceCall
            && let Some(call) =
                service::match_call(statements(), self.reader(id, stretch.object.start))
        {
            return call
                .values
                .iter()
                .all(|(ours, theirs)| self.same(ours, theirs, 4));
        }
        let at =
            |offset: u32| self.reader(id, offset - stretch.source.start + stretch.object.start);
        let relocations = &self.source.module.psects[id].relocations;
        let first = relocations.partition_point(|field| field.offset < stretch.source.start);
        let mut relocated = relocations[first..]
            .iter()
            .take_while(|field| field.offset < stretch.source.end);
        let mut fields = statements()
            .flat_map(piece::fields)
            .filter(|field| stretch.source.contains(&field.offset));
        relocated.all(|field| {
            let (mut reader, size) = (at(field.offset), u32::from(field.size));
            let is_general = reader
                .relocation()
                .is_some_and(|field| field.kind == RelocationKind::General);
            let theirs = match field.kind {
                RelocationKind::Displacement => reader.target(size),
                _ => reader.value(size),
            };
            is_general == (field.kind == RelocationKind::General)
                && theirs.is_some_and(|theirs| self.same(&field.value, &theirs, size))
        }) && fields.all(|field| match field.meaning {
            Meaning::Target(ours) => at(field.offset)
                .target(field.size)
                .is_some_and(|theirs| self.same(ours, &theirs, 4)),
            Meaning::Distance(tree) => at(field.offset).value(field.size).is_some_and(|theirs| {
                let mut tree = tree.clone();
                self.move_tree(&mut tree);
                // A later statement may have stored something else there.
                let stored = Reader {
                    psect: &self.source.module.psects[id],
                    id,
                    offset: field.offset,
                }
                .value(field.size);
                self.same(&tree.value(), &theirs, field.size) || stored == Some(theirs)
            }),
        })
    }

    /// Whether a value of the source is this value of the object, in a field of `size` bytes.
    pub(super) fn same(&self, ours: &Value, theirs: &Value, size: u32) -> bool {
        if let (
            &Value::Relative { psect, offset },
            &Value::Relative {
                psect: other,
                offset: found,
            },
        ) = (ours, theirs)
        {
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
        map_terms(value, &|term| {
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
        map_terms(value, &|term| match *term {
            Value::Relative { psect, offset } => Value::Relative {
                psect,
                offset: self.alignments[psect].moved(offset),
            },
            _ => term.clone(),
        })
    }

    pub(super) fn move_tree(&self, tree: &mut Expr) {
        match tree {
            Expr::Symbol(_, value) | Expr::Here(value) => *value = self.moved(value),
            Expr::Negate(term) | Expr::Complement(term) => self.move_tree(term),
            Expr::Binary(_, terms) => terms.iter_mut().for_each(|term| self.move_tree(term)),
            _ => {}
        }
    }
}
