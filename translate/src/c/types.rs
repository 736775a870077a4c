//! C types.

use super::{Aggregate, Expr, Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    /// Plain `char`, for text. Its sign depends on the host, so cast before widening or ordering.
    Char,
    /// `int8_t` to `uint64_t`.
    Int {
        bytes: u8,
        signed: bool,
    },
    /// A typedef, or a keyword such as `int`.
    Named(Name),
    Tagged(AggregateKind, Name),
    /// A struct that is defined where it is used.
    Inline(Box<Aggregate>),
    /// A macro that makes a type, such as `VAX_ASCID(5)`.
    Macro(Name, Box<Expr>),
    Const(Box<Type>),
    Pointer(Box<Type>),
    Array(Box<Type>, Option<Box<Expr>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregateKind {
    Struct,
    Union,
}

impl Type {
    pub const I32: Self = Self::signed(4);
    pub const I64: Self = Self::signed(8);
    pub const U8: Self = Self::unsigned(1);
    pub const U16: Self = Self::unsigned(2);
    pub const U32: Self = Self::unsigned(4);

    pub const fn signed(bytes: u8) -> Self {
        Self::Int {
            bytes,
            signed: true,
        }
    }

    pub const fn unsigned(bytes: u8) -> Self {
        Self::Int {
            bytes,
            signed: false,
        }
    }

    pub fn named(name: impl Into<Name>) -> Self {
        Self::Named(name.into())
    }

    pub fn structure(tag: impl Into<Name>) -> Self {
        Self::Tagged(AggregateKind::Struct, tag.into())
    }

    pub fn constant(self) -> Self {
        match self {
            Self::Array(element, length) => Self::Array(Box::new(element.constant()), length),
            ty => Self::Const(Box::new(ty)),
        }
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(Box::new(self))
    }

    pub fn array(self, length: Option<Expr>) -> Self {
        Self::Array(Box::new(self), length.map(Box::new))
    }
}
