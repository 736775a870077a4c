//! Pushes and pops, and the parts of the stack that a trace loses sight of.

use std::ops::Range;
use std::rc::Rc;

use vaxeq_vax::isa::{FP, SP};

use super::cells::Cell;
use super::location::Location;
use super::state::{State, Tag, Value, stack_offset};
use super::{Event, Tracer, Use};

impl Tracer<'_> {
    pub(super) fn spill(&mut self, value: &Value) {
        self.keep(value);
        value
            .tags
            .iter()
            .for_each(|&tag| self.note(Event::Spilled(tag)));
    }

    /// The cells of the stack among some offsets. An open end stops at the frame.
    pub(super) fn stack_cells(state: &State, offsets: Range<i64>) -> Vec<(i64, Rc<Value>)> {
        let end = match offsets.end {
            i64::MAX => state
                .depth(FP)
                .filter(|&frame| frame > offsets.start)
                .unwrap_or(0),
            end => end,
        };
        let cells = state
            .cells
            .starting_at(Cell::Stack(offsets.start.saturating_sub(3)));
        let cells = cells.iter().map_while(|(cell, value)| match *cell {
            Cell::Stack(offset) if offset < end => Some((offset, value.clone())),
            _ => None,
        });
        cells
            .filter(|(offset, value)| offset + i64::from(value.width) > offsets.start)
            .collect()
    }

    pub(super) fn forget_stack(&mut self, state: &mut State, offsets: Range<i64>) {
        let is_sure = offsets.end != i64::MAX;
        for (offset, old) in Self::stack_cells(state, offsets.clone()) {
            let mut value = Value::clone(&old);
            if offset < offsets.start {
                value.width = (offsets.start - offset) as u32;
            } else if is_sure {
                value = self.unknown(Tag::Spilled);
            } else if !value.sum.is_own() {
                // Saved registers lie beyond a buffer of unknown length, and are usually intact.
                value.sum = self.locals.unknown(self.locals.roots(&old.sum));
            }
            state.set(Cell::Stack(offset), value);
        }
    }

    pub(super) fn push(&mut self, state: &mut State, value: Value) {
        let top = self.register(state, SP) - 4;
        state.set(Cell::Register(SP), Value::integer(top.clone()));
        let width = value.width;
        self.write(state, &Location::Memory(top), width, Use::Copy, vec![value]);
    }

    pub(super) fn pop(&mut self, state: &mut State) -> Value {
        let top = self.register(state, SP);
        state.set(Cell::Register(SP), Value::integer(top.clone() + 4));
        match stack_offset(&top) {
            Some(offset) => Value::clone(&state.get(Cell::Stack(offset), &mut self.locals)),
            None => self.unknown(Tag::Integer),
        }
    }
}
