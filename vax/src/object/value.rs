//! Values as they stand before linking, and the arithmetic on them.

use std::sync::Arc;

use super::{PsectId, SymbolId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Absolute(i32),
    /// An address in this module's part of a psect.
    Relative {
        psect: PsectId,
        offset: i32,
    },
    External {
        symbol: SymbolId,
        offset: i32,
    },
    /// The register save mask of an external procedure.
    EntryMask(SymbolId),
    /// Arithmetic that only the linker can do.
    Complex(Arc<Formula>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula {
    pub operator: Operator,
    pub left: Value,
    pub right: Value,
    terms: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Arithmetic: left for a positive count and right for a negative one.
    Shift,
    And,
    Or,
    Xor,
}

impl Operator {
    /// How MACRO writes each, in the order of the variants.
    const SIGNS: [(Self, u8); 8] = [
        (Self::Add, b'+'),
        (Self::Subtract, b'-'),
        (Self::Multiply, b'*'),
        (Self::Divide, b'/'),
        (Self::Shift, b'@'),
        (Self::And, b'&'),
        (Self::Or, b'!'),
        (Self::Xor, b'\\'),
    ];

    pub(crate) fn from_sign(byte: u8) -> Option<Self> {
        let (operator, _) = Self::SIGNS.into_iter().find(|&(_, sign)| sign == byte)?;
        Some(operator)
    }

    pub(crate) fn sign(self) -> char {
        Self::SIGNS[self as usize].1.into()
    }

    /// The 32-bit result. Division by zero gives zero.
    pub fn apply(self, left: i32, right: i32) -> i32 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide if right == 0 => 0,
            Self::Divide => left.wrapping_div(right),
            Self::Shift if right >= 0 => left.unbounded_shl(right.unsigned_abs()),
            Self::Shift => left.unbounded_shr(right.unsigned_abs()),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
        }
    }
}

impl Value {
    /// The most [`Value::terms`] that a reader of modules lets through.
    pub const MAX_TERMS: u32 = 1000;

    pub fn absolute(&self) -> Option<i32> {
        match *self {
            Self::Absolute(value) => Some(value),
            _ => None,
        }
    }

    /// Its psect and offset, if it is an address in this module.
    pub(crate) fn place(&self) -> Option<(PsectId, i32)> {
        match *self {
            Self::Relative { psect, offset } => Some((psect, offset)),
            _ => None,
        }
    }

    /// The number that it comes to if every psect starts at zero.
    pub(crate) fn as_offset(&self) -> Option<i32> {
        match self {
            Self::Absolute(offset) | Self::Relative { offset, .. } => Some(*offset),
            Self::Complex(formula) => {
                let (left, right) = (formula.left.as_offset()?, formula.right.as_offset()?);
                Some(formula.operator.apply(left, right))
            }
            Self::External { .. } | Self::EntryMask(_) => None,
        }
    }

    /// The first symbol that it waits for and that `wanted` accepts.
    pub(crate) fn find_unknown(&self, wanted: &impl Fn(SymbolId) -> bool) -> Option<SymbolId> {
        match self {
            Self::External { symbol, .. } | Self::EntryMask(symbol) => {
                wanted(*symbol).then_some(*symbol)
            }
            Self::Complex(formula) => {
                let in_left = formula.left.find_unknown(wanted);
                in_left.or_else(|| formula.right.find_unknown(wanted))
            }
            _ => None,
        }
    }

    /// The same value with each of its simple terms replaced.
    pub(crate) fn map_terms(&self, replace: &impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::Complex(formula) => {
                let [left, right] = [&formula.left, &formula.right].map(|v| v.map_terms(replace));
                left.combine(formula.operator, right)
            }
            _ => replace(self),
        }
    }

    /// How many simple values this one is made of.
    pub fn terms(&self) -> u32 {
        match self {
            Self::Complex(formula) => formula.terms,
            _ => 1,
        }
    }

    pub(crate) fn negated(self) -> Self {
        Self::Absolute(0).combine(Operator::Subtract, self)
    }

    pub(crate) fn complemented(self) -> Self {
        self.combine(Operator::Xor, Self::Absolute(-1))
    }

    /// `self operator right`, in the simplest form that can hold it.
    #[must_use]
    pub fn combine(self, operator: Operator, right: Self) -> Self {
        use Operator::{Add, Subtract};
        use Value::{Absolute, External, Relative};
        match (self, operator, right) {
            (Absolute(left), _, Absolute(right)) => Absolute(operator.apply(left, right)),
            (Relative { psect, offset }, Add | Subtract, Absolute(delta))
            | (Absolute(delta), Add, Relative { psect, offset }) => Relative {
                psect,
                offset: operator.apply(offset, delta),
            },
            (External { symbol, offset }, Add | Subtract, Absolute(delta))
            | (Absolute(delta), Add, External { symbol, offset }) => External {
                symbol,
                offset: operator.apply(offset, delta),
            },
            (
                Relative { psect, offset },
                Subtract,
                Relative {
                    psect: other,
                    offset: start,
                },
            ) if psect == other => Absolute(offset.wrapping_sub(start)),
            (left, _, right) => Self::Complex(Arc::new(Formula {
                terms: left.terms().saturating_add(right.terms()),
                operator,
                left,
                right,
            })),
        }
    }
}
