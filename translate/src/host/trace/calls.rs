//! Follows calls into the modules at hand.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{AP, FP, Opcode, SP};

use super::cells::Cell;
use super::linear::Linear;
use super::location::Location;
use super::paths::Exits;
use super::state::{State, Tag, Value};
use super::{Event, Point, Tracer, Use};
use crate::front::flow::{Control, Target};

const DEEPEST: usize = 32;
/// A call frame with every register in it, and where it keeps AP and FP.
const FRAME_SIZE: i64 = 68;
const SAVED: [(u8, i64); 2] = [(AP, 8), (FP, 12)];
const UNNAMED: &str = "another routine";

impl<'p> Tracer<'p> {
    fn name(&self, target: Target) -> Option<&'p str> {
        let Target::External(symbol) = target else {
            return None;
        };
        Some(
            &self.program.flows[self.point.module]
                .layout
                .assembly
                .module
                .symbols[symbol]
                .name,
        )
    }

    /// Where a call goes, if the trace can go there too.
    fn callee(&self, target: Target) -> Option<Point> {
        let callee = match target {
            Target::Local(node) => Point { node, ..self.point },
            _ => self.program.routine(self.name(target)?)?,
        };
        let is_recursive = self.calls.iter().any(|&(_, other)| other == callee);
        (!is_recursive && self.calls.len() < DEEPEST).then_some(callee)
    }

    fn enter(&mut self, callee: Point, state: State) -> Exits {
        let caller = self.point;
        self.calls.push((caller, callee));
        let exits = self.run(callee, state);
        self.calls.pop();
        self.point = caller;
        exits
    }

    pub(super) fn jump(&mut self, target: Target, state: State, exits: &mut Exits) {
        let Some(callee) = self.callee(target) else {
            return self.note(Event::Lost("it jumps to code that is not known"));
        };
        let Exits { ret, rsb } = self.enter(callee, state);
        exits.ret.extend(ret);
        exits.rsb.extend(rsb);
    }

    pub(super) fn subroutine(
        &mut self,
        call: &Instruction,
        target: Target,
        mut state: State,
        exits: &mut Exits,
    ) -> Option<State> {
        let address = self.operands(call, &mut state)[0].sum();
        let Some(callee) = self.callee(target) else {
            self.note(Event::Called(address));
            self.external_subroutine(self.name(target).unwrap_or(UNNAMED), &mut state);
            return Some(state);
        };
        let return_address = self.unknown(Tag::Integer);
        self.push(&mut state, return_address);
        let depth = state.depth(SP);
        let Exits { ret, rsb } = self.enter(callee, state);
        exits.ret.extend(ret);
        let mut state = State::join(rsb, &mut self.locals)?;
        if state.depth(SP) != depth {
            self.note(Event::Lost("it calls code that may return elsewhere"));
        }
        self.pop(&mut state);
        Some(state)
    }

    pub(super) fn call(
        &mut self,
        call: &Instruction,
        target: Target,
        mut state: State,
    ) -> Option<State> {
        let found = self.operands(call, &mut state);
        let mut top = self.register(&state, SP);
        let list = if call.opcode == Opcode::CALLS {
            top = top + found[0].sum() * 4;
            self.push(&mut state, found[0].values[0].clone());
            self.register(&state, SP)
        } else {
            found[0].sum()
        };
        let callee = self
            .callee(target)
            .map(|callee| (callee, self.program.node(callee).control));
        if let Some((callee, Control::Enter(mask))) = callee {
            state = self.procedure(callee, mask, list, state)?;
        } else {
            self.note(Event::Called(found[1].sum()));
            self.external_procedure(self.name(target).unwrap_or(UNNAMED), &list, &mut state);
        }
        state.set(Cell::Register(SP), Value::integer(top));
        state.flags = None;
        state.drop_dead_stack();
        Some(state)
    }

    fn procedure(
        &mut self,
        callee: Point,
        mask: u16,
        list: Linear,
        mut state: State,
    ) -> Option<State> {
        let is_saved = |&number: &u8| number >= AP || mask >> number & 1 == 1;
        let cells = (0..SP).filter(is_saved).map(Cell::Register);
        let saved: Vec<_> = cells
            .map(|cell| (cell, state.get(cell, &mut self.locals)))
            .collect();
        let frame = self.register(&state, SP) - FRAME_SIZE;
        for (number, offset) in SAVED {
            let value = self.read_cell(&state, Cell::Register(number), 4);
            self.write(
                &mut state,
                &Location::Memory(frame.clone() + offset),
                4,
                Use::Copy,
                vec![value],
            );
        }
        for (number, sum) in [(AP, list), (FP, frame.clone()), (SP, frame)] {
            state.set(Cell::Register(number), Value::integer(sum));
        }
        let exits = self.enter(callee, state);
        let mut state = State::join(exits.ret, &mut self.locals)?;
        for (cell, value) in saved {
            state.cells.insert(cell, value);
        }
        Some(state)
    }
}
