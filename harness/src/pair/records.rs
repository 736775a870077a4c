//! Works out how the VAX lays out each struct and union of the C.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bit_fields::Placed;
use super::leaves::{Part, parts};
use super::members::{Match, matches};
use super::offsets::{Symbol, groups};
use super::{Basis, Extent, Guide, Paired, Partner, RecordLayout, Row, Run, Shape};
use crate::inspect::{Program, Record, TypeId, TypeKind, Types};
use crate::outline::Outline;

/// Fills `paired.pairing.records`, and adds a shape for each struct that offset equates describe.
pub fn lay_out(outline: &Outline, program: &Program, guide: &Guide, paired: &mut Paired) {
    // The translator says which struct is which record, so nothing is inferred for its C.
    let groups = if guide.translated.is_some() {
        Vec::new()
    } else {
        groups(outline, &guide.names)
    };
    let mut planner = Planner {
        outline,
        types: &program.types,
        matches: matches(&program.types, &groups, guide),
        exposed: exposed(program, paired),
        paired,
    };
    for (ty, _) in program.types.records() {
        planner.lay_out(ty);
    }
}

/// The types that can pass between the C and what is outside it.
fn exposed(program: &Program, paired: &Paired) -> FxHashSet<TypeId> {
    let signatures = paired
        .pairing
        .routines
        .iter()
        .filter_map(|routine| Some(&program.functions[routine.function?].signature));
    let mut pending: Vec<_> = signatures.flat_map(|signature| signature.types()).collect();
    pending.extend(
        paired
            .objects
            .iter()
            .map(|&object| program.objects[object].ty),
    );
    pending.extend(paired.pairing.registers.iter().map(|register| register.ty));
    pending.extend(paired.pairing.externals.iter().filter_map(
        |external| match external.partner? {
            Partner::Extern(index) => program.externs[index].ty,
            _ => None,
        },
    ));
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        match &program.types[ty].kind {
            _ if !seen.insert(ty) => {}
            TypeKind::Pointer { target: inner, .. } | TypeKind::Array { element: inner, .. } => {
                pending.push(*inner)
            }
            TypeKind::Record(record) => {
                pending.extend(record.members.iter().map(|member| member.ty))
            }
            TypeKind::Function(signature) => pending.extend(signature.types()),
            _ => {}
        }
    }
    seen
}

struct Planner<'a> {
    outline: &'a Outline<'a>,
    types: &'a Types,
    matches: FxHashMap<TypeId, Match<'a>>,
    exposed: FxHashSet<TypeId>,
    paired: &'a mut Paired,
}

impl Planner<'_> {
    fn lay_out(&mut self, ty: TypeId) {
        let types = self.types;
        let record = match &types[ty].kind {
            TypeKind::Array { element, .. } => return self.lay_out(*element),
            TypeKind::Record(record) if !self.paired.pairing.records.contains_key(&ty) => record,
            _ => return,
        };
        for member in &record.members {
            self.lay_out(member.ty);
        }
        let parts = parts(types, ty, record);
        let (mut extents, mut size) = self.narrowed(ty, record, &parts);
        if let Some(found) = self.matches.remove(&ty) {
            size = self.by_equates(record, &parts, &found, &mut extents);
            let exposed = found.certain || self.exposed.contains(&ty);
            let placed = Placed {
                outline: self.outline,
                types,
                ty,
                group: found.group,
                exposed,
            };
            for (part, extent) in parts.iter().zip(&extents) {
                self.paired
                    .bit_fields
                    .extend(placed.bit_fields(record, part, extent.offset));
            }
            if found.fields.iter().any(Option::is_some) {
                let shape = self.shape(ty, record, &parts, &found, &extents, size);
                self.paired.shapes.push(shape);
            } else {
                size = types[ty].size;
            }
        }
        let members = parts.iter().zip(extents).flat_map(|(part, extent)| {
            record.members[part.members.clone()]
                .iter()
                .map(move |member| match member.bits {
                    Some(_) => Extent {
                        offset: extent.offset + member.offset - part.offset,
                        size: types.end_of(member) - member.offset,
                    },
                    None => extent,
                })
        });
        self.paired.pairing.records.insert(
            ty,
            RecordLayout {
                size,
                members: members.collect(),
            },
        );
    }

    /// The C's own layout of the parts, as it would be with 4-byte pointers, and its size.
    fn narrowed(&self, ty: TypeId, record: &Record, parts: &[Part]) -> (Vec<Extent>, u32) {
        let member_type = |part: &Part| record.members[part.members.start].ty;
        let vax_size = |part: &Part| {
            if part.is_bits {
                part.size
            } else {
                self.paired.pairing.vax_size(self.types, member_type(part))
            }
        };
        if parts.iter().all(|part| vax_size(part) == part.size) {
            return (
                parts
                    .iter()
                    .map(|part| Extent {
                        offset: part.offset,
                        size: part.size,
                    })
                    .collect(),
                self.types[ty].size,
            );
        }
        let packing = alignment(self.types, ty).min(4);
        let (mut extents, mut end) = (Vec::new(), 0u32);
        for part in parts {
            let boundary = if part.is_bits {
                1
            } else {
                alignment(self.types, member_type(part)).min(packing)
            };
            let offset = if record.is_union {
                0
            } else {
                end.next_multiple_of(boundary)
            };
            extents.push(Extent {
                offset,
                size: vax_size(part),
            });
            end = end.max(offset + vax_size(part));
        }
        (extents, end.next_multiple_of(packing))
    }

    /// Moves the parts to where the equates put them, and gives the record's size.
    fn by_equates(
        &self,
        record: &Record,
        parts: &[Part],
        found: &Match,
        extents: &mut [Extent],
    ) -> u32 {
        let symbol =
            |index: usize| found.fields[index].map(|(field, _)| &found.group.fields[field]);
        let length = found
            .group
            .length()
            .map(|equate| equate.value.cast_unsigned());
        let mut starts: Vec<_> = (0..parts.len())
            .filter_map(symbol)
            .map(Symbol::offset)
            .chain(length)
            .collect();
        starts.sort_unstable();
        let next_start = |offset| {
            starts
                .get(starts.partition_point(|&start| start <= offset))
                .copied()
                .unwrap_or(u32::MAX)
        };
        let (narrowed, mut end) = (extents.to_vec(), 0);
        for (index, part) in parts.iter().enumerate() {
            let kind = &self.types[record.members[part.members.start].ty].kind;
            let own = narrowed[index];
            extents[index] = if let Some(symbol) = symbol(index) {
                let is_scalar =
                    !part.is_bits && !matches!(kind, TypeKind::Array { .. } | TypeKind::Record(_));
                let width = symbol
                    .width(matches!(kind, TypeKind::Float))
                    .filter(|_| is_scalar);
                let stated = found
                    .group
                    .other("S", symbol.field)
                    .filter(|_| symbol.code == "T" && own.size > 0);
                let size = stated.map(Symbol::offset).or(width).unwrap_or(own.size);
                Extent {
                    offset: symbol.offset(),
                    size: size.min(next_start(symbol.offset()) - symbol.offset()),
                }
            } else {
                // It keeps its padding only where that leaves it room.
                let padding = index.checked_sub(1).map_or(0, |before| {
                    own.offset - narrowed[before].offset - narrowed[before].size
                });
                let room = (index..parts.len())
                    .find_map(symbol)
                    .map(Symbol::offset)
                    .or(length)
                    .unwrap_or(u32::MAX)
                    .saturating_sub(end);
                Extent {
                    offset: if padding + own.size <= room {
                        end + padding
                    } else {
                        end
                    },
                    size: own.size.min(room),
                }
            };
            end = extents[index].offset + extents[index].size;
        }
        let used = extents
            .iter()
            .map(|extent| extent.offset + extent.size)
            .max()
            .unwrap_or(0);
        length.unwrap_or(used).max(used)
    }

    fn shape(
        &self,
        ty: TypeId,
        record: &Record,
        parts: &[Part],
        found: &Match,
        extents: &[Extent],
        size: u32,
    ) -> Shape {
        let c_name = &self.types[ty].name;
        let rows = parts
            .iter()
            .zip(extents)
            .zip(&found.fields)
            .map(|((part, vax), field)| {
                let member = &record.members[part.members.start];
                let symbol = field.map(|(index, _)| &found.group.fields[index]);
                let (c_type, count) = match self.types[member.ty].kind {
                    _ if part.is_bits => (None, part.size),
                    TypeKind::Array { element, count } => (Some(element), count),
                    _ => (Some(member.ty), 1),
                };
                let element = c_type
                    .map_or(1, |ty| self.paired.pairing.vax_size(self.types, ty))
                    .max(1);
                let in_elements = count != 1 && vax.size % element == 0;
                Row {
                    vax_name: symbol.map_or_else(
                        || format!("{}+{}", found.group.prefix, vax.offset),
                        |symbol| symbol.equate.name.clone(),
                    ),
                    by_name: symbol.is_some(),
                    directive: "",
                    vax: match in_elements || vax.size == 0 {
                        true => Run {
                            offset: vax.offset,
                            size: element,
                            count: vax.size / element,
                        },
                        false => Run {
                            offset: vax.offset,
                            size: vax.size,
                            count: 1,
                        },
                    },
                    c_name: format!("{}.{}", c_name.trim_start_matches("struct "), member.name),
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
            });
        let rows: Vec<_> = rows.collect();
        let length = found.group.length();
        Shape {
            vax_name: if found.group.prefix.is_empty() {
                "the record"
            } else {
                found.group.prefix
            }
            .to_owned(),
            c_name: c_name.clone(),
            basis: Basis::Offsets {
                exposed: found.certain || self.exposed.contains(&ty),
            },
            vax_size: size,
            c_size: self.types[ty].size,
            size_is_stated: length.is_some(),
            has_members: true,
            vax_place: self
                .outline
                .place_of(length.and_then(|equate| equate.statement))
                .or_else(|| rows.iter().find_map(|row| row.vax_place.clone())),
            c_place: record.place.clone(),
            rows,
        }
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
