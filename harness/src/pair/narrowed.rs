//! The C's own layout of a struct or union, as it would be with 4-byte pointers.

use super::leaves::Part;
use super::{Extent, Pairing, RecordLayout};
use crate::inspect::{Record, TypeId, TypeKind, Types};

/// Where each part would lie, and the size of the whole. `pairing` has the layouts of its members.
pub fn narrowed(
    types: &Types,
    pairing: &Pairing,
    ty: TypeId,
    record: &Record,
    parts: &[Part],
) -> (Vec<Extent>, u32) {
    let vax_size = |part: &Part| match part.is_bits {
        true => part.size,
        false => pairing.vax_size(types, part.member(record).ty),
    };
    if parts.iter().all(|part| vax_size(part) == part.size) {
        let extents = parts
            .iter()
            .map(|&Part { offset, size, .. }| Extent { offset, size });
        return (extents.collect(), types[ty].size);
    }
    let packing = alignment(types, ty).min(4);
    let (mut extents, mut end) = (Vec::new(), 0u32);
    for part in parts {
        let offset = match part.is_bits {
            _ if record.is_union => 0,
            true => end,
            false => end.next_multiple_of(alignment(types, part.member(record).ty).min(packing)),
        };
        let size = vax_size(part);
        extents.push(Extent { offset, size });
        end = end.max(offset + size);
    }
    (extents, end.next_multiple_of(packing))
}

/// The layout of each member, from the `extents` of the parts.
pub fn record_layout(
    types: &Types,
    record: &Record,
    parts: &[Part],
    extents: &[Extent],
    size: u32,
) -> RecordLayout {
    let members = parts.iter().zip(extents).flat_map(|(part, &extent)| {
        let members = record.members[part.members.clone()].iter();
        members.map(move |member| match member.bits {
            Some(_) => Extent {
                offset: extent.offset + member.offset - part.offset,
                size: types.end_of(member) - member.offset,
            },
            None => extent,
        })
    });
    RecordLayout {
        size,
        members: members.collect(),
    }
}

/// The alignment that a type shows. DWARF does not say that a struct is packed, but its offsets do.
fn alignment(types: &Types, ty: TypeId) -> u32 {
    let size = types[ty].size;
    match &types[ty].kind {
        TypeKind::Array { element, .. } => alignment(types, *element),
        TypeKind::Record(record) => {
            let members: Vec<_> = record
                .members
                .iter()
                .filter(|member| member.bits.is_none())
                .map(|member| (member.offset, alignment(types, member.ty)))
                .collect();
            let natural = members
                .iter()
                .map(|&(_, boundary)| boundary)
                .max()
                .unwrap_or(1);
            let holds = |&packing: &u32| {
                size.is_multiple_of(packing)
                    && members
                        .iter()
                        .all(|&(offset, boundary)| offset % boundary.min(packing) == 0)
            };
            [8, 4, 2]
                .into_iter()
                .filter(|&packing| packing <= natural)
                .find(holds)
                .unwrap_or(1)
        }
        _ => 1 << size.trailing_zeros().min(3),
    }
}
