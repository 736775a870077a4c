//! Decides whether an address on the VAX and one in the C point to the same thing.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::Value;

use super::Sides;
use super::slots::Slots;
use super::text::Texts;
use crate::inspect::Target;
use crate::pair::{Field, Location, Partner};

pub struct Targets<'a> {
    pub slots: Slots<'a>,
    sides: &'a Sides<'a>,
    texts: Texts<'a>,
    /// The fields of each object, in the order of the C.
    fields: FxHashMap<usize, Vec<&'a Field>>,
    /// Where each C function, or each symbol of our translation, is on the VAX.
    places: FxHashMap<&'a str, Location>,
    taken: FxHashSet<Location>,
    /// The C name of each external that has a partner.
    externals: FxHashMap<&'a str, &'a str>,
}

impl<'a> Targets<'a> {
    /// `starts` are the places to which the module's addresses point.
    pub fn new(sides: &'a Sides, starts: FxHashSet<Location>) -> Self {
        let mut fields: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for field in &sides.paired.pairing.fields {
            fields.entry(field.object).or_default().push(field);
        }
        for fields in fields.values_mut() {
            fields.sort_by_key(|field| field.c_offset);
        }
        let table = sides
            .guide
            .translated
            .and_then(|map| map.address_table.as_deref());
        let (outline, places) = (sides.outline, places(sides));
        Self {
            slots: Slots::new(sides.program, table),
            sides,
            texts: Texts { outline, starts },
            fields,
            taken: places.values().copied().collect(),
            places,
            externals: externals(sides),
        }
    }

    /// `None` if nothing pairs the two, or tells them apart. The C's address is in `unit`.
    pub fn agree(&self, value: &Value, target: &Target, unit: usize) -> Option<bool> {
        if let Value::External { symbol, offset } = *value {
            return self.is_external(symbol, offset, target);
        }
        let to = Location::of(value)?;
        let found = match target {
            Target::Literal(bytes) => self.texts.holds(to, bytes),
            Target::Symbol { name, offset } => self.is_symbol(to, name, *offset, unit),
        };
        // What has a partner is not something else.
        let is_paired = self.taken.contains(&to) || self.sides.paired.pairing.covers(to);
        let is_other = is_paired && !self.sides.paired.pairing.ours && !self.is_end(target, unit);
        found.or(is_other.then_some(false))
    }

    /// The end of an object is, on the VAX, the start of whatever follows it.
    fn is_end(&self, target: &Target, unit: usize) -> bool {
        let Target::Symbol { name, offset } = target else {
            return false;
        };
        let object = self.slots.object(name, unit);
        object
            .is_some_and(|object| *offset >= self.sides.program.objects[object].bytes.len() as i64)
    }

    fn is_symbol(&self, to: Location, name: &str, offset: i64, unit: usize) -> Option<bool> {
        if let Some(&start) = self.places.get(name) {
            return Some(is_at(to, start, offset));
        }
        let object = self.slots.object(name, unit);
        match object.and_then(|object| self.fields.get(&object)) {
            Some(fields) => Some(is_among(to, fields, offset)),
            None if self.taken.contains(&to) => Some(false),
            None => {
                let bytes = &self.sides.program.objects[object?].bytes;
                self.texts
                    .holds(to, bytes.get(usize::try_from(offset).ok()?..)?)
            }
        }
    }

    /// `None` if neither the external nor the target has a partner.
    fn is_external(&self, symbol: usize, addend: i32, target: &Target) -> Option<bool> {
        let Target::Symbol { name, offset } = target else {
            return None;
        };
        let external = &self.sides.outline.assembly.module.symbols[symbol].name;
        match self.externals.get(external.as_str()) {
            Some(partner) => Some(partner == name && *offset == i64::from(addend)),
            None => self
                .externals
                .values()
                .any(|partner| partner == name)
                .then_some(false),
        }
    }
}

fn is_at(to: Location, start: Location, distance: i64) -> bool {
    start.psect == to.psect && i64::from(start.offset) + distance == i64::from(to.offset)
}

/// Whether `to` is where an object's `fields` put its byte at `offset`. The end of one field can be
/// the start of the next on one side only, so both are tried.
fn is_among(to: Location, fields: &[&Field], offset: i64) -> bool {
    let after = fields
        .partition_point(|field| i64::from(field.c_offset) <= offset)
        .max(1);
    fields[after.saturating_sub(2)..after].iter().any(|field| {
        let distance = offset - i64::from(field.c_offset);
        let inside =
            u32::try_from(distance).map(|distance| rescale(distance, field.c_size, field.vax_size));
        is_at(to, field.at, inside.map_or(distance, i64::from))
    })
}

/// An offset in a run of elements of one size, as an offset in a run of another.
pub fn rescale(offset: u32, from: u32, to: u32) -> u32 {
    offset / from * to + (offset % from).min(to - 1)
}

fn externals<'a>(sides: &'a Sides) -> FxHashMap<&'a str, &'a str> {
    let program = sides.program;
    let name = |partner| match partner {
        Partner::Extern(index) => program.externs[index].name.as_str(),
        Partner::Object(index) => program.objects[index].name.as_str(),
        Partner::Function(index) => program.functions[index].name.as_str(),
    };
    let externals = sides.paired.pairing.externals.iter();
    externals
        .filter_map(|each| Some((each.name.as_str(), name(each.partner?))))
        .collect()
}

fn places<'a>(sides: &'a Sides) -> FxHashMap<&'a str, Location> {
    let Sides {
        outline,
        program,
        guide,
        ..
    } = sides;
    if let Some(map) = guide.translated {
        let entries = map.entries.iter().map(|entry| (&entry.c_name, entry.place));
        let objects = map
            .objects
            .iter()
            .map(|object| (&object.c_name, object.place));
        let all = entries.chain(objects);
        return all
            .map(|(name, place)| (name.as_str(), place.into()))
            .collect();
    }
    let code = outline
        .labels
        .iter()
        .filter(|label| !outline.is_data(label.at));
    let functions: Vec<_> = program
        .functions
        .iter()
        .map(|each| each.name.as_str())
        .collect();
    let partners = guide
        .names
        .assign(code.clone().map(|label| label.name.as_str()), &functions);
    code.zip(partners)
        .filter_map(|(label, partner)| Some((functions[partner?], label.at)))
        .collect()
}
