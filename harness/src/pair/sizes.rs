//! What the MACRO says, or leaves open, of the sizes of a record's fields.

use super::described::Described;
use super::offsets::Symbol;
use super::{Extent, Slack};
use crate::inspect::TypeKind;

impl Described<'_> {
    /// The size that a part's `S` equate, type code or directive gives.
    pub fn stated_size(&self, index: usize) -> Option<u32> {
        let (symbol, part) = (self.symbol(index)?, &self.parts[index]);
        let text = self
            .group
            .stated_size(symbol)
            .filter(|_| symbol.code == "T" && part.size > 0);
        text.or_else(|| match self.types[part.member(self.record).ty].kind {
            _ if part.is_bits => None,
            TypeKind::Array { count, .. } => self.array_size(index, symbol, count),
            TypeKind::Record(_) => None,
            TypeKind::Float => symbol.width(true),
            _ => symbol.width(false),
        })
    }

    /// The size of a field whose array falls short of it, with only padding for the rest. Other
    /// members may share the field, and an `S` equate may count elements.
    fn array_size(&self, index: usize, symbol: &Symbol, count: u32) -> Option<u32> {
        let stated = self.group.stated_size(symbol).filter(|&size| size != count);
        let size = stated.or(symbol.equate.reserves.map(|space| space.bytes))?;
        let part = &self.parts[index];
        let is_shared = self.record.is_union
            || self
                .parts
                .get(index + 1)
                .is_some_and(|next| next.offset - part.offset < size);
        (self.is_sized_array(index) && part.size < size && !is_shared).then_some(size)
    }

    /// An array of no or one element at the end stands for any number of them.
    fn is_sized_array(&self, index: usize) -> bool {
        let least = if index + 1 == self.parts.len() { 2 } else { 1 };
        let ty = self.parts[index].member(self.record).ty;
        matches!(self.types[ty].kind, TypeKind::Array { count, .. } if count >= least)
    }

    /// The arrays of no stated size that end before anything else starts.
    pub fn slack(&self, extents: &[Extent]) -> Vec<Slack> {
        let slack = |(row, extent): (usize, &Extent)| {
            let symbol = self.symbol(row).filter(|_| self.is_sized_array(row))?;
            if self.record.is_union
                || self.group.stated_size(symbol).is_some()
                || symbol.equate.reserves.is_some()
            {
                return None;
            }
            let next = extents
                .get(row + 1)
                .map(|next| next.offset)
                .or(self.length())?;
            let fields = self.group.fields.iter();
            let later = fields.map(|field| field.offset().saturating_sub(symbol.offset()));
            let room = later
                .filter(|&distance| distance >= extent.size)
                .fold(next.saturating_sub(extent.offset), u32::min);
            (room > extent.size).then_some(Slack { row, room })
        };
        extents.iter().enumerate().filter_map(slack).collect()
    }
}
