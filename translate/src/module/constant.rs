//! MACRO expressions as C expressions.
//!
//! MACRO's arithmetic wraps at 32 bits and C's does not, so each term carries its C type and its
//! value. An operation stays symbolic when C gives the same result, and becomes a number otherwise.

use vaxeq_vax::asm::Expr as Source;
use vaxeq_vax::object::{Operator, SymbolId, SymbolKind, Value};

use super::part::{Form, Part};
use super::scope::{Scope, Typed};
use crate::c::{BinaryOp, Expr, Type, UnaryOp};
use crate::front::node::Role;
use crate::front::symbols::{Anchor, place_in_psect};
use crate::name_map::Place;

/// A chain of equates stops being symbolic when the preprocessor would make this many terms of it.
const MOST_TERMS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Int,
    Unsigned,
    /// A `size_t` below 2^31.
    Size,
}

/// A point in the declaration of the data: each object's types come first, and then the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stage {
    pub object: usize,
    pub is_defined: bool,
}

/// What must be declared before an expression can be used, because it takes a size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub stage: Option<Stage>,
    /// Whether any of it is missing from the header.
    pub private: bool,
}

impl Needs {
    pub fn and(self, other: Self) -> Self {
        Self {
            stage: self.stage.max(other.stage),
            private: self.private || other.private,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Term {
    pub expr: Expr,
    pub class: Class,
    /// None for an address.
    pub number: Option<i32>,
    pub needs: Needs,
    terms: u32,
}

impl Term {
    fn new(expr: Expr, class: Class, number: Option<i32>) -> Self {
        Self {
            expr,
            class,
            number,
            needs: Needs::default(),
            terms: 1,
        }
    }

    pub fn decimal(number: i32) -> Self {
        Self::new(Expr::Int(number.into()), Class::Int, Some(number))
    }

    pub fn hex(number: i32) -> Self {
        let class = if number < 0 {
            Class::Unsigned
        } else {
            Class::Int
        };
        Self::new(
            Expr::Hex(number.cast_unsigned().into()),
            class,
            Some(number),
        )
    }

    pub fn size(expr: Expr, number: i32, needs: Needs) -> Self {
        Self {
            needs,
            ..Self::new(expr, Class::Size, Some(number))
        }
    }

    fn address(expr: Expr) -> Self {
        Self::new(expr, Class::Unsigned, None)
    }

    /// Its value as C sees it.
    pub fn exact(&self) -> Option<i64> {
        self.number.map(|number| match self.class {
            Class::Unsigned => number.cast_unsigned().into(),
            Class::Int | Class::Size => number.into(),
        })
    }

    fn cast(self, class: Class) -> Self {
        let expr = match (self.expr, class) {
            (expr, _) if self.class == class => expr,
            (Expr::Int(value @ 0..), Class::Unsigned) => Expr::Unsigned(value.unsigned_abs()),
            (expr, Class::Unsigned) => expr.cast(Type::U32),
            (expr, _) => expr.cast(Type::I32),
        };
        Self {
            expr,
            class,
            ..self
        }
    }

    fn without_size(self) -> Self {
        if self.class == Class::Size {
            self.cast(Class::Int)
        } else {
            self
        }
    }

    fn unary(self, op: UnaryOp, apply: fn(i32) -> i32) -> Self {
        let term = self.without_size();
        match term.number {
            Some(i32::MIN) if op == UnaryOp::Negate => Self::decimal(i32::MIN),
            number => Self {
                expr: term.expr.unary(op),
                number: number.map(apply),
                ..term
            },
        }
    }

    fn binary(self, operator: Operator, right: Self) -> Self {
        let (needs, terms) = (self.needs.and(right.needs), self.terms + right.terms);
        let Some((a, b)) = self.number.zip(right.number) else {
            let (left, right) = (self.without_size(), right.without_size());
            let expr = match operator {
                Operator::Divide => Expr::call("vax_link_divide", [left.expr, right.expr]),
                Operator::Shift => Expr::call("vax_link_shift", [left.expr, right.expr]),
                _ => left.expr.binary(c_operator(operator), right.expr),
            };
            return Self::address(expr);
        };
        let number = operator.apply(a, b);
        match symbolic(self, operator, right, number).filter(|_| terms <= MOST_TERMS) {
            Some((expr, class)) => Self {
                expr,
                class,
                number: Some(number),
                needs,
                terms,
            },
            None => Self::decimal(number),
        }
    }
}

fn c_operator(operator: Operator) -> BinaryOp {
    match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Subtract => BinaryOp::Subtract,
        Operator::Multiply => BinaryOp::Multiply,
        Operator::Divide => BinaryOp::Divide,
        Operator::Shift => BinaryOp::ShiftLeft,
        Operator::And => BinaryOp::BitAnd,
        Operator::Or => BinaryOp::BitOr,
        Operator::Xor => BinaryOp::BitXor,
    }
}

/// The operation in C, if C can give `number` for it with no overflow and no warning.
fn symbolic(
    mut left: Term,
    operator: Operator,
    mut right: Term,
    number: i32,
) -> Option<(Expr, Class)> {
    let (a, b) = (i64::from(left.number?), i64::from(right.number?));
    let mut op = c_operator(operator);
    let exact = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide if a >= 0 && b > 0 => a / b,
        Operator::Shift if (0..32).contains(&b) => (a & 0xFFFF_FFFF) << b,
        Operator::Shift if a >= 0 && (-31..0).contains(&b) => {
            op = BinaryOp::ShiftRight;
            right.expr = match right.expr {
                Expr::Unary(UnaryOp::Negate, count) => *count,
                _ => Expr::Int(-b),
            };
            number.into()
        }
        // Compilers take `2 ^ 8` for a mistaken power.
        Operator::Xor if matches!(left.expr, Expr::Int(2 | 10)) => return None,
        Operator::And | Operator::Or | Operator::Xor => number.into(),
        Operator::Divide | Operator::Shift => return None,
    };
    let overflows = exact != i64::from(number);
    let has =
        |class: Class| left.class == class || (right.class == class && operator != Operator::Shift);
    let stays_size =
        has(Class::Size) && !has(Class::Unsigned) && !overflows && a >= 0 && b >= 0 && number >= 0;
    // Compilers question one `sizeof` divided by another.
    let divides_by_size = operator == Operator::Divide && right.class == Class::Size;
    let class = if overflows || has(Class::Unsigned) {
        Class::Unsigned
    } else if stays_size && !divides_by_size {
        Class::Size
    } else {
        Class::Int
    };
    if class != Class::Size {
        (left, right) = (left.without_size(), right.without_size());
    }
    if overflows {
        left = left.cast(Class::Unsigned);
    }
    Some((left.expr.binary(op, right.expr), class))
}

/// `^A/AB/` as `'A' | 'B' << 8`.
fn characters(packed: u32) -> Term {
    let bytes = packed.to_le_bytes();
    let length = bytes
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(1, |last| last + 1);
    if !bytes[..length].is_ascii() {
        return Term::hex(packed.cast_signed());
    }
    let shifted =
        |at: usize| Expr::Char(bytes[at]).binary(BinaryOp::ShiftLeft, Expr::Int(8 * at as i64));
    let expr = (1..length).fold(Expr::Char(bytes[0]), |text, at| {
        text.binary(BinaryOp::BitOr, shifted(at))
    });
    Term::new(expr, Class::Int, Some(packed.cast_signed()))
}

impl Scope<'_> {
    /// An immediate, a displacement or an address. Converted to `uint32_t`, it is the VAX's value.
    pub fn value(&self, source: &Source) -> Typed {
        let term = self.term(source);
        let ty = match term.class {
            Class::Int => Type::I32,
            Class::Unsigned => Type::U32,
            Class::Size => Type::named("size_t"),
        };
        Typed {
            expr: term.expr,
            ty,
        }
    }

    /// The value, if it is a number, here or in another module.
    pub fn constant(&self, source: &Source) -> Option<i32> {
        self.number_of(&source.value())
    }

    pub(super) fn number_of(&self, value: &Value) -> Option<i32> {
        match value {
            Value::Absolute(number) => Some(*number),
            Value::Relative { .. } => None,
            Value::External { symbol, offset } => Some(
                self.tree
                    .linkage
                    .number(self.tree.symbols.name(*symbol))?
                    .wrapping_add(*offset),
            ),
            // A uniform entry saves its own registers.
            Value::EntryMask(_) => Some(0),
            Value::Complex(formula) => Some(formula.operator.apply(
                self.number_of(&formula.left)?,
                self.number_of(&formula.right)?,
            )),
        }
    }

    pub(super) fn term(&self, source: &Source) -> Term {
        match source {
            Source::Number { value, radix: 10 } if value.cast_signed() >= 0 => {
                Term::decimal(value.cast_signed())
            }
            Source::Number { value, .. } => Term::hex(value.cast_signed()),
            Source::Mask(mask) => Term::hex((*mask).into()),
            Source::Ascii(packed) => characters(*packed),
            Source::Wide(bits) => Term::hex(**bits as i32),
            Source::Float(float) => Term::hex(float.bits as i32),
            Source::Symbol(symbol, value) => self.symbol_term(*symbol, value),
            Source::Here(value) => self.value_term(value),
            Source::Negate(term) => self.term(term).unary(UnaryOp::Negate, i32::wrapping_neg),
            Source::Complement(term) => {
                self.term(term).unary(UnaryOp::Complement, |number| !number)
            }
            Source::Binary(operator, terms) => {
                match (operator, place_in_psect(&terms[1].value())) {
                    (Operator::Subtract, Some(from))
                        if let Value::Absolute(distance) = source.value() =>
                    {
                        self.distance(
                            from,
                            self.tree
                                .symbols
                                .anchor(&terms[1])
                                .and_then(|anchor| anchor.label),
                            distance,
                        )
                    }
                    _ => self.term(&terms[0]).binary(*operator, self.term(&terms[1])),
                }
            }
        }
    }

    fn symbol_term(&self, id: SymbolId, value: &Value) -> Term {
        let symbol = &self.tree.assembly.module.symbols[id];
        let name = self.names[id]
            .as_ref()
            .filter(|_| !symbol.redefined)
            .map(Expr::name);
        match (name, &self.numbers[id], place_in_psect(value)) {
            (Some(expr), Some(definition), _) => Term {
                expr,
                ..*definition
            },
            (Some(expr), None, _) if self.is_address_equate(id) => Term::address(expr),
            (_, _, Some(place)) => Term::address(self.address_near(Anchor {
                label: Some(id),
                place,
            })),
            _ => self.value_term(value),
        }
    }

    /// Whether the symbol has a `#define` that is an address.
    pub(super) fn is_address_equate(&self, id: SymbolId) -> bool {
        let symbol = &self.tree.assembly.module.symbols[id];
        let is_address = symbol
            .value
            .as_ref()
            .is_some_and(|value| self.number_of(value).is_none());
        let is_own = symbol.kind == SymbolKind::Equate && !symbol.global && !symbol.redefined;
        is_own && is_address && self.tree.symbols.is_users(id) && !self.tree.symbols.is_label(id)
    }

    /// A value whose expression is lost, or not worth showing.
    pub(super) fn value_term(&self, value: &Value) -> Term {
        match (self.number_of(value), value) {
            (Some(number), _) => Term::decimal(number),
            (_, &Value::Relative { psect, offset }) => {
                let size = self.tree.assembly.module.psects[psect].size;
                let place = Place {
                    psect,
                    offset: u32::try_from(offset).unwrap_or(0).min(size),
                };
                let beyond = i64::from(offset) - i64::from(place.offset);
                Term::address(
                    self.address_near(Anchor { label: None, place })
                        .offset(beyond),
                )
            }
            (_, &Value::External { symbol, offset }) => {
                Term::address(self.external_address(symbol).offset(offset.into()))
            }
            (_, Value::Complex(formula)) => self
                .value_term(&formula.left)
                .binary(formula.operator, self.value_term(&formula.right)),
            (_, Value::Absolute(_) | Value::EntryMask(_)) => Term::decimal(0),
        }
    }

    /// The distance from a label to a later place: the size of what lies there, if it is that.
    fn distance(&self, from: Place, label: Option<SymbolId>, distance: i32) -> Term {
        let measured = self.object_near(from).and_then(|index| {
            let object = &self.objects[index];
            let spans = |part: &Part| {
                part.offset == from.offset && part.size.cast_signed() == distance && distance > 0
            };
            let is_named = |part: &Part| label.is_some_and(|label| part.labels().contains(&label));
            let find = |wanted: &dyn Fn(&Part) -> bool| {
                object
                    .part
                    .find(&Expr::name(&object.name), from.offset, wanted)
            };
            let needs = |is_defined| Needs {
                stage: Some(Stage {
                    object: index,
                    is_defined,
                }),
                private: !object.public,
            };
            if let Some((expr, part)) =
                find(&|part| spans(part) && is_named(part)).or_else(|| find(&spans))
            {
                return Some(match &part.form {
                    // By its type, so that a later member of the same group can have this size.
                    Form::Struct(Some(tag)) if part.name.is_some() => Term::size(
                        Expr::Type(Type::structure(tag)).size_of(),
                        distance,
                        needs(false),
                    ),
                    _ => Term::size(expr.size_of(), distance, needs(true)),
                });
            }
            let (_, structure) =
                find(&|part| part.offset == from.offset && part.role() == Some(Role::Labeled))?;
            let expr = structure.offset_of(from.offset.checked_add_signed(distance)?)?;
            Some(Term::size(expr, distance, needs(true)))
        });
        measured.unwrap_or_else(|| Term::decimal(distance))
    }
}
