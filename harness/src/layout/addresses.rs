//! Finds the addresses in initial data on either side, and says how each pair compares.

use std::collections::BTreeMap;

use vaxeq_vax::object::{Relocation, Value};
use vaxeq_vax::starlet::system_symbol;

use super::Sides;
use super::targets::{Targets, rescale};
use crate::inspect::Target;
use crate::outline::Content;
use crate::pair::{Field, Location, integer};

pub enum Agreement {
    Same,
    Different {
        vax: String,
        c: String,
    },
    /// With the reason.
    Unknown(String),
}

pub struct Addresses<'a> {
    sides: &'a Sides<'a>,
    relocations: BTreeMap<Location, &'a Relocation>,
    targets: Targets<'a>,
}

impl<'a> Addresses<'a> {
    pub fn new(sides: &'a Sides) -> Self {
        let mut relocations = BTreeMap::new();
        for (psect, contents) in sides.outline.assembly.module.psects.iter().enumerate() {
            for relocation in &contents.relocations {
                let offset = relocation.offset;
                relocations.insert(Location { psect, offset }, relocation);
            }
        }
        let starts = relocations
            .values()
            .filter_map(|each| Location::of(&each.value));
        Self {
            sides,
            targets: Targets::new(sides, starts.collect()),
            relocations,
        }
    }

    pub fn target_of(&self, at: Location) -> Option<Location> {
        Location::of(&self.relocations.get(&at)?.value)
    }

    /// Whether an element of a field holds part of an address on either side.
    pub fn touches(&self, field: &Field, at: Location, c_offset: u32) -> bool {
        let last = self
            .relocations
            .range(..at.after(field.vax_size))
            .next_back();
        let relocated = last.is_some_and(|(start, each)| {
            start.psect == at.psect && start.offset + u32::from(each.size) > at.offset
        });
        relocated
            || self
                .targets
                .slots
                .by_place
                .contains_key(&(field.object, c_offset))
    }

    /// Each address in a field on either side: its place, its offset in the C object, and how it compares.
    pub fn in_field(&self, field: &Field) -> Vec<(Location, u32, Agreement)> {
        let vax_end = field.at.after(field.count * field.vax_size);
        let relocated = self
            .relocations
            .range(field.at..vax_end)
            .map(|(at, _)| rescale(at.offset - field.at.offset, field.vax_size, field.c_size));
        let slots = self.targets.slots.by_place.range(
            (field.object, field.c_offset)
                ..(field.object, field.c_offset + field.count * field.c_size),
        );
        let mut offsets: Vec<_> = relocated
            .chain(slots.map(|((_, offset), _)| offset - field.c_offset))
            .collect();
        offsets.sort_unstable();
        offsets.dedup();
        let compare = |offset| {
            let at = field
                .at
                .after(rescale(offset, field.c_size, field.vax_size));
            let c_offset = field.c_offset + offset;
            let is_data = self.sides.outline.is_data(at);
            is_data.then(|| (at, c_offset, self.compare(field, at, c_offset)))
        };
        offsets.into_iter().filter_map(compare).collect()
    }

    fn compare(&self, field: &Field, at: Location, c_offset: u32) -> Agreement {
        let object = &self.sides.program.objects[field.object];
        let relocation = self.relocations.get(&at);
        let target = self.targets.slots.by_place.get(&(field.object, c_offset));
        let size = relocation.map_or(4, |each| usize::from(each.size.min(4)));
        let stored = |bytes: &[u8], offset: u32| {
            let bytes = bytes[offset as usize..].get(..size);
            bytes.map_or(0, |bytes| integer(bytes, false))
        };
        let c_number = stored(&object.bytes, c_offset);
        let module = &self.sides.outline.assembly.module;
        let same = match (relocation.map(|each| &each.value), target) {
            (Some(value), Some(target)) => self.targets.agree(value, target, object.unit),
            (Some(Value::Relative { .. }), None) => (size == 4).then_some(false),
            (Some(&Value::External { symbol, offset }), None) => {
                match system_symbol(&module.symbols[symbol].name) {
                    Some(value) => Some(
                        stored(&value.wrapping_add_signed(offset).to_le_bytes(), 0) == c_number,
                    ),
                    None => self.lacks_address(at, c_number).then_some(false),
                }
            }
            (Some(_), None) => None,
            (None, _) => Some(false),
        };
        let vax = || match relocation {
            Some(relocation) => self.describe(&relocation.value),
            None => stored(&module.psects[at.psect].bytes, at.offset).to_string(),
        };
        match same {
            Some(true) => Agreement::Same,
            Some(false) => Agreement::Different {
                vax: vax(),
                c: target.map_or_else(|| c_number.to_string(), describe_target),
            },
            None => Agreement::Unknown(format!("it is {}, which has no partner in the C", vax())),
        }
    }

    /// Whether a port has a null pointer for an external's `.ADDRESS`. Ours is filled at start-up.
    fn lacks_address(&self, at: Location, c_number: i128) -> bool {
        let is_address = self
            .sides
            .outline
            .item_at(at)
            .is_some_and(|item| item.content == Content::Address);
        is_address && c_number == 0 && !self.sides.paired.pairing.ours
    }

    fn describe(&self, value: &Value) -> String {
        match (value, Location::of(value)) {
            (_, Some(to)) => format!("the address of {}", self.sides.outline.name_of(to)),
            (Value::External { symbol, offset }, _) => with_offset(
                &self.sides.outline.assembly.module.symbols[*symbol].name,
                (*offset).into(),
            ),
            _ => "a value that the linker works out".into(),
        }
    }
}

fn with_offset(name: &str, offset: i64) -> String {
    if offset == 0 {
        name.to_owned()
    } else {
        format!("{name}{offset:+}")
    }
}

fn describe_target(target: &Target) -> String {
    match target {
        Target::Symbol { name, offset } => format!("the address of {}", with_offset(name, *offset)),
        Target::Literal(bytes) if bytes.is_empty() => "the address of other, zeroed data".into(),
        Target::Literal(bytes) => format!(
            "the address of \"{}\"",
            bytes.strip_suffix(&[0]).unwrap_or(bytes).escape_ascii()
        ),
    }
}
