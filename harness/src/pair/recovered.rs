//! Sets the structs that the translator recovered from offset equates beside what it meant by them.

use rustc_hash::FxHashMap;
use vaxeq_translate::name_map::RecordName;

use super::leaves::flatten;
use super::{Basis, Pairing, Row, Run, Shape};
use crate::inspect::Types;

/// `None` if the C has no struct with the record's tag.
pub fn shape(types: &Types, pairing: &Pairing, name: &RecordName) -> Option<Shape> {
    let (ty, record) = types
        .records()
        .find(|(_, record)| record.names.contains(&name.tag))?;
    let meant: FxHashMap<_, _> = name
        .members
        .iter()
        .map(|member| (format!("{}.{}", name.tag, member.c_path), member))
        .collect();
    // A member with no symbol keeps its distance from the one before.
    let mut drift = 0u32;
    let leaves = flatten(types, pairing, ty, types[ty].size, &name.tag, &record.place);
    let rows = leaves.into_iter().map(|leaf| {
        let member = meant.get(&leaf.path).filter(|_| leaf.ty.is_some());
        drift = member.map_or(drift, |member| leaf.c.offset.wrapping_sub(member.offset));
        let offset = leaf.c.offset.wrapping_sub(drift);
        let symbol = member.and_then(|member| member.symbol.clone());
        Row {
            by_name: symbol.is_some(),
            vax_name: symbol.unwrap_or_else(|| format!("{}+{offset}", name.tag.to_uppercase())),
            directive: "",
            vax: match member {
                Some(member) if member.size != leaf.c.bytes() => Run {
                    offset,
                    size: member.size,
                    count: 1,
                },
                _ => Run { offset, ..leaf.c },
            },
            c_name: leaf.path,
            c: leaf.c,
            c_type: leaf.ty,
            vax_place: None,
            c_place: leaf.place,
        }
    });
    let rows: Vec<_> = rows.collect();
    let last = rows.last()?;
    Some(Shape {
        vax_name: name.tag.to_uppercase(),
        c_name: types[ty].name.clone(),
        basis: Basis::Offsets { exposed: true },
        vax_size: last.vax.end() + types[ty].size.saturating_sub(last.c.end()),
        c_size: types[ty].size,
        size_is_stated: false,
        has_members: true,
        rows,
        left_out: Vec::new(),
        slack: Vec::new(),
        vax_place: None,
        c_place: record.place.clone(),
    })
}
