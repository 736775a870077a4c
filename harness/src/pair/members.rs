//! Decides which offset equate of a group describes which member of a struct, at any depth.

use std::ops::Range;

use super::key;
use super::leaves::{Part, parts};
use super::offsets::{Group, Symbol};
use crate::inspect::{Member, Record, TypeId, Types};

/// How the parts of a struct or union pair with a group's fields.
#[derive(Default)]
pub struct Members {
    /// For each part, the index of the field at which it starts.
    pub fields: Vec<Option<usize>>,
    /// For each part that is a struct or union within the same record, how its own parts pair.
    pub inner: Vec<Option<(TypeId, Members)>>,
    pub evidence: Evidence,
}

/// Counts of members, those of inner structs too.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    pub members: usize,
    /// Those that have a field's name.
    pub named: usize,
    /// Of those, the ones in types that have names, which other structs may hold as well.
    pub borrowed: usize,
    /// Those that have a field's whole name, and can hardly be anything else.
    pub whole_names: usize,
    /// The bit fields that have the name of a position or mask.
    pub bit_fields: usize,
}

impl Evidence {
    pub fn agreeing(self) -> usize {
        self.named + self.bit_fields
    }

    fn add(&mut self, inner: Self, record: &Record) {
        self.borrowed += if record.names.is_empty() {
            inner.borrowed
        } else {
            inner.named
        };
        self.members += inner.members.saturating_sub(1);
        self.named += inner.named;
        self.whole_names += inner.whole_names;
        self.bit_fields += inner.bit_fields;
    }
}

impl Members {
    /// The types of its inner structs and unions, at any depth.
    pub fn inner_types(&self) -> Vec<TypeId> {
        let inner = self.inner.iter().flatten();
        inner
            .flat_map(|(ty, members)| members.inner_types().into_iter().chain([*ty]))
            .collect()
    }
}

/// A struct or union within a record.
struct Inner<'a> {
    ty: TypeId,
    record: &'a Record,
    /// The keys of its members' names, at any depth.
    names: Vec<String>,
    /// Where it may lie in the record. A short name does not pair with a field elsewhere.
    extent: Range<u32>,
}

impl Inner<'_> {
    /// How many of its members have a field's name.
    fn uses(&self, field: &Symbol) -> usize {
        let keys = match self.extent.contains(&field.offset()) {
            true => &field.keys[..],
            false => &field.keys[..usize::from(field.is_distinctive)],
        };
        self.names.iter().filter(|name| keys.contains(name)).count()
    }
}

pub struct Pairer<'a> {
    pub types: &'a Types,
    pub group: &'a Group<'a>,
    /// The outermost struct has the group's name.
    pub is_named: bool,
}

impl Pairer<'_> {
    /// `free` holds the indices of the fields that may pair, in order.
    pub fn pair(&self, ty: TypeId, record: &Record, mut free: Vec<usize>) -> Members {
        let parts = parts(self.types, ty, record);
        let mut paired = Members::default();
        paired.evidence.members = record.members.len();
        paired.evidence.bit_fields = self.described_bit_fields(record);
        for part in &parts {
            let name = (!part.is_bits).then(|| key(&part.member(record).name));
            let field = name.and_then(|name| self.take(&name, &mut free, &mut paired.evidence));
            paired.fields.push(field);
        }
        self.pair_inner(record, &parts, &mut free, &mut paired);
        if !record.is_union {
            let named = paired.fields.clone();
            self.pair_by_position(&parts, &free, &mut paired.fields);
            for ((field, named), part) in paired.fields.iter_mut().zip(named).zip(&parts) {
                let is_filler = |field: &mut usize| {
                    paired.evidence.whole_names > 0 && self.is_filler(part, *field)
                };
                field.take_if(|field| named.is_none() && is_filler(field));
            }
        }
        paired
    }

    fn described_bit_fields(&self, record: &Record) -> usize {
        let is_described = |member: &&Member| {
            let (name, mut others) = (key(&member.name), self.group.others.iter());
            others.any(|symbol| symbol.code != "S" && symbol.keys.contains(&name))
        };
        let bit_fields = record.members.iter().filter(|member| member.bits.is_some());
        bit_fields.filter(is_described).count()
    }

    /// Takes the field that spells a member's name most fully.
    fn take(&self, name: &str, free: &mut Vec<usize>, evidence: &mut Evidence) -> Option<usize> {
        let rank = |field: usize| {
            self.group.fields[field]
                .keys
                .iter()
                .position(|key| key == name)
        };
        let ranked = free.iter().enumerate();
        let (rank, at) = ranked
            .filter_map(|(at, &field)| Some((rank(field)?, at)))
            .min()?;
        evidence.named += 1;
        evidence.whole_names +=
            usize::from(rank == 0 && self.group.fields[free[at]].is_distinctive);
        Some(free.remove(at))
    }

    /// Hands each inner struct the fields that its members name. A name that recurs names none.
    fn pair_inner(
        &self,
        record: &Record,
        parts: &[Part],
        free: &mut Vec<usize>,
        paired: &mut Members,
    ) {
        let inner = parts.iter().zip(&paired.fields);
        let inner: Vec<_> = inner
            .map(|(part, &field)| self.inner(part, record, field))
            .collect();
        let uses = |field: usize| -> usize {
            let each = inner.iter().flatten();
            each.map(|inner| inner.uses(&self.group.fields[field]))
                .sum()
        };
        let mut claimed: Vec<_> = free.extract_if(.., |field| uses(*field) > 0).collect();
        claimed.retain(|&field| uses(field) == 1);
        for (inner, field) in inner.into_iter().zip(&mut paired.fields) {
            paired.inner.push(inner.map(|inner| {
                let is_own = |field: &usize| inner.uses(&self.group.fields[*field]) > 0;
                let own = claimed.iter().copied().filter(is_own).collect();
                let members = self.pair(inner.ty, inner.record, own);
                *field = field.or_else(|| self.first_field(inner.ty, inner.record, &members));
                paired.evidence.add(members.evidence, inner.record);
                (inner.ty, members)
            }));
        }
    }

    /// A part that groups or overlays some of the record's fields, and that may have `field`'s name.
    /// One that holds a whole record is not such, and nor is a type that other records may share.
    fn inner(&self, part: &Part, outer: &Record, field: Option<usize>) -> Option<Inner<'_>> {
        let member = part.member(outer);
        let record = self.types.record(member.ty)?;
        let names = self.names_within(record);
        let holds = |symbol: Option<&Symbol>| {
            symbol.is_some_and(|symbol| symbol.keys.iter().any(|key| names.contains(key)))
        };
        let fields = &self.group.fields;
        let is_whole = !member.name.is_empty()
            && holds(fields.first())
            && (member.offset > 0 || (holds(fields.last()) && !self.is_named));
        let has_whole_name =
            |symbol: &Symbol| symbol.is_distinctive && names.contains(&symbol.keys[0]);
        let is_shared = !record.names.is_empty() && !fields.iter().any(has_whole_name);
        let start = field.map(|field| fields[field].offset());
        let extent = start.map_or(0..u32::MAX, |start| start..start + part.size);
        (!is_whole && !is_shared).then_some(Inner {
            ty: member.ty,
            record,
            names,
            extent,
        })
    }

    fn names_within(&self, record: &Record) -> Vec<String> {
        let mut names = Vec::new();
        for member in record.members.iter().filter(|member| member.bits.is_none()) {
            names.push(key(&member.name));
            let inner = self.types.record(member.ty);
            names.extend(inner.into_iter().flat_map(|inner| self.names_within(inner)));
        }
        names
    }

    /// If its first member has a field, an inner struct starts at the lowest that it has.
    fn first_field(&self, ty: TypeId, record: &Record, members: &Members) -> Option<usize> {
        let mut parts = parts(self.types, ty, record)
            .into_iter()
            .zip(&members.fields);
        let is_anchored = parts.any(|(part, field)| part.offset == 0 && field.is_some());
        members
            .fields
            .iter()
            .flatten()
            .copied()
            .min()
            .filter(|_| is_anchored)
    }

    /// Pairs the parts between two named ones with the free fields between theirs, in order if there
    /// are as many, and otherwise where their offsets agree.
    fn pair_by_position(&self, parts: &[Part], free: &[usize], fields: &mut [Option<usize>]) {
        let named = fields.iter().enumerate();
        let named: Vec<_> = named
            .filter_map(|(part, field)| Some((part, (*field)?)))
            .collect();
        if !named.is_sorted_by_key(|&(_, field)| field) {
            return;
        }
        let (mut first, mut from) = (0, 0);
        let named = named
            .into_iter()
            .map(|(part, field)| (part, Some(&self.group.fields[field])));
        for (end, next) in named.chain([(parts.len(), None)]) {
            // A field that overlays a named one stands for no other part.
            let room = from..next.map_or(u32::MAX, Symbol::offset);
            let is_between = |field: &usize| room.contains(&self.group.fields[*field].offset());
            let between: Vec<_> = free.iter().copied().filter(is_between).collect();
            let in_order =
                between.len() == end - first && !self.overlap(&between, &parts[first..end]);
            for part in first..end {
                fields[part] = match in_order {
                    true => Some(between[part - first]),
                    false => self.field_at(&parts[part], &between),
                };
            }
            first = end + 1;
            from = next.map_or(0, |next| self.end_of(next, &parts[end]));
        }
    }

    /// A header for an earlier VMS has spare space where later ones put narrower fields.
    fn is_filler(&self, part: &Part, field: usize) -> bool {
        let field = &self.group.fields[field];
        field.equate.system && field.width(false).is_some_and(|width| width < part.size)
    }

    /// Where a field ends that `part` stands for.
    fn end_of(&self, field: &Symbol, part: &Part) -> u32 {
        let spanned = self.group.span(field).min(part.size);
        field.offset() + field.width(false).unwrap_or(1).max(spanned)
    }

    /// Whether one of the fields would lie in the one before, were they to stand for these parts.
    fn overlap(&self, fields: &[usize], parts: &[Part]) -> bool {
        let all = &self.group.fields;
        let mut pairs = fields.windows(2).zip(parts);
        pairs.any(|(pair, part)| all[pair[1]].offset() < self.end_of(&all[pair[0]], part))
    }

    /// The field at a part's offset. Of several, the first that has its width.
    fn field_at(&self, part: &Part, fields: &[usize]) -> Option<usize> {
        let all = &self.group.fields;
        let there = fields
            .iter()
            .copied()
            .filter(|&field| all[field].offset() == part.offset);
        there.min_by_key(|&field| all[field].width(false) != Some(part.size))
    }
}
