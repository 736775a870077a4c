//! Pairs bit fields with the `V`, `S` and `M` equates of their names.

use super::described::Described;
use super::key;
use super::leaves::Part;
use super::offsets::Symbol;
use crate::inspect::Place;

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

impl Described<'_> {
    /// Those of one part of the struct, which lies at `offset` in it on the VAX.
    pub fn bit_fields(&self, part: &Part, offset: u32) -> Vec<BitField> {
        let base = self.base.unwrap_or(0);
        let vax_offset = base + offset;
        // An equate counts bits from the start of the record, or of a field that holds them.
        let starts = self.group.fields.iter().map(Symbol::offset);
        let starts = starts.filter(|&start| start >= vax_offset);
        let bases = [vax_offset].into_iter().chain(starts).chain([base, 0]);
        let mut paired = Vec::new();
        for member in &self.record.members[part.members.clone()] {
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
                c_name: self.path_of(member),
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
