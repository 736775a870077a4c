//! Compares a source with an object module that is said to have come from it.
//!
//! `renumber` puts the object in the source's terms. `piece`, `anchors` and `align` line each
//! psect's statements up with the object's bytes, and `verify` checks the addresses in them, so that
//! one added instruction is one difference. `describe` words the differences, and `adopt` lays the
//! source's names over the object's bytes.

mod adopt;
mod align;
mod anchors;
mod decode;
mod describe;
mod piece;
mod quote;
mod renumber;
mod service;
mod verify;

use crate::asm::Assembly;
use crate::object::{Module, PsectId};
use crate::source::Span;
use align::Alignment;

/// One place where the source does not assemble to the object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The nearest label, or the symbol or psect concerned.
    pub name: String,
    pub span: Option<Span>,
    pub message: String,
}

pub struct Comparison {
    pub differences: Vec<Difference>,
    /// The object's psects under the source's symbols and statements, each moved to where the
    /// object has it. Instructions that differ are the object's.
    pub original: Assembly,
    alignments: Vec<Alignment>,
}

impl Comparison {
    /// Where the object has what the source has at this offset.
    pub fn moved(&self, psect: PsectId, offset: u32) -> u32 {
        self.alignments[psect].moved(offset as i32) as u32
    }
}

/// The two sides, numbered alike, and how they line up.
struct Sides<'a> {
    source: &'a Assembly,
    object: Module,
    /// One for each of the source's psects.
    alignments: Vec<Alignment>,
}

pub fn compare(source: &Assembly, object: &Module) -> Comparison {
    let renumbered = renumber::renumber(object, &source.module);
    let mut sides = Sides {
        source,
        alignments: anchors::align_all(source, &renumbered),
        object: renumbered,
    };
    sides.verify();
    let original = sides.adopt();
    Comparison {
        differences: sides.differences(&original.module),
        original,
        alignments: sides.alignments,
    }
}
