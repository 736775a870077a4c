//! Pairs bit fields with the `V`, `S` and `M` equates of their names.

use super::key;
use super::leaves::Part;
use super::offsets::{Group, Symbol};
use crate::inspect::{Place, Record, TypeId, Types};
use crate::outline::Outline;

/// A C bit field beside an equate that gives its position, size or mask.
#[derive(Debug)]
pub struct BitField {
    pub equate: String,
    /// `V`, `S` or `M`.
    pub code: String,
    pub value: u32,
    pub c_name: String,
    /// Its lowest bit, counted from each place that the equate could count from; the likeliest first.
    pub positions: Vec<u32>,
    pub width: u32,
    /// As for [`Basis::Offsets`](super::Basis::Offsets).
    pub exposed: bool,
    pub vax_place: Option<Place>,
    pub c_place: Option<Place>,
}

/// A struct, with the equates that describe it.
pub struct Placed<'a> {
    pub outline: &'a Outline<'a>,
    pub types: &'a Types,
    pub ty: TypeId,
    pub group: &'a Group<'a>,
    pub exposed: bool,
}

impl Placed<'_> {
    /// Those of one part of the struct, which lies at `vax_offset` on the VAX.
    pub fn bit_fields(&self, record: &Record, part: &Part, vax_offset: u32) -> Vec<BitField> {
        // An equate counts bits from the start of the record, or of a field that holds them.
        let starts = self
            .group
            .fields
            .iter()
            .map(Symbol::offset)
            .filter(|&start| start >= vax_offset);
        let bases = [vax_offset].into_iter().chain(starts).chain([0]);
        let owner = self.types[self.ty].name.trim_start_matches("struct ");
        let mut paired = Vec::new();
        for member in &record.members[part.members.clone()] {
            let Some(bits) = member.bits else { continue };
            let bit = 8 * (vax_offset + member.offset - part.offset) + bits.position;
            let mut positions: Vec<_> = bases
                .clone()
                .filter_map(|base| bit.checked_sub(8 * base))
                .collect();
            positions.push(positions[0] % (8 * self.types[member.ty].size.max(1)));
            paired.extend(self.equates(&key(&member.name)).map(|symbol| BitField {
                equate: symbol.equate.name.clone(),
                code: symbol.code.to_owned(),
                value: symbol.offset(),
                c_name: format!("{owner}.{}", member.name),
                positions: positions.clone(),
                width: bits.width,
                exposed: self.exposed,
                vax_place: self.outline.place_of(symbol.equate.statement),
                c_place: member.place.clone(),
            }));
        }
        paired
    }

    /// A size alone does not show that a name is a bit field's.
    fn equates(&self, member_key: &String) -> impl Iterator<Item = &Symbol<'_>> {
        let named =
            self.group.others.iter().find(|symbol| {
                matches!(symbol.code, "V" | "M") && symbol.keys.contains(member_key)
            });
        named
            .into_iter()
            .flat_map(|named| ["V", "S", "M"].map(|code| self.group.other(code, named.field)))
            .flatten()
    }
}
