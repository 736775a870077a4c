//! Expressions as trees, which keep the names and notation that a value has lost.

use crate::isa::DataType;
use crate::object::{Operator, SymbolId, Value};
use crate::source::Span;

/// An expression as written, with the value that it had at its statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub tree: Expr,
    /// Of a constant wider than 32 bits, the low longword.
    pub value: Value,
    pub span: Span,
}

impl Expression {
    pub(super) fn new(tree: Expr, span: Span) -> Self {
        Self {
            value: tree.value(),
            tree,
            span,
        }
    }

    pub(super) fn number(value: u32, span: Span) -> Self {
        Self::new(Expr::Number { value, radix: 10 }, span)
    }

    /// A known value as a datum of type `data`. Only a constant can fill more than a longword;
    /// anything else is sign-extended into an integer and zero-extended into a float.
    pub(super) fn bits(&self, data: DataType) -> Option<u128> {
        let low = self.value.absolute()?;
        let extended = if data.is_float() {
            u128::from(low as u32)
        } else {
            low as u128
        };
        Some(match data.size() {
            ..=4 => u128::from(low as u32),
            _ => self.tree.whole_constant().unwrap_or(extended),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number {
        value: u32,
        radix: u8,
    },
    /// `^A/text/`, packed with the first character lowest.
    Ascii(u32),
    /// `^M<R2,R3>`
    Mask(u16),
    /// A number or `^A` text of more than 32 bits.
    Wide(Box<u128>),
    /// A floating-point constant, and its encoding in the type that its place calls for.
    Float(Box<FloatConstant>),
    /// A symbol, with the value that it had here.
    Symbol(SymbolId, Value),
    /// `.`, the location counter.
    Here(Value),
    Negate(Box<Expr>),
    /// `^C`
    Complement(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FloatConstant {
    pub text: String,
    /// As it lies in memory, read as a little-endian integer.
    pub bits: u128,
}

impl Expr {
    pub fn value(&self) -> Value {
        match self {
            Self::Number { value, .. } | Self::Ascii(value) => Value::Absolute(*value as i32),
            Self::Mask(mask) => Value::Absolute(i32::from(*mask)),
            Self::Wide(bits) => Value::Absolute(**bits as i32),
            Self::Float(constant) => Value::Absolute(constant.bits as i32),
            Self::Symbol(_, value) | Self::Here(value) => value.clone(),
            Self::Negate(term) => term.value().negated(),
            Self::Complement(term) => term.value().complemented(),
            Self::Binary(operator, terms) => terms[0].value().combine(*operator, terms[1].value()),
        }
    }

    /// Visits the expression and then each of its terms, at any depth.
    pub fn each_term<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Negate(term) | Self::Complement(term) => term.each_term(visit),
            Self::Binary(_, terms) => terms.iter().for_each(|term| term.each_term(visit)),
            _ => {}
        }
    }

    /// Replaces the value of each symbol and location counter in it.
    pub(crate) fn map_values(&mut self, replace: &impl Fn(&Value) -> Value) {
        match self {
            Self::Symbol(_, value) | Self::Here(value) => *value = replace(value),
            Self::Negate(term) | Self::Complement(term) => term.map_values(replace),
            Self::Binary(_, terms) => terms.iter_mut().for_each(|term| term.map_values(replace)),
            _ => {}
        }
    }

    pub(super) fn has_wide_term(&self) -> bool {
        let mut found = false;
        self.each_term(&mut |term| found |= matches!(term, Self::Wide(_)));
        found
    }

    /// All the bits of a constant that stands alone or is negated.
    pub(super) fn whole_constant(&self) -> Option<u128> {
        match self {
            Self::Number { value, .. } | Self::Ascii(value) => Some(u128::from(*value)),
            Self::Wide(bits) => Some(**bits),
            Self::Float(constant) => Some(constant.bits),
            Self::Negate(term) => term.whole_constant().map(u128::wrapping_neg),
            _ => None,
        }
    }
}
