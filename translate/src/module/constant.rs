//! MACRO expressions as C expressions: symbols by their names, and distances as sizes.

use vaxeq_vax::asm::Expr as Source;
use vaxeq_vax::object::{Operator, SymbolId, SymbolKind, Value};

use super::part::{Form, Part};
use super::scope::{Scope, Typed};
use super::term::{Class, Needs, Stage, Term, characters};
use crate::c::{Expr, Type, UnaryOp};
use crate::front::node::Role;
use crate::front::symbols::Anchor;
use crate::name_map::Place;
use crate::operand::place_in_psect;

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
            Source::Binary(Operator::Subtract, terms)
                if let Some(from) = place_in_psect(&terms[1].value())
                    && let Value::Absolute(distance) = source.value() =>
            {
                let anchor = self.tree.symbols.anchor(&terms[1]);
                self.distance(from, anchor.and_then(|anchor| anchor.label), distance)
            }
            Source::Binary(operator, terms) => {
                self.term(&terms[0]).binary(*operator, self.term(&terms[1]))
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
