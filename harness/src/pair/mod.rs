//! Decides which piece of the C stands for which piece of the MACRO. It judges nothing.

mod align;
mod bit_fields;
mod data;
mod leaves;
mod members;
mod model;
mod names;
mod offsets;
mod pieces;
mod records;
mod recovered;
mod shape;
mod symbols;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use vaxeq_translate::name_map::NameMap;

pub use bit_fields::BitField;
pub use model::*;
pub use names::{Names, key};
pub use shape::{Basis, Row, Run, Shape};
pub use symbols::PairedEquate;

use crate::inspect::Program;
use crate::outline::{Content, Entry, Outline};

/// What is known of the pairing before the C is read.
pub struct Guide<'a> {
    pub names: Names,
    /// Where the module is entered.
    entries: Vec<Entry>,
    /// The translator's name map, when the C is its output or an edited copy.
    pub translated: Option<&'a NameMap>,
}

/// A [`Pairing`], with the detail that the comparison of layouts needs.
#[derive(Debug)]
pub struct Paired {
    pub pairing: Pairing,
    pub shapes: Vec<Shape>,
    pub bit_fields: Vec<BitField>,
    pub equates: Vec<PairedEquate>,
    /// The indices of the labels whose names have partners.
    pub labels: FxHashSet<usize>,
    /// Labels whose C partners hold their data in another form, with those partners' names.
    pub restructured: Vec<(usize, String)>,
    /// The indices of the C objects that stand for something.
    pub objects: FxHashSet<usize>,
}

impl<'a> Guide<'a> {
    /// `stated` is the `[pair]` table of `vaxeq.toml`.
    pub fn new(
        outline: &Outline,
        stated: &BTreeMap<String, String>,
        translated: Option<&'a NameMap>,
    ) -> Self {
        let mut names = Names::new(stated);
        let mut entries = outline.entries.clone();
        if let Some(map) = translated {
            // A handler or AST routine has a uniform entry, so it can be checked on its own.
            for at in map
                .entries
                .iter()
                .filter(|uniform| uniform.callable)
                .map(|uniform| Location::from(uniform.place))
            {
                let is_procedure = outline
                    .item_at(at)
                    .is_some_and(|item| item.content == Content::EntryMask);
                if is_procedure && !entries.iter().any(|entry| entry.at == at) {
                    entries.push(Entry {
                        name: outline.name_of(at),
                        at,
                        linkage: Linkage::Call,
                        global: false,
                    });
                }
            }
            for external in &map.externals {
                names.state(&external.symbol, &external.c_name);
            }
            for equate in &map.equates {
                names.state(&equate.symbol, &equate.c_name);
            }
            for entry in &entries {
                let uniform = map
                    .entries
                    .iter()
                    .find(|uniform| uniform.callable && Location::from(uniform.place) == entry.at);
                names.state(&entry.name, uniform.map_or("?", |uniform| &uniform.c_name));
            }
        }
        Self {
            names,
            entries,
            translated,
        }
    }

    /// The keys of all the C names that could pair with something.
    pub fn keys(&self, outline: &Outline) -> FxHashSet<String> {
        let labels = outline.labels.iter().map(|label| &label.name);
        let names = labels.chain(outline.equates.iter().map(|equate| &equate.name));
        let mut keys: FxHashSet<_> = names
            .chain(self.entries.iter().map(|entry| &entry.name))
            .map(|name| self.names.key(name))
            .collect();
        keys.extend(symbols::register_names().map(|(name, ..)| key(&name)));
        if let Some(map) = self.translated {
            let objects = map.objects.iter().map(|object| &object.c_name);
            let entries = map.entries.iter().map(|entry| &entry.c_name);
            keys.extend(
                objects
                    .chain(entries)
                    .chain(&map.address_table)
                    .map(|name| key(name)),
            );
        }
        keys
    }
}

pub fn pair(outline: &Outline, program: &Program, guide: &Guide) -> Paired {
    let registers = symbols::registers(program);
    let pairing = Pairing {
        ours: guide.translated.is_some(),
        routines: symbols::routines(program, guide, !registers.is_empty()),
        externals: symbols::externals(outline, program, &guide.names),
        registers,
        ..Pairing::default()
    };
    let mut paired = Paired {
        pairing,
        shapes: Vec::new(),
        bit_fields: Vec::new(),
        equates: symbols::equates(outline, program, guide),
        labels: FxHashSet::default(),
        restructured: Vec::new(),
        objects: FxHashSet::default(),
    };
    let pieces = pieces::find(outline, program, guide);
    paired
        .objects
        .extend(pieces.iter().map(|piece| piece.object));
    paired
        .objects
        .extend(paired.equates.iter().filter_map(|equate| equate.object));
    records::lay_out(outline, program, guide, &mut paired);
    for name in guide.translated.iter().flat_map(|map| &map.records) {
        paired
            .shapes
            .extend(recovered::shape(&program.types, &paired.pairing, name));
    }
    data::place(outline, program, guide, &pieces, &mut paired);
    paired
}

impl From<vaxeq_translate::name_map::Place> for Location {
    fn from(place: vaxeq_translate::name_map::Place) -> Self {
        Self {
            psect: place.psect,
            offset: place.offset,
        }
    }
}
