//! Flattens a C value into its runs of scalars.

use std::ops::Range;

use super::{Pairing, Run};
use crate::inspect::{Member, Place, Record, TypeId, TypeKind, Types};

/// A longer array of structs is taken as bytes, if there is nothing to convert in it.
const ELEMENTS_NAMED: u32 = 64;

/// A scalar, an array of scalars, or bytes.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub path: String,
    /// The paths that start at this leaf and could be a label's partner: its own, and its structs'.
    pub names: Vec<String>,
    /// Of one element; `None` for bit fields and other plain bytes.
    pub ty: Option<TypeId>,
    pub is_array: bool,
    /// It is a member of an element of an array.
    pub in_array: bool,
    /// From the start of the value.
    pub c: Run,
    /// Where the VAX layouts of its records would put it.
    pub planned: Run,
    /// How many bytes after it no member has, in the C or as planned.
    pub padding: u32,
    pub in_union: bool,
    pub place: Option<Place>,
}

/// A member of a record, or adjacent bit fields taken together.
pub struct Part {
    pub members: Range<usize>,
    pub offset: u32,
    pub size: u32,
    pub is_bits: bool,
}

impl Part {
    /// Its member, or the first of its bit fields.
    pub fn member<'a>(&self, record: &'a Record) -> &'a Member {
        &record.members[self.members.start]
    }
}

pub fn parts(types: &Types, ty: TypeId, record: &Record) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut first = 0;
    for group in record
        .members
        .chunk_by(|a, b| !record.is_union && a.bits.is_some() && b.bits.is_some())
    {
        let members = first..first + group.len();
        first = members.end;
        let (offset, last) = (group[0].offset, &group[group.len() - 1]);
        let mut end = types.end_of(last);
        if last.bits.is_some() {
            // Bit fields own the rest of their last storage unit, unless something else lies there.
            let next = record
                .members
                .get(first)
                .filter(|_| !record.is_union)
                .map_or(types[ty].size, |next| next.offset);
            end = (offset + (end - offset).next_multiple_of(types[last.ty].size.max(1)))
                .min(next)
                .max(end);
        }
        parts.push(Part {
            members,
            offset,
            size: end - offset,
            is_bits: last.bits.is_some(),
        });
    }
    parts
}

/// The leaves of a value that has `size` bytes, which is more than its type's if that is open-ended.
pub fn flatten(
    types: &Types,
    pairing: &Pairing,
    ty: TypeId,
    size: u32,
    path: &str,
    place: &Option<Place>,
) -> Vec<Leaf> {
    let open_end = (size > types[ty].size).then_some(size);
    let mut flattener = Flattener {
        types,
        pairing,
        open_end,
        leaves: Vec::new(),
        names: Vec::new(),
    };
    let at = At {
        path: path.to_owned(),
        c: 0,
        planned: 0,
        in_array: false,
        in_union: false,
        place,
    };
    let vax_size = pairing.vax_size(types, ty);
    flattener.value(ty, vax_size, at);
    let (mut c_next, mut planned_next) = (size, vax_size);
    for leaf in flattener.leaves.iter_mut().rev() {
        let planned = planned_next.saturating_sub(leaf.planned.end());
        leaf.padding = c_next.saturating_sub(leaf.c.end()).max(planned);
        (c_next, planned_next) = (leaf.c.offset, leaf.planned.offset);
    }
    flattener.leaves
}

struct Flattener<'a> {
    types: &'a Types,
    pairing: &'a Pairing,
    /// Where the value ends, if a last array of no stated length takes it past its type's size.
    open_end: Option<u32>,
    leaves: Vec<Leaf>,
    /// Names that wait for the next leaf.
    names: Vec<String>,
}

#[derive(Clone)]
struct At<'a> {
    path: String,
    c: u32,
    planned: u32,
    /// There a member's name stands for many places.
    in_array: bool,
    in_union: bool,
    place: &'a Option<Place>,
}

impl<'a> Flattener<'a> {
    fn value(&mut self, ty: TypeId, vax_size: u32, at: At<'a>) {
        match &self.types[ty].kind {
            TypeKind::Record(record) => self.record(ty, record, &at),
            TypeKind::Array { element, count } => {
                let stride = self.types[*element].size.max(1);
                let count = match self.open_end {
                    Some(end) if *count == 0 => end.saturating_sub(at.c) / stride,
                    _ => *count,
                };
                self.array(*element, count, at);
            }
            TypeKind::Opaque => self.leaf(None, 1, 1, self.types[ty].size, at),
            _ => self.leaf(Some(ty), self.types[ty].size, vax_size, 1, at),
        }
    }

    fn array(&mut self, element: TypeId, count: u32, at: At<'a>) {
        let (c_size, vax_size) = (
            self.types[element].size,
            self.pairing.vax_size(self.types, element),
        );
        match self.types[element].kind {
            _ if c_size == 0 => {}
            TypeKind::Array {
                element,
                count: inner,
            } => self.array(element, count * inner, at),
            TypeKind::Record(_) if count <= ELEMENTS_NAMED || !self.is_plain(element) => {
                for index in 0..count {
                    let at = At {
                        path: format!("{}[{index}]", at.path),
                        c: at.c + index * c_size,
                        planned: at.planned + index * vax_size,
                        in_array: true,
                        ..at
                    };
                    self.value(element, vax_size, at);
                }
            }
            TypeKind::Record(_) | TypeKind::Opaque => self.leaf(None, 1, 1, count * c_size, at),
            _ => {
                self.leaf(Some(element), c_size, vax_size, count, at);
                if let Some(leaf) = self.leaves.last_mut() {
                    leaf.is_array |= count > 0;
                }
            }
        }
    }

    fn record(&mut self, ty: TypeId, record: &'a Record, at: &At<'a>) {
        let mut parts = parts(self.types, ty, record);
        if record.is_union {
            // The first of the largest members stands for all.
            let largest = parts.iter().map(|part| part.size).max();
            parts.retain(|part| Some(part.size) == largest);
            parts.truncate(1);
        }
        for part in parts {
            let member = part.member(record);
            let planned = self.pairing.records[&ty].members[part.members.start];
            let sharers = match record.is_union {
                true => &record.members[..],
                false => std::slice::from_ref(member),
            };
            let named = sharers
                .iter()
                .filter(|each| !at.in_array && !each.name.is_empty());
            self.names
                .extend(named.map(|each| each.path_from(&at.path)));
            let at = At {
                path: member.path_from(&at.path),
                c: at.c + part.offset,
                planned: at.planned + planned.offset,
                in_array: at.in_array,
                in_union: at.in_union || record.is_union,
                place: &member.place,
            };
            if part.is_bits {
                self.leaf(None, 1, 1, part.size, at);
            } else {
                self.value(member.ty, planned.size, at);
            }
        }
    }

    /// Whether every byte of a type is an integer's, and lies at the same offset on the VAX.
    fn is_plain(&self, ty: TypeId) -> bool {
        match &self.types[ty].kind {
            TypeKind::Array { element, .. } => self.is_plain(*element),
            TypeKind::Record(record) => {
                let layout = &self.pairing.records[&ty];
                let filled: u32 = parts(self.types, ty, record)
                    .iter()
                    .map(|part| part.size)
                    .sum();
                let mut members = record.members.iter().zip(&layout.members);
                filled >= self.types[ty].size
                    && layout.size == self.types[ty].size
                    && members.all(|(member, vax)| {
                        member.offset == vax.offset && self.is_plain(member.ty)
                    })
            }
            TypeKind::Float => false,
            _ => !self.types.holds_address(ty),
        }
    }

    fn leaf(&mut self, ty: Option<TypeId>, c_size: u32, vax_size: u32, count: u32, at: At) {
        if c_size == 0 || count == 0 {
            return;
        }
        self.leaves.push(Leaf {
            path: at.path,
            names: std::mem::take(&mut self.names),
            ty,
            is_array: ty.is_none(),
            in_array: at.in_array,
            c: Run {
                offset: at.c,
                size: c_size,
                count,
            },
            planned: Run {
                offset: at.planned,
                size: vax_size,
                count,
            },
            padding: 0,
            in_union: at.in_union,
            place: at.place.clone(),
        });
    }
}
