//! Compares the addresses in initial data by what they point to.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vaxeq_vax::object::{Relocation, Value};

use super::Sides;
use super::slots::Slots;
use crate::inspect::Target;
use crate::outline::Content;
use crate::pair::{Field, Location, Partner, integer};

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
    slots: Slots<'a>,
    /// The fields of each object, in the order of the C.
    fields: FxHashMap<usize, Vec<&'a Field>>,
    /// Where each C function, or each symbol of our translation, is on the VAX.
    places: FxHashMap<&'a str, Location>,
}

impl<'a> Addresses<'a> {
    pub fn new(sides: &'a Sides) -> Self {
        let psects = sides.outline.assembly.module.psects.iter().enumerate();
        let relocations = psects.flat_map(|(psect, each)| {
            each.relocations.iter().map(move |each| {
                (
                    Location {
                        psect,
                        offset: each.offset,
                    },
                    each,
                )
            })
        });
        let mut fields: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for field in &sides.paired.pairing.fields {
            fields.entry(field.object).or_default().push(field);
        }
        fields
            .values_mut()
            .for_each(|fields| fields.sort_by_key(|field| field.c_offset));
        let table = sides
            .guide
            .translated
            .and_then(|map| map.address_table.as_deref());
        Self {
            sides,
            relocations: relocations.collect(),
            slots: Slots::new(sides.program, table),
            fields,
            places: places(sides),
        }
    }

    pub fn target_of(&self, at: Location) -> Option<Location> {
        Location::of(&self.relocations.get(&at)?.value)
    }

    /// Whether an element of a field holds part of an address on either side.
    pub fn touches(&self, field: &Field, at: Location, c_offset: u32) -> bool {
        let last = self
            .relocations
            .range(
                ..Location {
                    offset: at.offset + field.vax_size,
                    ..at
                },
            )
            .next_back();
        let relocated = last.is_some_and(|(start, each)| {
            start.psect == at.psect && start.offset + u32::from(each.size) > at.offset
        });
        relocated || self.slots.targets.contains_key(&(field.object, c_offset))
    }

    /// Each address in a field on either side: its place, its offset in the C object, and how it compares.
    pub fn in_field(&self, field: &Field) -> Vec<(Location, u32, Agreement)> {
        let vax_end = Location {
            offset: field.at.offset + field.count * field.vax_size,
            ..field.at
        };
        let relocated = self
            .relocations
            .range(field.at..vax_end)
            .map(|(at, _)| rescale(at.offset - field.at.offset, field.vax_size, field.c_size));
        let slots = self.slots.targets.range(
            (field.object, field.c_offset)
                ..(field.object, field.c_offset + field.count * field.c_size),
        );
        let mut offsets: Vec<_> = relocated
            .chain(slots.map(|((_, offset), _)| offset - field.c_offset))
            .collect();
        offsets.sort_unstable();
        offsets.dedup();
        let compare = |offset| {
            let at = Location {
                offset: field.at.offset + rescale(offset, field.c_size, field.vax_size),
                ..field.at
            };
            self.sides.outline.is_data(at).then(|| {
                (
                    at,
                    field.c_offset + offset,
                    self.compare(field, at, field.c_offset + offset),
                )
            })
        };
        offsets.into_iter().filter_map(compare).collect()
    }

    fn compare(&self, field: &Field, at: Location, c_offset: u32) -> Agreement {
        let object = &self.sides.program.objects[field.object];
        let relocation = self.relocations.get(&at);
        let target = self.slots.targets.get(&(field.object, c_offset));
        let size = relocation.map_or(4, |each| usize::from(each.size.min(4)));
        let stored = |bytes: &[u8], offset: u32| {
            bytes[offset as usize..]
                .get(..size)
                .map_or(0, |bytes| integer(bytes, false))
        };
        let c_number = stored(&object.bytes, c_offset);
        let same = match (relocation.map(|each| &each.value), target) {
            (Some(value @ Value::Relative { .. }), Some(target)) => {
                Location::of(value).and_then(|to| self.points_to(to, target, object.unit))
            }
            (Some(Value::Relative { .. }), None) => (size == 4).then_some(false),
            (Some(Value::External { symbol, offset }), Some(target)) => {
                self.is_external(*symbol, *offset, target)
            }
            (Some(Value::External { symbol, offset }), None) => {
                let constant = vaxeq_vax::starlet::system_symbol(
                    &self.sides.outline.assembly.module.symbols[*symbol].name,
                );
                constant.map(|value| {
                    integer(
                        &value.wrapping_add_signed(*offset).to_le_bytes()[..size],
                        false,
                    ) == c_number
                })
            }
            (Some(_), _) => None,
            (None, _) => Some(false),
        };
        let vax_number = stored(
            &self.sides.outline.assembly.module.psects[at.psect].bytes,
            at.offset,
        );
        let vax =
            || relocation.map_or_else(|| vax_number.to_string(), |each| self.describe(&each.value));
        match same {
            Some(true) => Agreement::Same,
            Some(false) => Agreement::Different {
                vax: vax(),
                c: target.map_or_else(|| c_number.to_string(), describe_target),
            },
            None => Agreement::Unknown(format!("it is {}, which has no partner in the C", vax())),
        }
    }

    /// `None` if nothing pairs the two targets, or tells them apart.
    fn points_to(&self, to: Location, target: &Target, unit: usize) -> Option<bool> {
        let (name, offset) = match target {
            Target::Literal(bytes) => return self.holds(to, bytes),
            Target::Symbol { name, offset } => (name.as_str(), *offset),
        };
        let is_at = |start: Location, distance: i64| {
            start.psect == to.psect && i64::from(start.offset) + distance == i64::from(to.offset)
        };
        if let Some(&start) = self.places.get(name) {
            return Some(is_at(start, offset));
        }
        let object = self.slots.object(name, unit);
        let Some(fields) = object.and_then(|object| self.fields.get(&object)) else {
            let is_taken = self.places.values().any(|&place| place == to);
            let bytes = object.and_then(|object| {
                self.sides.program.objects[object]
                    .bytes
                    .get(usize::try_from(offset).ok()?..)
            });
            return if is_taken {
                Some(false)
            } else {
                self.holds(to, bytes?)
            };
        };
        // The end of one field can be the start of the next on one side only, so both are tried.
        let after = fields
            .partition_point(|field| i64::from(field.c_offset) <= offset)
            .max(1);
        Some(fields[after.saturating_sub(2)..after].iter().any(|field| {
            let distance = offset - i64::from(field.c_offset);
            is_at(
                field.at,
                u32::try_from(distance).map_or(distance, |distance| {
                    rescale(distance, field.c_size, field.vax_size).into()
                }),
            )
        }))
    }

    /// Whether the text at `to` is `bytes`, apart from a terminator, a count or a descriptor.
    fn holds(&self, to: Location, bytes: &[u8]) -> Option<bool> {
        let outline = self.sides.outline;
        let item = outline.item_at(to)?;
        let text = match item.content {
            Content::Integer if item.directive == ".ASCID" && item.unit == 2 => item.offset + 8,
            Content::Text | Content::DescribedText => to.offset,
            _ => return None,
        };
        let vax = outline.assembly.module.psects[to.psect]
            .bytes
            .get(text as usize..)?;
        let length = outline
            .item_at(Location { offset: text, ..to })
            .filter(|each| each.statement == item.statement)
            .map_or(0, |item| (item.end - text) as usize);
        let c = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        let counted = usize::from(
            item.directive == ".ASCIC" && item.offset == to.offset && !vax.starts_with(c),
        );
        let whole = c.len() + counted + usize::from(item.directive == ".ASCIZ") >= length;
        let same = whole && vax[counted..].starts_with(c);
        // A C descriptor of the text is not the text, but may well be right.
        (same || text == to.offset || !c.contains(&0)).then_some(same)
    }

    /// `None` if neither the external nor the target has a partner.
    fn is_external(&self, symbol: usize, addend: i32, target: &Target) -> Option<bool> {
        let Sides {
            outline,
            program,
            paired,
            ..
        } = self.sides;
        let name = &outline.assembly.module.symbols[symbol].name;
        let Target::Symbol {
            name: c_name,
            offset,
        } = target
        else {
            return None;
        };
        let partner_name = |partner| match partner {
            Partner::Extern(index) => &program.externs[index].name,
            Partner::Object(index) => &program.objects[index].name,
            Partner::Function(index) => &program.functions[index].name,
        };
        let mut partners = paired
            .pairing
            .externals
            .iter()
            .filter_map(|each| Some((&each.name, partner_name(each.partner?))));
        let (vax_name, partner) =
            partners.find(|&(vax_name, partner)| vax_name == name || partner == c_name)?;
        Some(vax_name == name && partner == c_name && *offset == i64::from(addend))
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

fn places<'a>(sides: &'a Sides) -> FxHashMap<&'a str, Location> {
    if let Some(map) = sides.guide.translated {
        let objects = map
            .objects
            .iter()
            .map(|object| (object.c_name.as_str(), object.place.into()));
        return map
            .entries
            .iter()
            .map(|entry| (entry.c_name.as_str(), entry.place.into()))
            .chain(objects)
            .collect();
    }
    let labels: Vec<_> = sides
        .outline
        .labels
        .iter()
        .filter(|label| !sides.outline.is_data(label.at))
        .collect();
    let functions: Vec<_> = sides
        .program
        .functions
        .iter()
        .map(|function| function.name.as_str())
        .collect();
    let partners = sides
        .guide
        .names
        .assign(labels.iter().map(|label| label.name.as_str()), &functions);
    labels
        .iter()
        .zip(partners)
        .filter_map(|(label, partner)| Some((functions[partner?], label.at)))
        .collect()
}

/// An offset in a run of elements of one size, as an offset in a run of another.
fn rescale(offset: u32, from: u32, to: u32) -> u32 {
    offset / from * to + (offset % from).min(to - 1)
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
        Target::Literal(bytes) => format!(
            "the address of \"{}\"",
            bytes.strip_suffix(&[0]).unwrap_or(bytes).escape_ascii()
        ),
    }
}
