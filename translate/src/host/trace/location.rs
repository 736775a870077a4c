//! Finds where an operand is.

use vaxeq_vax::asm::{Expr, Expression, Mode, Operand};

use super::cells::Cell;
use super::linear::{Label, Linear, Symbol};
use super::locals::{Local, Roots};
use super::state::{State, Value};
use super::{Tracer, Use};
use crate::name_map::Place;
use crate::operand::{base, is_immediate, is_indirect, place_of, stepping};

#[derive(Clone)]
pub enum Location {
    Constant(Linear),
    Register(u8),
    Memory(Linear),
}

/// The first label in an expression, which is the object that `TABLE-4[R1]` is in.
fn first_label(tree: &Expr) -> Option<Place> {
    match tree {
        Expr::Symbol(_, value) => place_of(value),
        Expr::Binary(_, terms) => terms.iter().find_map(first_label),
        _ => None,
    }
}

impl Tracer<'_> {
    fn evaluate(&mut self, expression: Option<&Expression>) -> Linear {
        let Some(Expression { tree, value, .. }) = expression else {
            return Linear::default();
        };
        match (value.absolute(), place_of(value)) {
            (Some(number), _) => i64::from(number).into(),
            (_, Some(place)) => {
                let Place { psect, offset } = first_label(tree)
                    .filter(|label| label.psect == place.psect)
                    .unwrap_or(place);
                let label = Label {
                    module: self.point.module,
                    psect,
                    offset,
                };
                Linear::from(Symbol::Static(label))
                    + i64::from(place.offset.wrapping_sub(offset) as i32)
            }
            _ => self.locals.unknown(Roots::new()),
        }
    }

    pub(super) fn locate(&mut self, operand: &Operand, state: &mut State) -> Location {
        let mut address = self.evaluate(operand.expression.as_ref());
        if let Mode::Register(number) = operand.mode {
            return Location::Register(number);
        } else if is_immediate(operand) {
            return Location::Constant(address);
        }
        if let Some(register) = base(operand) {
            let before = self.register(state, register);
            let step = stepping(operand).map_or(0, |(_, step)| i64::from(step));
            if step != 0 {
                state.set(
                    Cell::Register(register),
                    Value::integer(before.clone() + step),
                );
            }
            address = address + before + step.min(0);
        }
        if is_indirect(operand) {
            let pointer = self.load(state, &address, 4, Use::Integer).remove(0);
            self.consume(&pointer, Use::Integer);
            address = pointer.sum;
        }
        if let Some(register) = operand.index {
            let mut index = self.register(state, register);
            if address.number().is_none() && !address.is_own() {
                index = self.as_index(index, state);
            }
            address = address + index * operand.kind.data.size().into();
        }
        Location::Memory(address)
    }

    /// The same number, which will not be taken for the address that it is added to.
    fn as_index(&mut self, index: Linear, state: &State) -> Linear {
        self.note_number(&index);
        if self.locals.roots(&index).is_empty() {
            return index;
        }
        let rest = index.clone() - index.constant;
        self.locals.add(Local {
            cases: vec![(rest, state.facts.clone())],
            ..Local::default()
        }) + index.constant
    }
}
