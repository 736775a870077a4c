//! Aligns every psect around the places that are known on both sides: global labels, and then what
//! matching instructions refer to.

use super::align::{Alignment, Anchors};
use super::decode::Reader;
use super::piece::{self, Matcher, Piece};
use crate::asm::Assembly;
use crate::object::{Module, PsectId, Value};

/// One place, as the source and the object have it.
struct Anchor {
    psect: PsectId,
    from: u32,
    to: u32,
}

impl Anchor {
    fn between(ours: &Value, theirs: &Value) -> Option<Self> {
        let ((psect, from), (other, to)) = (ours.place()?, theirs.place()?);
        let (from, to) = (from as u32, to as u32);
        (psect == other).then_some(Self { psect, from, to })
    }

    /// Whether its psect changed size, by enough to have moved it so far.
    fn is_plausible(&self, source: &Module, object: &Module) -> bool {
        let size = |module: &Module| i64::from(module.psects[self.psect].size);
        let growth = size(object) - size(source);
        let shift = i64::from(self.to) - i64::from(self.from);
        growth != 0 && (growth.min(0)..=growth.max(0)).contains(&shift)
    }
}

pub(super) fn align_all(source: &Assembly, object: &Module) -> Vec<Alignment> {
    let mut anchors = vec![Anchors::new(); source.module.psects.len()];
    let symbols = source.module.symbols.iter().zip(&object.symbols);
    let labels = symbols
        .filter_map(|(ours, theirs)| Anchor::between(ours.value.as_ref()?, theirs.value.as_ref()?));
    for label in labels {
        anchors[label.psect].insert(label.from, label.to);
    }
    // Reserved storage is all alike, so only references to it show which part of it grew.
    for target in references(&source.module, object, &align(source, object, &anchors)) {
        if target.is_plausible(&source.module, object) {
            anchors[target.psect]
                .entry(target.from)
                .or_insert(target.to);
        }
    }
    align(source, object, &anchors)
}

fn align(source: &Assembly, object: &Module, anchors: &[Anchors]) -> Vec<Alignment> {
    let one = |(id, pieces): (PsectId, Vec<Piece>)| {
        let matcher = Matcher::new(source, object, id, &pieces);
        Alignment::new(&matcher, pieces, &anchors[id])
    };
    piece::cut(source)
        .into_iter()
        .enumerate()
        .map(one)
        .collect()
}

/// The addresses that matching pieces leave to the linker.
fn references(source: &Module, object: &Module, alignments: &[Alignment]) -> Vec<Anchor> {
    let mut found = Vec::new();
    for (id, alignment) in alignments.iter().enumerate() {
        found.extend(source.psects[id].relocations.iter().filter_map(|ours| {
            alignment
                .stretch_at(ours.offset)
                .filter(|stretch| stretch.matches)?;
            let offset = alignment.moved(ours.offset as i32) as u32;
            let theirs = Reader::new(object, id, offset).relocation()?;
            Anchor::between(&ours.value, &theirs.value)
        }));
    }
    found
}
