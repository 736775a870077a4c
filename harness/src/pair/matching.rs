//! Decides which group of offset equates describes which struct.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::leaves::parts;
use super::members::{Members, Pairer};
use super::offsets::Group;
use super::{Names, key, origins};
use crate::inspect::{Record, TypeId, TypeKind, Types};

/// A struct and the equates that describe it.
pub struct Match<'a> {
    pub group: Cow<'a, Group<'a>>,
    pub members: Members,
    /// The struct has the group's name, or its members have the equates' whole names.
    pub certain: bool,
    /// It is a member of the struct for the record, and has only some of the fields.
    pub is_part: bool,
    is_named: bool,
}

impl<'a> Match<'a> {
    /// The record that it stands for, and whether it starts with that record's header.
    fn subject(&self) -> (&'a str, bool) {
        (self.group.prefix, self.group.origin < 0)
    }

    fn names_most_fields(&self) -> bool {
        2 * self.members.evidence.named > self.group.fields.len()
    }

    /// The type of each member that has a field, with the record and that field's offset.
    fn member_starts(&self, types: &Types, ty: TypeId) -> Vec<(TypeId, &'a str, i32)> {
        let Some(record) = types.record(ty).filter(|_| self.certain) else {
            return Vec::new();
        };
        let paired = parts(types, ty, record)
            .into_iter()
            .zip(&self.members.fields);
        let starts = paired.filter_map(|(part, &field)| {
            let offset = self.group.fields[field?].equate.value;
            Some((part.member(record).ty, self.group.prefix, offset))
        });
        starts.collect()
    }

    fn make_part(&mut self, types: &Types, ty: TypeId) -> Option<()> {
        let record = types.record(ty)?;
        let group = origins::as_part(record, &self.group)?;
        let pairer = Pairer {
            types,
            group: &group,
            is_named: false,
        };
        self.members = pairer.pair(ty, record, (0..group.fields.len()).collect());
        self.group = Cow::Owned(group);
        self.is_part = true;
        Some(())
    }

    fn agreeing(&self) -> usize {
        self.members.evidence.agreeing()
    }
}

/// A struct that is part of another one's record has no match of its own.
pub fn matches<'a>(
    types: &'a Types,
    groups: &'a [Group<'a>],
    names: &Names,
) -> FxHashMap<TypeId, Match<'a>> {
    let matcher = Matcher::new(types, groups, names);
    let written = types.records().filter(|(_, record)| record.place.is_some());
    let mut matches: FxHashMap<_, _> = written
        .filter_map(|(ty, record)| Some((ty, matcher.best(ty, record)?)))
        .collect();
    // Short names like `flags` are common, so they count only for the struct that has most of them.
    let mut most = FxHashMap::default();
    for found in matches.values() {
        let score = most.entry(found.subject()).or_insert(0);
        *score = found.agreeing().max(*score);
    }
    let starts: BTreeSet<_> = matches
        .iter()
        .flat_map(|(&ty, found)| found.member_starts(types, ty))
        .collect();
    matches.retain(|&ty, found| {
        let is_placed = || {
            let part = types
                .record(ty)
                .and_then(|record| origins::as_part(record, &found.group));
            part.is_some_and(|part| starts.contains(&(ty, part.prefix, part.origin)))
        };
        found.certain
            || found.group.prefix.is_empty()
            || found.agreeing() == most[&found.subject()]
            || is_placed()
    });
    let inner = matches.values().flat_map(|found| {
        let types = found.members.inner_types().into_iter();
        types.map(|ty| (ty, found.group.prefix))
    });
    let inner: BTreeSet<_> = inner.collect();
    matches.retain(|ty, found| !inner.contains(&(*ty, found.group.prefix)));
    yield_to_records(types, &mut matches);
    matches
}

/// A struct that shares a few short names with a record is not that record if another struct is.
/// As a member of that one, it is compared with just the fields that it names.
fn yield_to_records(types: &Types, matches: &mut FxHashMap<TypeId, Match>) {
    let (mut held, mut named) = (FxHashMap::default(), BTreeSet::new());
    for (&ty, found) in &*matches {
        for inner in types_within(types, ty) {
            *held.entry((inner, found.group.prefix)).or_insert(false) |= found.certain;
        }
        named.extend(found.is_named.then(|| found.subject()));
    }
    matches.retain(|&ty, found| {
        if found.certain || found.members.evidence.named == 0 {
            true
        } else if let Some(&holder_is_certain) = held.get(&(ty, found.group.prefix)) {
            found.certain = holder_is_certain;
            found.make_part(types, ty).is_some()
        } else {
            !named.contains(&found.subject()) || found.names_most_fields()
        }
    });
}

/// The types of its members and elements, at any depth.
fn types_within(types: &Types, ty: TypeId) -> BTreeSet<TypeId> {
    let (mut within, mut pending) = (BTreeSet::new(), vec![ty]);
    while let Some(ty) = pending.pop() {
        let inner = match &types[ty].kind {
            TypeKind::Array { element, .. } => vec![*element],
            TypeKind::Record(record) => record.members.iter().map(|member| member.ty).collect(),
            _ => Vec::new(),
        };
        pending.extend(inner.into_iter().filter(|&ty| within.insert(ty)));
    }
    within
}

struct Matcher<'a, 'n> {
    types: &'a Types,
    groups: &'a [Group<'a>],
    names: &'n Names,
    /// The groups that have an equate which a member with this key could pair with.
    by_member: FxHashMap<&'a str, Vec<usize>>,
    by_prefix: FxHashMap<String, usize>,
}

impl<'a, 'n> Matcher<'a, 'n> {
    fn new(types: &'a Types, groups: &'a [Group<'a>], names: &'n Names) -> Self {
        let mut by_member: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        let mut by_prefix = FxHashMap::default();
        for (index, group) in groups.iter().enumerate() {
            by_prefix.insert(names.key(group.prefix), index);
            let symbols = group
                .fields
                .iter()
                .chain(&group.header)
                .chain(&group.others);
            for key in symbols.flat_map(|symbol| &symbol.keys) {
                by_member.entry(key).or_default().push(index);
            }
        }
        Self {
            types,
            groups,
            names,
            by_member,
            by_prefix,
        }
    }

    fn best(&self, ty: TypeId, record: &Record) -> Option<Match<'a>> {
        let keys = record.names.iter().flat_map(|name| record_keys(name));
        let named: BTreeSet<_> = keys
            .filter_map(|key| self.by_prefix.get(&key).copied())
            .collect();
        let mut candidates = named.clone();
        self.add_candidates(record, &mut candidates);
        let found = candidates.into_iter().filter_map(|index| {
            let (group, is_named) = (&self.groups[index], named.contains(&index));
            // A prefix with a stated partner describes that struct alone.
            let is_free = is_named || self.names.stated(group.prefix).is_none();
            is_free
                .then(|| self.compare(ty, record, group, is_named && !group.prefix.is_empty()))?
        });
        found.max_by_key(|found| (found.certain, found.agreeing()))
    }

    fn add_candidates(&self, record: &Record, candidates: &mut BTreeSet<usize>) {
        for member in &record.members {
            candidates.extend(
                self.by_member
                    .get(&*key(&member.name))
                    .into_iter()
                    .flatten(),
            );
            if let Some(inner) = self.types.record(member.ty) {
                self.add_candidates(inner, candidates);
            }
        }
    }

    fn compare(
        &self,
        ty: TypeId,
        record: &Record,
        group: &'a Group<'a>,
        is_named: bool,
    ) -> Option<Match<'a>> {
        let group = origins::with_header(self.types, record, group)
            .map_or(Cow::Borrowed(group), Cow::Owned);
        let pairer = Pairer {
            types: self.types,
            group: &group,
            is_named,
        };
        let members = pairer.pair(ty, record, (0..group.fields.len()).collect());
        let (evidence, agreeing) = (members.evidence, members.evidence.agreeing());
        let certain = evidence.whole_names > 0 || is_named;
        let mostly = agreeing >= 2
            && !record.is_union
            && (2 * agreeing > evidence.members || 2 * evidence.named > group.fields.len());
        let any = agreeing > 0 || members.fields.iter().any(Option::is_some);
        let is_own = is_named || agreeing > evidence.borrowed;
        (any && is_own && (certain || mostly)).then_some(Match {
            group,
            members,
            certain,
            is_part: false,
            is_named,
        })
    }
}

/// `rec`, `rec_t`, `rec_s` and `recdef` all name the record with the prefix `REC`.
fn record_keys(name: &str) -> impl Iterator<Item = String> {
    ["", "_t", "_s", "def", "_def"]
        .into_iter()
        .filter_map(|suffix| Some(key(name.to_ascii_lowercase().strip_suffix(suffix)?)))
}
