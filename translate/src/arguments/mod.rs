//! The words in which users describe a routine's arguments and result, for the checker and for
//! the wrappers that host code calls.

mod expression;
mod parser;
mod services;

use serde::{Deserialize, Serialize};
use vaxeq_vax::isa::DataType;

pub use expression::{Expression, Inputs, extend};
pub use parser::input;
pub use services::{Direction, Mechanism, Passing, Service};

/// The floating-point types that have an IEEE counterpart, and the word for each.
const FLOATS: [(DataType, &str); 3] = [
    (DataType::F, "f_floating"),
    (DataType::D, "d_floating"),
    (DataType::G, "g_floating"),
];

pub fn float_word(data: DataType) -> Option<&'static str> {
    FLOATS
        .iter()
        .find(|(it, _)| *it == data)
        .map(|&(_, word)| word)
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl Invalid {
    pub(crate) fn new(message: String) -> Self {
        Self(message)
    }
}

/// What an argument is.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Inferred,
    Value,
    Quad,
    Float(DataType),
    /// Characters that end with a NUL.
    String,
    Counted,
    Descriptor,
    /// Exactly this many bytes.
    Buffer(Expression),
    /// An array of this many.
    Floats(DataType, Expression),
    /// An address that must stay good after the call.
    Resident,
    /// A pointer to the port's struct of this name.
    Struct(String),
}

/// What the result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultKind {
    None,
    Byte,
    Word,
    Long,
    Quad,
    /// The low bit of R0.
    Logical,
    Pointer,
    FFloating,
    DFloating,
    GFloating,
    /// Two F numbers, in R0 and R1.
    FComplex,
    /// Text, which goes into the descriptor that is the first argument.
    Descriptor,
}

/// An entry of `arguments` is `PLACE: FORM`, or either alone.
pub fn split_entry(entry: &str) -> Result<(Option<Expression>, &str), Invalid> {
    let Some((place, form)) = entry.split_once(':') else {
        return Ok(match input(entry.trim()) {
            Some(place) => (Some(place), ""),
            None => (None, entry.trim()),
        });
    };
    match input(place.trim()) {
        Some(place) => Ok((Some(place), form.trim())),
        None => Err(Invalid(format!(
            "`{place}` is not argN, argc or a register"
        ))),
    }
}

impl Form {
    /// `named` gives the meaning of a name in a size.
    pub fn parse(text: &str, named: &dyn Fn(&str) -> Option<Expression>) -> Result<Self, Invalid> {
        let (word, rest) = text.split_at(text.find(['(', ' ']).unwrap_or(text.len()));
        let float = FLOATS.iter().find(|(_, name)| *name == word);
        Ok(match (word, rest.trim(), float) {
            (_, "", Some(&(data, _))) => Self::Float(data),
            (_, _, Some(&(data, _))) => Self::Floats(data, Expression::parse(rest, named)?),
            ("", "", _) => Self::Inferred,
            ("value", "", _) => Self::Value,
            ("quad", "", _) => Self::Quad,
            ("string", "", _) => Self::String,
            ("counted", "", _) => Self::Counted,
            ("descriptor", "", _) => Self::Descriptor,
            ("resident", "", _) => Self::Resident,
            ("buffer", ..) => Self::Buffer(Expression::parse(rest, named)?),
            ("struct", name, _) if !name.is_empty() => Self::Struct(name.to_owned()),
            _ => {
                return Err(Invalid(format!(
                    "`{text}` is not one of value, quad, string, counted, descriptor, \
                     buffer(SIZE), resident, struct NAME, and f_floating, d_floating or \
                     g_floating with or without (COUNT)"
                )));
            }
        })
    }

    /// Whether the form with this text takes two longwords of the list.
    pub fn is_wide(text: &str) -> bool {
        matches!(text, "quad" | "d_floating" | "g_floating")
    }

    /// The bytes in an array of `count` floating-point numbers.
    pub fn bytes_of(data: DataType, count: Expression) -> Expression {
        Expression::binary("*", Expression::Number(data.size().into()), count)
    }
}
