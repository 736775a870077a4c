//! Decides which piece of the C stands for which piece of the MACRO. It judges nothing.
//!
//! `symbols` pairs what needs only a name. `records` lays out each struct as the VAX would, by its
//! offset equates where it has some. `data` then places each object's scalars in the module's storage.

mod align;
mod bit_fields;
mod data;
mod described;
mod leaves;
mod matching;
mod members;
mod model;
mod names;
mod narrowed;
mod offsets;
mod origins;
mod pieces;
mod placed;
mod records;
mod recovered;
mod shape;
mod sizes;
mod symbols;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_translate::name_map::NameMap;

pub use bit_fields::BitField;
pub use model::*;
pub use names::{Names, key};
pub use shape::{Basis, Row, Run, Shape, Slack};
pub use symbols::PairedEquate;

use crate::inspect::Program;
use crate::outline::{Content, Entry, Outline};

/// The partner of an entry that the translator gave no function. Nothing in C has this name.
const NO_FUNCTION: &str = "?";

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
        let mut guide = Self {
            names: Names::new(stated),
            entries: outline.entries.clone(),
            translated,
        };
        if let Some(map) = translated {
            guide.follow(outline, map);
        }
        guide
    }

    /// Takes the translator's word for each name.
    fn follow(&mut self, outline: &Outline, map: &NameMap) {
        let mut entered: FxHashSet<_> = self.entries.iter().map(|entry| entry.at).collect();
        let mut functions = FxHashMap::default();
        for uniform in map.entries.iter().filter(|uniform| uniform.callable) {
            let at = Location::from(uniform.place);
            functions.entry(at).or_insert(uniform.c_name.as_str());
            // A handler or AST routine has a uniform entry, so it can be checked on its own.
            let is_procedure = outline
                .item_at(at)
                .is_some_and(|item| item.content == Content::EntryMask);
            if is_procedure && entered.insert(at) {
                self.entries.push(Entry {
                    name: outline.name_of(at),
                    at,
                    linkage: Linkage::Call,
                    global: false,
                });
            }
        }
        for external in &map.externals {
            self.names.state(&external.symbol, &external.c_name);
        }
        for equate in &map.equates {
            self.names.state(&equate.symbol, &equate.c_name);
        }
        for entry in &self.entries {
            let function = functions.get(&entry.at).unwrap_or(&NO_FUNCTION);
            self.names.state(&entry.name, function);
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
        .extend(pieces.iter().map(|piece| piece.value.object));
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
