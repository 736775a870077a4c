//! Follows calls: into the modules at hand, by a table for the VMS library, and no further.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{AP, DataType, FP, Opcode, SP};

use super::linear::{Linear, Symbol};
use super::memory::Location;
use super::paths::Exits;
use super::state::{Cell, State, Tag, Value, stack_offset};
use super::{Event, Point, Tracer, Use};
use crate::front::flow::{Control, Target};

const DEEPEST: usize = 32;
/// A call frame with every register in it, and where it keeps AP and FP.
const FRAME_SIZE: i64 = 68;
const SAVED: [(u8, i64); 2] = [(AP, 8), (FP, 12)];
const UNNAMED: &str = "another routine";

static SERVICES: LazyLock<FxHashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut services = FxHashMap::default();
    for line in include_str!("services.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
    {
        let (names, arguments) = line.split_once(' ').unwrap_or((line, ""));
        services.extend(
            names
                .split(',')
                .map(|name| (name, arguments.split_whitespace().collect())),
        );
    }
    services
});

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
            return Some(self.unknown_subroutine(target, address, state));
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

    fn unknown_subroutine(&mut self, target: Target, address: Linear, mut state: State) -> State {
        let name = self.name(target).unwrap_or(UNNAMED);
        self.note(Event::Called(address));
        self.note(Event::Outside);
        if name.ends_with("ANALYZE_SDESC_R2") {
            let descriptor = self.register(&state, 0);
            let [length, text] = self.descriptor(&state, &descriptor);
            state.set(Cell::Register(0), Value::integer(1));
            state.set(Cell::Register(1), Value::integer(length));
            state.set(Cell::Register(2), Value::integer(text));
            return state;
        }
        for number in 0..AP {
            let mut value = self.read_cell(&state, Cell::Register(number), 4);
            self.pass(&mut state, &value, name);
            value.sum = self.locals.unknown(self.locals.roots(&value.sum));
            state.set(Cell::Register(number), value);
        }
        self.set_result(&mut state, name, None);
        state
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
            self.external(self.name(target).unwrap_or(UNNAMED), &list, &mut state);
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
        state.cells.extend(saved);
        Some(state)
    }

    fn external(&mut self, name: &str, list: &Linear, state: &mut State) {
        let (kinds, result) = match SERVICES.get(name).map(Vec::as_slice).unwrap_or_default() {
            [kinds @ .., "=f"] => (kinds, Some(DataType::F)),
            kinds => (kinds, None),
        };
        self.note(Event::Outside);
        let count = self.load(state, list, 4, Use::Copy).remove(0).sum;
        if let Some(count) = count.number() {
            let argument = |nth: i64| {
                self.load(state, &(list.clone() + 4 * nth), 4, Use::Copy)
                    .remove(0)
            };
            let arguments: Vec<Value> = (1..=count & 255).map(argument).collect();
            for (index, value) in arguments.iter().enumerate() {
                let kind = kinds
                    .get(index)
                    .or(kinds.last().filter(|kind| kind.ends_with("...")));
                match kind.map_or("?", |kind| kind.trim_end_matches("...")) {
                    "?" => self.pass(state, value, name),
                    kind => self.serve(state, kind, &arguments[index..]),
                }
            }
        } else if stack_offset(list).is_some_and(|offset| offset >= 0) {
            self.note(Event::Lost("it passes on its whole argument list"));
        } else {
            self.pass(state, &Value::integer(list.clone()), name);
        }
        self.set_result(state, name, result);
    }

    fn set_result(&mut self, state: &mut State, name: &str, float: Option<DataType>) {
        let mut result = self.unknown(float.map_or(Tag::Integer, Tag::Float));
        if name.starts_with("MTH$") {
            result.tags.insert(Tag::Float(DataType::F));
        }
        state.set(Cell::Register(0), result);
        state.set(Cell::Register(1), self.unknown(Tag::Integer));
        state.flags = None;
    }

    /// Does with the first of `arguments` what a word of `services.txt` says.
    fn serve(&mut self, state: &mut State, kind: &str, arguments: &[Value]) {
        self.consume(&arguments[0], Use::Copy);
        let (is_written, kind) = kind
            .strip_prefix('>')
            .map_or((false, kind), |kind| (true, kind));
        let mut address = arguments[0].sum.clone();
        let (size, usage) = match kind {
            "v" => return,
            "f" => (4.into(), Use::Float(DataType::F)),
            "d" => {
                let [length, text] = self.descriptor(state, &address);
                address = text;
                (length, Use::Integer)
            }
            "n" => {
                let length = arguments
                    .get(1)
                    .map(|length| length.sum.clone())
                    .unwrap_or_default();
                self.note_number(&length);
                // The terminal's characteristics take 8 bytes when no length is given.
                (
                    if length.number() == Some(0) {
                        8.into()
                    } else {
                        length
                    },
                    Use::Integer,
                )
            }
            bytes => (
                bytes
                    .parse::<i64>()
                    .expect("the tests read the table")
                    .into(),
                Use::Integer,
            ),
        };
        self.touch_bytes(state, &address, size, usage, is_written);
    }

    /// The length and the address of the text.
    fn descriptor(&mut self, state: &State, address: &Linear) -> [Linear; 2] {
        let [length, text] = [(0, 2), (4, 4)].map(|(offset, size)| {
            self.read(
                state,
                &Location::Memory(address.clone() + offset),
                size,
                Use::Integer,
            )
            .remove(0)
            .sum
        });
        self.note_number(&length);
        [self.narrow(length, 2, false), text]
    }

    /// Gives a value to unknown code, which may follow it into the stack.
    pub(super) fn pass(&mut self, state: &mut State, value: &Value, name: &str) {
        let mut values = vec![value.clone()];
        if value.sum.factor(&Symbol::Stack) == 1 {
            let start = value.sum.constant;
            let offsets = if start < 0 {
                start..i64::MAX
            } else {
                start..start + 4
            };
            values.extend(self.load(state, &value.sum, 4, Use::Copy));
            values.extend(
                Self::stack_cells(state, offsets.clone())
                    .iter()
                    .map(|(_, value)| Value::clone(value)),
            );
            self.forget_stack(state, offsets);
        }
        for value in values.into_iter().filter(|value| value.width == 4) {
            self.consume(&value, Use::Copy);
            self.note(Event::Passed(value.sum, name.to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SERVICES;

    #[test]
    fn the_table_has_only_known_words() {
        for kind in SERVICES.values().flatten() {
            let word = kind.trim_start_matches('>').trim_end_matches("...");
            let is_known = ["v", "f", "d", "n", "?", "=f"].contains(&word);
            assert!(is_known || word.parse::<u8>().is_ok(), "{kind}");
        }
    }
}
