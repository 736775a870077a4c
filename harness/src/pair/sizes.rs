//! What the MACRO says, or leaves open, of the sizes of a record's fields.

use super::described::Described;
use super::leaves::Part;
use super::offsets::Symbol;
use super::{Extent, Slack};
use crate::inspect::TypeKind;
use crate::outline::Equate;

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

    /// Some of VMS's blocks, such as the FIB, may end early, at a length that has a name.
    pub fn short_length(&self) -> Option<&Equate> {
        let last = self.parts.len().checked_sub(1)?;
        let end = self
            .symbol(last)?
            .offset()
            .checked_add(self.parts[last].size)?;
        let mut constants = self.group.others.iter();
        let found = constants.find(|symbol| {
            symbol.equate.system
                && symbol.code == "K"
                && symbol.field.ends_with("DATA")
                && symbol.offset() == end
        });
        found.map(|symbol| symbol.equate)
    }

    /// The size of a field whose array falls short of it, with only padding for the rest. Other
    /// members may share the field, and an `S` equate may count elements.
    fn array_size(&self, index: usize, symbol: &Symbol, count: u32) -> Option<u32> {
        let stated = self.group.stated_size(symbol).filter(|&size| size != count);
        let reserved = symbol.equate.reserves.map(|space| space.bytes);
        let size = stated.or(reserved).or(symbol.width(false))?;
        let part = &self.parts[index];
        let is_inside = |next: &Part| {
            let is_elsewhere =
                |field: &Symbol| field.offset() >= symbol.offset().saturating_add(size);
            next.offset - part.offset < size && !self.symbol(index + 1).is_some_and(is_elsewhere)
        };
        let is_shared = self.record.is_union || self.parts.get(index + 1).is_some_and(is_inside);
        (self.is_sized_array(index) && part.size < size && !is_shared).then_some(size)
    }

    /// An array of no or one element at the end stands for any number of them.
    fn is_sized_array(&self, index: usize) -> bool {
        let least = if index + 1 == self.parts.len() { 2 } else { 1 };
        let ty = self.parts[index].member(self.record).ty;
        matches!(self.types[ty].kind, TypeKind::Array { count, .. } if count >= least)
    }

    /// Where the padding after a part ends. In a union, only the largest has any.
    fn limit(&self, index: usize, extents: &[Extent]) -> Option<u32> {
        if self.record.is_union {
            let is_largest = self
                .parts
                .iter()
                .all(|part| part.size <= self.parts[index].size);
            return is_largest.then_some(self.types[self.ty].size);
        }
        extents
            .get(index + 1)
            .map(|next| next.offset)
            .or(self.length())
    }

    /// The arrays of no stated size that end before anything else starts.
    pub fn slack(&self, extents: &[Extent]) -> Vec<Slack> {
        let slack = |(row, extent): (usize, &Extent)| {
            let symbol = self.symbol(row).filter(|_| self.is_sized_array(row))?;
            if self.group.stated_size(symbol).is_some() || symbol.equate.reserves.is_some() {
                return None;
            }
            let next = self.limit(row, extents)?;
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
