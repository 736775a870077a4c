//! Lays out a struct where its offset equates put it, and sets that beside the C's layout.

use super::leaves::{Part, parts};
use super::matching::Match;
use super::members::Members;
use super::narrowed::{narrowed, record_layout};
use super::offsets::{Group, Symbol};
use super::{Basis, Extent, Paired, Pairing, Row, Run, Shape, key};
use crate::inspect::{Member, Record, TypeId, TypeKind, Types};
use crate::outline::{Equate, Outline};

/// A struct or union that is a record, or is part of one.
pub struct Described<'a> {
    pub outline: &'a Outline<'a>,
    pub types: &'a Types,
    pub group: &'a Group<'a>,
    pub record: &'a Record,
    /// Where a part starts in its record; `None` for the record itself.
    pub base: Option<u32>,
    /// As for [`Basis::Offsets`].
    pub exposed: bool,
    pub ty: TypeId,
    pub parts: Vec<Part>,
    members: &'a Members,
    /// What the paths of its members start with.
    path: String,
    /// What messages call it.
    title: String,
}

impl<'a> Described<'a> {
    pub fn new(
        outline: &'a Outline,
        types: &'a Types,
        ty: TypeId,
        record: &'a Record,
        found: &'a Match,
        is_used: bool,
    ) -> Self {
        let name = &types[ty].name;
        Self {
            outline,
            types,
            group: &found.group,
            record,
            base: found.is_part.then_some(0),
            exposed: found.certain || is_used,
            ty,
            parts: parts(types, ty, record),
            members: &found.members,
            path: name.rsplit(' ').next().unwrap_or(name).to_owned(),
            title: name.clone(),
        }
    }

    /// Adds its layout, shape and bit fields to `paired`, and gives its size on the VAX.
    pub fn lay_out(&self, paired: &mut Paired) -> u32 {
        let (own, own_size) = narrowed(
            self.types,
            &paired.pairing,
            self.ty,
            self.record,
            &self.parts,
        );
        let extents = self.extents(&own, paired);
        let used = extents.iter().map(|extent| extent.end()).max().unwrap_or(0);
        let has_fields =
            self.members.evidence.named > 0 || self.members.fields.iter().any(Option::is_some);
        let size = match self.base {
            None if has_fields => self.length().unwrap_or(used).max(used),
            _ if extents == own => own_size,
            _ => used,
        };
        for (part, extent) in self.parts.iter().zip(&extents) {
            paired
                .bit_fields
                .extend(self.bit_fields(part, extent.offset));
        }
        if has_fields {
            let shape = self.shape(&paired.pairing, &extents, size);
            paired.shapes.push(shape);
        }
        let layout = record_layout(self.types, self.record, &self.parts, &extents, size);
        paired.pairing.records.insert(self.ty, layout);
        size
    }

    pub fn path_of(&self, member: &Member) -> String {
        member.path_from(&self.path)
    }

    fn title_of(&self, member: &Member) -> String {
        match member.name.as_str() {
            "" => format!("{}.({})", self.path, self.types[member.ty].name),
            _ => self.path_of(member),
        }
    }

    /// Where each part lies on the VAX. `own` is where the C would put it, with 4-byte pointers.
    fn extents(&self, own: &[Extent], paired: &mut Paired) -> Vec<Extent> {
        let starts = (0..self.parts.len()).filter_map(|index| self.start(index));
        let starts = starts.filter(|_| !self.record.is_union);
        let mut starts: Vec<_> = starts.chain(self.length()).collect();
        starts.sort_unstable();
        let room_at = |offset: u32| {
            let next = starts.get(starts.partition_point(|&start| start <= offset));
            next.map_or(u32::MAX, |next| next - offset)
        };
        let mut extents: Vec<Extent> = Vec::new();
        for index in 0..self.parts.len() {
            let mut extent = match self.start(index) {
                Some(offset) => {
                    let size = self.stated_size(index).unwrap_or(own[index].size);
                    Extent {
                        offset,
                        size: size.min(room_at(offset)),
                    }
                }
                None if self.record.is_union => own[index],
                None => self.after(extents.last().map_or(0, |last| last.end()), index, own),
            };
            if let Some(inner) = self.inner(index, extent.offset) {
                extent.size = inner.lay_out(paired).min(room_at(extent.offset));
            }
            extents.push(extent);
        }
        extents
    }

    pub fn symbol(&self, index: usize) -> Option<&Symbol<'a>> {
        self.members.fields[index].map(|field| &self.group.fields[field])
    }

    /// Where a part's equate puts it.
    fn start(&self, index: usize) -> Option<u32> {
        Some(
            self.symbol(index)?
                .offset()
                .saturating_sub(self.base.unwrap_or(0)),
        )
    }

    /// An offset in it, as the equates count.
    fn in_record(&self, offset: u32) -> i64 {
        i64::from(self.group.origin) + i64::from(self.base.unwrap_or(0)) + i64::from(offset)
    }

    fn length_equate(&self) -> Option<&Equate> {
        let full = self.group.length().filter(|_| self.base.is_none())?;
        Some(self.short_length().unwrap_or(full))
    }

    pub fn length(&self) -> Option<u32> {
        self.length_equate()
            .map(|equate| equate.value.cast_unsigned())
    }

    /// A part with no equate follows what ends at `end`. It keeps its padding only if it has room.
    fn after(&self, end: u32, index: usize, own: &[Extent]) -> Extent {
        let before = index.checked_sub(1).map(|before| own[before].end());
        let padding = before.map_or(0, |before| own[index].offset.saturating_sub(before));
        let next = (index..own.len()).find_map(|later| self.start(later));
        let room = next
            .or(self.length())
            .unwrap_or(u32::MAX)
            .saturating_sub(end);
        let size = own[index].size;
        Extent {
            offset: if padding + size <= room {
                end + padding
            } else {
                end
            },
            size: size.min(room),
        }
    }

    fn inner(&self, index: usize, offset: u32) -> Option<Self> {
        let (ty, members) = self.members.inner[index].as_ref()?;
        let (record, member) = (
            self.types.record(*ty)?,
            self.parts[index].member(self.record),
        );
        Some(Self {
            record,
            base: Some(self.base.unwrap_or(0) + offset),
            ty: *ty,
            parts: parts(self.types, *ty, record),
            members,
            path: self.path_of(member),
            title: self.title_of(member),
            ..*self
        })
    }

    fn shape(&self, pairing: &Pairing, extents: &[Extent], size: u32) -> Shape {
        let rows = extents.iter().enumerate();
        let rows: Vec<_> = rows
            .map(|(index, &vax)| self.row(pairing, index, vax))
            .collect();
        let name = match self.group.prefix {
            "" => "the record",
            prefix => prefix,
        };
        let vax_name = match (self.base, self.group.origin) {
            (None, 0) => name.to_owned(),
            _ => format!("{name}{:+}", self.in_record(0)),
        };
        let length = self.length_equate();
        let stated_at = self
            .outline
            .place_of(length.and_then(|equate| equate.statement));
        Shape {
            vax_name,
            c_name: self.title.clone(),
            basis: Basis::Offsets {
                exposed: self.exposed,
            },
            vax_size: size,
            c_size: self.types[self.ty].size,
            size_is_stated: length.is_some(),
            has_members: true,
            left_out: self.left_out(extents, size),
            slack: self.slack(extents),
            vax_place: stated_at.or_else(|| rows.iter().find_map(|row| row.vax_place.clone())),
            c_place: self.record.place.clone(),
            rows,
        }
    }

    /// The fields that lie in no member. One at the stated end only marks it.
    fn left_out(&self, extents: &[Extent], size: u32) -> Vec<String> {
        if self.base.is_some() || self.group.prefix.is_empty() {
            return Vec::new();
        }
        let is_held = |offset: u32| {
            let holds = |extent: &Extent| {
                extent.offset == offset || (extent.offset..extent.end()).contains(&offset)
            };
            extents.iter().any(holds) || (self.length().is_some() && offset >= size)
        };
        let fields = self
            .group
            .fields
            .iter()
            .filter(|field| !field.equate.system && !is_held(field.offset()));
        fields.map(|field| field.equate.name.clone()).collect()
    }

    fn row(&self, pairing: &Pairing, index: usize, vax: Extent) -> Row {
        let part = &self.parts[index];
        let member = part.member(self.record);
        // An inner struct only borrows the field of its first member.
        let is_own = |symbol: &&Symbol| {
            self.members.inner[index].is_none() || symbol.keys.contains(&key(&member.name))
        };
        let symbol = self.symbol(index).filter(is_own);
        let (c_type, count) = match self.types[member.ty].kind {
            _ if part.is_bits => (None, part.size),
            TypeKind::Array { element, count } => (Some(element), count),
            _ => (Some(member.ty), 1),
        };
        let element = c_type
            .map_or(1, |ty| pairing.vax_size(self.types, ty))
            .max(1);
        let in_elements = vax.size == 0 || (count != 1 && vax.size.is_multiple_of(element));
        let size = if in_elements { element } else { vax.size };
        let unnamed = || format!("{}{:+}", self.group.prefix, self.in_record(vax.offset));
        Row {
            vax_name: symbol.map_or_else(unnamed, |symbol| symbol.equate.name.clone()),
            by_name: symbol.is_some(),
            directive: "",
            vax: Run {
                offset: vax.offset,
                size,
                count: vax.size / size,
            },
            c_name: self.title_of(member),
            c: Run {
                offset: part.offset,
                size: c_type.map_or(1, |ty| self.types[ty].size),
                count,
            },
            c_type,
            vax_place: self
                .outline
                .place_of(symbol.and_then(|symbol| symbol.equate.statement)),
            c_place: member.place.clone(),
        }
    }
}
