//! What a routine leaves in R0 and R1.

use std::collections::BTreeSet;

use vaxeq_vax::isa::DataType;

use super::Reader;
use crate::arguments::ResultKind;
use crate::host::trace::{Input, Linear, Symbol, Tag, Value};

/// How many joins of paths are looked through.
const DEEPEST: usize = 4;

impl Reader<'_> {
    /// `None` if it is floating point on some paths only, or may be complex, or of a type that C lacks.
    pub(super) fn result(&self) -> Option<ResultKind> {
        let Some([r0, r1]) = &self.trace.result else {
            return Some(ResultKind::None);
        };
        let is_unset = |tag: &Tag| matches!(tag, Tag::Unset | Tag::Input(Input::Register(0)));
        let floats: BTreeSet<DataType> = r0
            .tags
            .iter()
            .filter_map(|&tag| self.floats.of_tag(tag))
            .collect();
        if !floats.is_empty() {
            return match Vec::from_iter(floats)[..] {
                _ if r0.tags.contains(&Tag::Integer) => None,
                [DataType::F] if self.is_imaginary_part(r1) => None,
                [DataType::F] => Some(ResultKind::FFloating),
                [DataType::D] => Some(ResultKind::DFloating),
                [DataType::G] => Some(ResultKind::GFloating),
                _ => None,
            };
        }
        if r0.tags.contains(&Tag::Spilled) && self.has_floats_on_stack() {
            return None;
        }
        Some(if r0.tags.iter().all(is_unset) {
            ResultKind::None
        } else if is_half(r0, Tag::Low) && is_half(r1, Tag::High) {
            ResultKind::Quad
        } else if r0.width == 4 && self.addresses(&r0.sum, DEEPEST) > Some(0) {
            ResultKind::Pointer
        } else {
            ResultKind::Long
        })
    }

    /// An F number that was worked out and never used, or that came with R0 in one quadword.
    fn is_imaginary_part(&self, r1: &Value) -> bool {
        let is_float = r1
            .tags
            .iter()
            .any(|&tag| self.floats.of_tag(tag) == Some(DataType::F));
        is_float && (r1.tags.contains(&Tag::Unread) || r1.tags.contains(&Tag::High))
    }

    /// How many of the values that a sum may have are addresses, if all the others are zero.
    fn addresses(&self, sum: &Linear, depth: usize) -> Option<usize> {
        let locals = &self.trace.locals;
        match sum.sole() {
            _ if sum.number() == Some(0) => Some(0),
            Some(&Symbol::Local(id)) if depth > 0 && !locals.0[id].cases.is_empty() => {
                let cases = locals.0[id].cases.iter();
                cases
                    .map(|(case, _)| self.addresses(&sum.replaced(id, case), depth - 1))
                    .sum()
            }
            _ => {
                let is_static = matches!(sum.terms.first(), Some((Symbol::Static(_), 1)));
                let has_pointer = |sum| !(&locals.roots(sum) & &self.places.pointers).is_empty();
                let negated = sum.clone() * -1;
                ((is_static || has_pointer(sum)) && !has_pointer(&negated)).then_some(1)
            }
        }
    }
}

fn is_half(value: &Value, half: Tag) -> bool {
    let is_other = |tag: &Tag| *tag != half && !matches!(tag, Tag::Input(_) | Tag::Read(_));
    value.tags.contains(&half) && !value.tags.iter().any(is_other)
}
