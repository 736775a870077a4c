//! Works out the shape of each C type that a routine's inputs and outputs have.

use std::ops::Index;

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::DataType;

use super::shape::{Kind, Part, Scalar, Shape, ShapeId};
use crate::behaviour::code::{Code, Step};
use crate::inspect::{Record, TypeId, TypeKind, Types};
use crate::subject::Subject;

/// Member names that mark the second of two pointers to a struct's own type as a backward link.
const BACKWARD: [&str; 4] = ["prev", "blink", "back", "pred"];

pub struct Shapes<'a> {
    subject: &'a Subject,
    all: Vec<Shape>,
    by_type: FxHashMap<TypeId, ShapeId>,
    /// The function types that have been met behind pointers.
    pub(super) callbacks: Vec<TypeId>,
    /// VMS's own structures, as C would declare them, for pointers whose type does not say.
    pub descriptor: ShapeId,
    pub item: ShapeId,
    /// The VAX format that a C `double` stands for.
    double: DataType,
    /// The module has INSQUE or REMQUE.
    has_queues: bool,
}

impl Index<ShapeId> for Shapes<'_> {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id.0]
    }
}

impl<'a> Shapes<'a> {
    pub fn new(subject: &'a Subject, code: &Code) -> Self {
        let used = [DataType::D, DataType::G, DataType::F]
            .into_iter()
            .find(|&format| code.uses(format));
        let width = subject.compiler.pointer_size as i32;
        let with_pointers = |count: i32| {
            let scalar = Scalar {
                kind: Kind::Pointer {
                    to: ShapeId::default(),
                    to_const: false,
                },
                vax_size: 4,
                c_size: width as u32,
            };
            let pointers = (1..=count).map(|index| Part {
                vax: 4 * index,
                c: width * index,
                scalar,
            });
            let parts = [Part {
                vax: 0,
                c: 0,
                scalar: Scalar::bytes(4),
            }]
            .into_iter()
            .chain(pointers)
            .collect();
            Shape {
                c_size: width * (count + 1),
                parts,
                ..Shape::plain(None, 4 * (count + 1))
            }
        };
        let (all, double) = (
            vec![Shape::plain(None, 1), with_pointers(1), with_pointers(2)],
            used.unwrap_or(DataType::D),
        );
        Self {
            subject,
            all,
            by_type: FxHashMap::default(),
            callbacks: Vec::new(),
            descriptor: ShapeId(1),
            item: ShapeId(2),
            double,
            has_queues: code.steps.iter().any(Step::is_queue),
        }
    }

    fn types(&self) -> &'a Types {
        &self.subject.program.types
    }

    /// How a value of a C type stands for `vax_size` bytes.
    pub fn scalar(&mut self, ty: TypeId, vax_size: u32) -> Scalar {
        let kind = match self.types()[ty].kind {
            TypeKind::Pointer { target, .. }
                if matches!(self.types()[target].kind, TypeKind::Function(_)) =>
            {
                Kind::Callback(self.callback(target))
            }
            TypeKind::Pointer { target, to_const } => Kind::Pointer {
                to: self.of(self.container(target)),
                to_const,
            },
            _ => self.number_kind(ty, vax_size),
        };
        Scalar {
            kind,
            vax_size,
            c_size: self.types()[ty].size,
        }
    }

    fn number_kind(&self, ty: TypeId, vax_size: u32) -> Kind {
        match self.types()[ty].kind {
            _ if self.types()[ty].size > 8 || vax_size > 8 => Kind::Bytes,
            TypeKind::Bool => Kind::Bool,
            TypeKind::Integer { signed } | TypeKind::Enum { signed, .. } => {
                Kind::Integer { signed }
            }
            TypeKind::Float if vax_size == 4 => Kind::Float(DataType::F),
            TypeKind::Float if self.double == DataType::G => Kind::Float(DataType::G),
            TypeKind::Float => Kind::Float(DataType::D),
            _ => Kind::Bytes,
        }
    }

    /// Whether the type takes two longwords by value. A `long` is only as wide as the host makes it.
    pub fn is_quadword(&self, ty: TypeId) -> bool {
        let ty = &self.types()[ty];
        let said_wide = ["64", "long long", "quad"]
            .iter()
            .any(|word| ty.name.contains(word));
        match ty.kind {
            TypeKind::Float => ty.size == 8 && self.double != DataType::F,
            TypeKind::Integer { .. } => ty.size == 8 && said_wide,
            _ => false,
        }
    }

    pub fn is_void(&self, shape: ShapeId) -> bool {
        self[shape].ty.is_some_and(|ty| self.types()[ty].size == 0)
    }

    fn callback(&mut self, function: TypeId) -> u16 {
        let known = self.callbacks.iter().position(|&each| each == function);
        let index = known.unwrap_or(self.callbacks.len());
        self.callbacks.extend(known.is_none().then_some(function));
        (self.subject.pairing.externals.len() + index) as u16
    }

    /// A pointer to a list's links leads to the one struct that starts with them, if there is one.
    fn container(&self, ty: TypeId) -> TypeId {
        let types = self.types();
        let points_to_itself = |record: &Record| {
            record.members.iter().any(|member| matches!(types[member.ty].kind, TypeKind::Pointer { target, .. } if target == ty))
        };
        if !types.record(ty).is_some_and(points_to_itself) {
            return ty;
        }
        let starts_with_it = |(_, record): &(TypeId, &Record)| {
            record.members.first().is_some_and(|first| first.ty == ty)
        };
        types
            .records()
            .filter(starts_with_it)
            .map(|(id, _)| id)
            .max_by_key(|&id| types[id].size)
            .unwrap_or(ty)
    }

    pub fn of(&mut self, ty: TypeId) -> ShapeId {
        if let Some(&known) = self.by_type.get(&ty) {
            return known;
        }
        let id = self.add(Shape::plain(Some(ty), 1));
        self.by_type.insert(ty, id);
        let (vax_size, c_size) = (self.vax_size(ty) as i32, self.types()[ty].size as i32);
        if vax_size == 0 || c_size == 0 {
            return id;
        }
        let mut shape = Shape {
            c_size,
            ..Shape::plain(Some(ty), vax_size)
        };
        self.flatten(ty, [0, 0], vax_size as u32, &mut shape.parts);
        shape.parts.sort_by_key(|part| part.vax);
        if vax_size == c_size
            && shape
                .parts
                .iter()
                .all(|part| part.vax == part.c && part.scalar.is_plain())
        {
            shape.parts.clear();
        } else if let Some([vax, c]) = self.open_end(ty) {
            shape.parts.retain(|part| part.vax < vax);
            (shape.vax_size, shape.c_size, shape.open_ended) = (vax, c, true);
        }
        shape.links = self.list_links(&shape, id);
        self.all[id.0] = shape;
        id
    }

    /// The shape of an array of scalars.
    pub fn of_scalar(&mut self, scalar: Scalar) -> ShapeId {
        if scalar.is_plain() {
            return ShapeId::default();
        }
        let parts = vec![Part {
            vax: 0,
            c: 0,
            scalar,
        }];
        self.add(Shape {
            c_size: scalar.c_size as i32,
            parts,
            ..Shape::plain(None, scalar.vax_size as i32)
        })
    }

    fn add(&mut self, shape: Shape) -> ShapeId {
        self.all.push(shape);
        ShapeId(self.all.len() - 1)
    }

    fn vax_size(&self, ty: TypeId) -> u32 {
        match self.types()[ty].kind {
            TypeKind::Float if self.double == DataType::F => 4,
            _ => self.subject.pairing.vax_size(self.types(), ty),
        }
    }

    fn flatten(&mut self, ty: TypeId, [vax, c]: [i32; 2], vax_size: u32, parts: &mut Vec<Part>) {
        let types = self.types();
        match &types[ty].kind {
            &TypeKind::Array { element, count } => {
                let (vax_step, c_step) = (vax_size / count.max(1), types[element].size);
                if vax_step == c_step && matches!(types[element].kind, TypeKind::Integer { .. }) {
                    return parts.push(Part {
                        vax,
                        c,
                        scalar: Scalar::bytes(vax_size),
                    });
                }
                for index in 0..count {
                    self.flatten(
                        element,
                        [vax + (index * vax_step) as i32, c + (index * c_step) as i32],
                        vax_step,
                        parts,
                    );
                }
            }
            TypeKind::Record(record) => {
                let extents = &self.subject.pairing.records[&ty].members;
                let mut members: Vec<_> = record.members.iter().zip(extents).collect();
                if record.is_union {
                    members = members
                        .into_iter()
                        .rev()
                        .max_by_key(|(member, _)| types[member.ty].size)
                        .into_iter()
                        .collect();
                }
                for (member, extent) in members {
                    let (vax, c) = (vax + extent.offset as i32, c + member.offset as i32);
                    match member.bits {
                        Some(_) => parts.push(Part {
                            vax,
                            c,
                            scalar: Scalar::bytes(types.end_of(member) - member.offset),
                        }),
                        None => self.flatten(member.ty, [vax, c], extent.size, parts),
                    }
                }
            }
            _ => {
                let scalar = self.scalar(ty, vax_size);
                let scalar = if scalar.kind == Kind::Bytes {
                    Scalar::bytes(vax_size.min(scalar.c_size))
                } else {
                    scalar
                };
                parts.extend((vax_size > 0).then_some(Part { vax, c, scalar }));
            }
        }
    }

    /// Where a last member such as `char text[]` starts, on each side.
    fn open_end(&self, ty: TypeId) -> Option<[i32; 2]> {
        let last = self.types().record(ty)?.members.last()?;
        let vax = self.subject.pairing.records[&ty].members.last()?.offset;
        let open = matches!(
            self.types()[last.ty].kind,
            TypeKind::Array { count: 0 | 1, .. }
        );
        (open && vax > 0).then_some([vax as i32, last.offset as i32])
    }

    fn list_links(&self, shape: &Shape, id: ShapeId) -> Option<[i32; 2]> {
        let is_backward = |part: &&Part| {
            let path = shape
                .ty
                .map(|ty| self.types().path_at(ty, part.c as u32).to_lowercase());
            path.is_some_and(|path| BACKWARD.iter().any(|word| path.contains(word)))
        };
        let own = shape
            .parts
            .iter()
            .filter(|part| part.scalar.pointee() == id);
        if self.has_queues && own.clone().take(2).map(|part| part.vax).eq([0, 4]) {
            return Some([0, 4]);
        }
        let (backward, forward): (Vec<&Part>, Vec<&Part>) = own.partition(is_backward);
        Some([forward.first()?.vax, backward.first()?.vax])
    }
}
