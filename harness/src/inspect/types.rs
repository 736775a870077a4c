//! C types, as the compiler laid them out.

use std::fmt;
use std::ops::Index;

/// A type in [`Types`]. Typedefs and qualifiers are looked through, so a struct has one id in a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(super) usize);

#[derive(Clone, Debug)]
pub struct Type {
    /// For messages: `uint16_t`, `struct line`, `char[4]`.
    pub name: String,
    /// In bytes; 0 for void, a function or an incomplete type.
    pub size: u32,
    pub kind: TypeKind,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Bool,
    /// Any integer type; plain `char` has the name `char`.
    Integer {
        signed: bool,
    },
    Enum {
        signed: bool,
        values: Vec<i64>,
    },
    Float,
    Pointer {
        target: TypeId,
        to_const: bool,
    },
    /// `count` is 0 when the array has no stated length.
    Array {
        element: TypeId,
        count: u32,
    },
    Record(Record),
    Function(Signature),
    /// Bytes with no meaning known here: complex numbers, vectors, an incomplete struct.
    Opaque,
}

/// A struct or union.
#[derive(Clone, Debug)]
pub struct Record {
    /// Its tag and typedef names.
    pub names: Vec<String>,
    pub is_union: bool,
    pub members: Vec<Member>,
    /// `None` when a system header declares it.
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: TypeId,
    /// For a bit field, the byte that holds its lowest bit.
    pub offset: u32,
    pub bits: Option<Bits>,
    pub place: Option<Place>,
}

impl Member {
    /// Its path, from that of its struct. An anonymous member adds nothing.
    pub fn path_from(&self, outer: &str) -> String {
        match self.name.as_str() {
            "" => outer.to_owned(),
            name => format!("{outer}.{name}"),
        }
    }
}

/// Where a bit field lies, from bit 0 of the byte at its member's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// 0 to 7.
    pub position: u32,
    pub width: u32,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub result: TypeId,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    /// False for `int f()` and K&R definitions.
    pub prototyped: bool,
}

impl Signature {
    /// The types of its parameters and its result.
    pub fn types(&self) -> impl Iterator<Item = TypeId> {
        self.parameters
            .iter()
            .map(|parameter| parameter.ty)
            .chain([self.result])
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Empty when only a declaration was seen.
    pub name: String,
    pub ty: TypeId,
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// All the types of a [`Program`](super::Program).
#[derive(Clone, Debug, Default)]
pub struct Types(pub(super) Vec<Type>);

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.0[id.0]
    }
}

impl Types {
    pub fn record(&self, id: TypeId) -> Option<&Record> {
        match &self[id].kind {
            TypeKind::Record(record) => Some(record),
            _ => None,
        }
    }

    pub fn records(&self) -> impl Iterator<Item = (TypeId, &Record)> {
        (0..self.0.len()).filter_map(|index| Some((TypeId(index), self.record(TypeId(index))?)))
    }

    /// The path to the scalar that holds byte `offset` of a value, such as `.hist[2]`.
    pub fn path_at(&self, id: TypeId, offset: u32) -> String {
        match &self[id].kind {
            TypeKind::Array { element, .. } if self[*element].size > 0 => {
                let size = self[*element].size;
                format!(
                    "[{}]{}",
                    offset / size,
                    self.path_at(*element, offset % size)
                )
            }
            TypeKind::Record(record) => {
                let holds =
                    |member: &&Member| (member.offset..self.end_of(member)).contains(&offset);
                let Some(member) = record.members.iter().find(holds) else {
                    return format!("+{offset}");
                };
                member.path_from("") + &self.path_at(member.ty, offset - member.offset)
            }
            _ => String::new(),
        }
    }

    /// Whether it is, or ends in, an array of no stated length.
    pub fn is_open_ended(&self, id: TypeId) -> bool {
        match &self[id].kind {
            TypeKind::Array { count, .. } => *count == 0,
            TypeKind::Record(record) => record
                .members
                .last()
                .is_some_and(|last| self.is_open_ended(last.ty)),
            _ => false,
        }
    }

    /// Whether it is as wide as the host's addresses, and so has 4 bytes on the VAX.
    pub fn holds_address(&self, id: TypeId) -> bool {
        matches!(self[id].kind, TypeKind::Pointer { .. })
            || matches!(self[id].name.as_str(), "intptr_t" | "uintptr_t")
    }

    /// The offset just past the last byte that holds any of `member`.
    pub fn end_of(&self, member: &Member) -> u32 {
        let size = match member.bits {
            Some(bits) => (bits.position + bits.width).div_ceil(8),
            None => self[member.ty].size,
        };
        member.offset + size
    }
}
