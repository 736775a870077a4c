//! Which static bytes of the original stand for which of the C.

use std::ops::Range;

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::DataType;

use super::{External, Kind, Scalar, ShapeId, Shapes};
use crate::behaviour::trial::{Pointer, Region};
use crate::pair::{Element, Field, FloatFormat, Partner};
use crate::subject::Subject;

pub struct Statics {
    /// In order of their VAX place.
    pub mappings: Vec<Mapping>,
}

/// An array of one shape that lies in one piece on both sides.
pub struct Mapping {
    pub start: Pointer,
    pub length: i32,
    pub shape: ShapeId,
    pub holder: Holder,
    pub c_offset: i32,
    /// The VAX offsets of all that its C object stands for.
    pub object: Range<i32>,
    pub writable: bool,
    /// Other modules can name it.
    pub global: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    /// An object of the C.
    Object(usize),
    /// External data, which the glue defines.
    External(usize),
}

impl Statics {
    pub(super) fn new(subject: &Subject, externals: &[External], shapes: &mut Shapes) -> Self {
        let mut mappings: Vec<Mapping> = Vec::new();
        for field in &subject.pairing.fields {
            let next = Mapping::of_field(subject, field, shapes);
            match mappings.last_mut() {
                Some(last) if last.continues_into(&next) => last.length += next.length,
                _ => mappings.extend((next.length > 0).then_some(next)),
            }
        }
        let mut extents: FxHashMap<Holder, Range<i32>> = FxHashMap::default();
        for mapping in &mappings {
            let extent = extents.entry(mapping.holder).or_insert(mapping.start.1..0);
            *extent =
                extent.start.min(mapping.start.1)..extent.end.max(mapping.start.1 + mapping.length);
        }
        mappings
            .iter_mut()
            .for_each(|mapping| mapping.object = extents[&mapping.holder].clone());
        mappings.extend(
            externals
                .iter()
                .enumerate()
                .filter_map(|(index, external)| Mapping::of_external(subject, index, external)),
        );
        mappings.sort_by_key(|mapping| mapping.start);
        Self { mappings }
    }

    /// How many mappings start at or before a place.
    pub fn up_to(&self, pointer: Pointer) -> usize {
        self.mappings
            .partition_point(|mapping| mapping.start <= pointer)
    }

    pub fn containing(&self, pointer: Pointer) -> Option<usize> {
        let index = self.up_to(pointer).checked_sub(1)?;
        (pointer < self.mappings[index].end()).then_some(index)
    }

    /// Whether these bytes lie in one mapping, and both sides can write them.
    pub fn is_writable(&self, start: Pointer, length: u32) -> bool {
        let mapping = self.containing(start).map(|index| &self.mappings[index]);
        mapping
            .is_some_and(|mapping| mapping.writable && start.plus(length as i32) <= mapping.end())
    }

    /// Each mapping that has some of these bytes, with their offsets in it.
    pub fn overlapping(
        &self,
        start: Pointer,
        length: u32,
    ) -> impl Iterator<Item = (usize, Range<i32>)> {
        let end = start.plus(length as i32);
        let first = self.containing(start).unwrap_or_else(|| self.up_to(start));
        let found = self
            .mappings
            .iter()
            .enumerate()
            .skip(first)
            .take_while(move |(_, mapping)| mapping.start < end);
        found.map(move |(index, mapping)| {
            (
                index,
                (start.1 - mapping.start.1).max(0)..(end.1 - mapping.start.1).min(mapping.length),
            )
        })
    }
}

impl Mapping {
    fn of_field(subject: &Subject, field: &Field, shapes: &mut Shapes) -> Self {
        let kind = match field.element {
            Element::Integer { signed } => Kind::Integer { signed },
            Element::Address => Kind::Integer { signed: false },
            Element::Pointer { ty } => shapes.scalar(ty, 4).kind,
            Element::Float(FloatFormat::F) => Kind::Float(DataType::F),
            Element::Float(FloatFormat::D) => Kind::Float(DataType::D),
            Element::Float(FloatFormat::G) => Kind::Float(DataType::G),
            Element::Float(FloatFormat::H) => Kind::Bytes,
        };
        let kind = if field.vax_size.max(field.c_size) > 8 {
            Kind::Bytes
        } else {
            kind
        };
        let object = &subject.program.objects[field.object];
        Self {
            start: Pointer::to(field.at),
            length: (field.count * field.vax_size) as i32,
            shape: shapes.of_scalar(Scalar {
                kind,
                vax_size: field.vax_size,
                c_size: field.c_size,
            }),
            holder: Holder::Object(field.object),
            c_offset: field.c_offset as i32,
            object: 0..0,
            writable: !object.read_only
                && subject.assembly.module.psects[field.at.psect].is_writable(),
            global: object.global,
        }
    }

    fn of_external(subject: &Subject, index: usize, external: &External) -> Option<Self> {
        let (length, shape) = external.data?;
        let (holder, writable) = match external.defined {
            Some(Partner::Object(object)) => (
                Holder::Object(object),
                !subject.program.objects[object].read_only,
            ),
            _ => (Holder::External(index), true),
        };
        let (start, length) = (Pointer(Region::External(index as u16), 0), length as i32);
        Some(Self {
            start,
            length,
            shape,
            holder,
            c_offset: 0,
            object: 0..length,
            writable,
            global: true,
        })
    }

    pub fn end(&self) -> Pointer {
        self.start.plus(self.length)
    }

    fn continues_into(&self, next: &Self) -> bool {
        [self.shape, next.shape] == [ShapeId::default(); 2]
            && self.holder == next.holder
            && self.end() == next.start
            && self.c_offset + self.length == next.c_offset
    }
}
