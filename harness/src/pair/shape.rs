//! One object or record as both sides lay it out, member beside member.

use super::Location;
use crate::inspect::{Place, TypeId};

#[derive(Debug)]
pub struct Shape {
    pub vax_name: String,
    pub c_name: String,
    pub basis: Basis,
    pub vax_size: u32,
    pub c_size: u32,
    /// An equate or a marker gives the size.
    pub size_is_stated: bool,
    /// Whether the C is a struct, or an array of them, and not one scalar or array of scalars.
    pub has_members: bool,
    /// In the order of the C.
    pub rows: Vec<Row>,
    /// What the MACRO has where the C has no member: initial values, or else offset equates.
    pub left_out: Vec<String>,
    pub slack: Vec<Slack>,
    pub vax_place: Option<Place>,
    pub c_place: Option<Place>,
}

/// An array that may be too short: its field has more room, and nothing states its size.
#[derive(Debug)]
pub struct Slack {
    pub row: usize,
    /// The bytes from its start to the next field.
    pub room: u32,
}

/// What gives the VAX's side of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Data declarations.
    Storage { at: Location, global: bool },
    /// Offset equates. The struct is `exposed` if the names leave no doubt or the C's interface uses it.
    Offsets { exposed: bool },
}

#[derive(Debug)]
pub struct Row {
    /// A label or an equate, or else a name such as `MEMB3+2`.
    pub vax_name: String,
    /// Whether the two names agree, and the row was not paired by its position.
    pub by_name: bool,
    /// Such as `.LONG`; empty for an offset equate.
    pub directive: &'static str,
    pub vax: Run,
    pub c_name: String,
    pub c: Run,
    /// Of one element; `None` for bit fields and other plain bytes.
    pub c_type: Option<TypeId>,
    pub vax_place: Option<Place>,
    pub c_place: Option<Place>,
}

/// Adjacent elements of one size. In a [`Row`], the offset is from the start of the shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub offset: u32,
    pub size: u32,
    pub count: u32,
}

impl Run {
    pub fn bytes(self) -> u32 {
        self.size.saturating_mul(self.count)
    }

    pub fn end(self) -> u32 {
        self.offset.saturating_add(self.bytes())
    }
}
