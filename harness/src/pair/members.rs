//! Decides which group of offset equates describes which struct, and which equate which member.

use rustc_hash::{FxHashMap, FxHashSet};

use super::leaves::{Part, parts};
use super::offsets::Group;
use super::{Guide, key};
use crate::inspect::{Member, Record, TypeId, Types};

/// A struct and the equates that describe it.
pub struct Match<'a> {
    pub group: &'a Group<'a>,
    /// For each of the struct's parts: an index into the group's fields, and whether the names agree.
    pub fields: Vec<Option<(usize, bool)>>,
    /// The struct has the group's name, or its members have the equates' whole names.
    pub certain: bool,
    agreeing: usize,
}

pub fn matches<'a>(
    types: &Types,
    groups: &'a [Group<'a>],
    guide: &Guide,
) -> FxHashMap<TypeId, Match<'a>> {
    let mut by_key: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, group) in groups.iter().enumerate() {
        for key in group
            .fields
            .iter()
            .chain(&group.others)
            .flat_map(|symbol| &symbol.keys)
        {
            by_key.entry(key).or_default().push(index);
        }
    }
    let prefixes: FxHashMap<_, _> = groups
        .iter()
        .enumerate()
        .map(|(index, group)| (guide.names.key(group.prefix), index))
        .collect();
    let mut matches = FxHashMap::default();
    for (ty, record) in types
        .records()
        .filter(|(_, record)| record.place.is_some() && !record.is_union)
    {
        let named: Vec<_> = record
            .names
            .iter()
            .flat_map(|name| record_keys(name))
            .filter_map(|key| prefixes.get(&key).copied())
            .collect();
        let keys = record
            .members
            .iter()
            .flat_map(|member| member_keys(types, member));
        let mut candidates: Vec<_> = keys
            .filter_map(|key| by_key.get(key.as_str()))
            .flatten()
            .chain(&named)
            .copied()
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        // A prefix with a stated partner describes that struct alone.
        candidates.retain(|index| {
            named.contains(index) || guide.names.stated(groups[*index].prefix).is_none()
        });
        let parts = parts(types, ty, record);
        let found = candidates.into_iter().filter_map(|index| {
            let is_named = named.contains(&index) && !groups[index].prefix.is_empty();
            compare(types, record, &parts, &groups[index], is_named)
        });
        matches.extend(
            found
                .max_by_key(|found| (found.certain, found.agreeing))
                .map(|best| (ty, best)),
        );
    }
    // Short names like `flags` are common, so they count only for the struct that has most of them.
    let mut best = FxHashMap::default();
    for found in matches.values() {
        let score = best.entry(found.group.prefix).or_insert(0);
        *score = found.agreeing.max(*score);
    }
    matches.retain(|_, found| {
        found.certain || found.group.prefix.is_empty() || found.agreeing == best[found.group.prefix]
    });
    matches
}

/// `rec`, `rec_t`, `rec_s` and `recdef` all name the record with the prefix `REC`.
fn record_keys(name: &str) -> impl Iterator<Item = String> {
    ["", "_t", "_s", "def", "_def"]
        .into_iter()
        .filter_map(|suffix| Some(key(name.to_ascii_lowercase().strip_suffix(suffix)?)))
}

/// An anonymous struct or union goes by the names of the members at its start.
fn member_keys(types: &Types, member: &Member) -> Vec<String> {
    match types.record(member.ty) {
        Some(inner) if member.name.is_empty() => {
            let first = inner
                .members
                .iter()
                .filter(|each| each.offset == 0 && each.bits.is_none());
            first.flat_map(|each| member_keys(types, each)).collect()
        }
        _ => vec![key(&member.name)],
    }
}

fn compare<'a>(
    types: &Types,
    record: &Record,
    parts: &[Part],
    group: &'a Group<'a>,
    is_named: bool,
) -> Option<Match<'a>> {
    let mut taken = FxHashSet::default();
    let mut whole_names = 0;
    let mut fields = vec![None; parts.len()];
    for (part, field) in parts
        .iter()
        .zip(&mut fields)
        .filter(|(part, _)| !part.is_bits)
    {
        let keys = member_keys(types, &record.members[part.members.start]);
        let free = group
            .fields
            .iter()
            .enumerate()
            .filter(|(index, _)| !taken.contains(index));
        let ranked = free.filter_map(|(index, symbol)| {
            Some((
                symbol.keys.iter().position(|key| keys.contains(key))?,
                index,
            ))
        });
        if let Some((rank, index)) = ranked.min() {
            whole_names += usize::from(rank == 0 && group.fields[index].is_distinctive);
            taken.insert(index);
            *field = Some((index, true));
        }
    }
    let bit_fields = record.members.iter().filter(|member| member.bits.is_some());
    let is_described = |member: &&Member| {
        group
            .others
            .iter()
            .any(|symbol| symbol.code != "S" && symbol.keys.contains(&key(&member.name)))
    };
    let agreeing = taken.len() + bit_fields.filter(is_described).count();
    let certain = whole_names > 0 || is_named;
    let mostly = agreeing >= 2
        && (2 * agreeing > record.members.len() || 2 * taken.len() > group.fields.len());
    pair_by_position(&mut fields, parts, group);
    let any = agreeing > 0 || fields.iter().any(Option::is_some);
    (any && (certain || mostly)).then_some(Match {
        group,
        fields,
        certain,
        agreeing,
    })
}

/// Pairs the parts between two named ones with the equates between theirs, in order if there are as
/// many, and otherwise where their offsets agree.
fn pair_by_position(fields: &mut [Option<(usize, bool)>], parts: &[Part], group: &Group) {
    let named: Vec<_> = fields
        .iter()
        .enumerate()
        .filter_map(|(part, field)| Some((part, field.as_ref()?.0)))
        .collect();
    if !named.is_sorted_by_key(|&(_, field)| field) {
        return;
    }
    let (mut part, mut field) = (0, 0);
    for (next_part, next_field) in named
        .into_iter()
        .chain([(fields.len(), group.fields.len())])
    {
        for (index, in_order) in (part..next_part).zip(field..) {
            let at_its_offset = || {
                (field..next_field)
                    .find(|&other| group.fields[other].offset() == parts[index].offset)
            };
            let partner = if next_part - part == next_field - field {
                Some(in_order)
            } else {
                at_its_offset()
            };
            fields[index] = partner.map(|partner| (partner, false));
        }
        (part, field) = (next_part + 1, next_field + 1);
    }
}
