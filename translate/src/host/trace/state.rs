//! The registers and stack at one point of a trace, and what they are where paths meet.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;
use vaxeq_vax::isa::{DataType, SP};

use super::cells::{Cell, Cells};
use super::linear::{Input, Linear, Symbol};
use super::locals::{Fact, Facts, Local, Locals, Roots};
use super::small_set::SmallSet;

/// Older ones are forgotten.
const MOST_FACTS: usize = 32;
const MOST_ARGUMENTS: i64 = 255;

/// Where a value came from. Moves pass these on, which is how floating point is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    Input(Input),
    /// The access with this identity.
    Read(u64),
    Float(DataType),
    Integer,
    /// Bits that are zero in every type.
    Zero,
    Unset,
    /// Read from a part of the stack that is not followed.
    Spilled,
    /// A floating-point result that nothing has read.
    Unread,
    /// The halves of a quadword.
    Low,
    High,
}

pub type Tags = SmallSet<Tag>;

/// At most a longword.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub sum: Linear,
    /// How many of its low bytes `sum` gives.
    pub width: u32,
    pub tags: Tags,
}

/// The last comparison, or the last result and zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flags {
    pub sides: [Linear; 2],
    pub size: u32,
    pub is_comparison: bool,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub cells: Cells,
    pub flags: Option<Rc<Flags>>,
    pub facts: Facts,
    /// The offsets from each input that may have been written.
    pub written: BTreeMap<Input, Range<i64>>,
}

/// Those that come to one place, which is as a rule only one.
pub type States = SmallVec<[State; 1]>;

impl Value {
    pub fn new(sum: impl Into<Linear>, tag: Tag) -> Self {
        Self {
            sum: sum.into(),
            width: 4,
            tags: Tags::of(tag),
        }
    }

    pub fn integer(sum: impl Into<Linear>) -> Self {
        let sum = sum.into();
        let tag = if sum.number() == Some(0) {
            Tag::Zero
        } else {
            Tag::Integer
        };
        Self::new(sum, tag)
    }

    pub fn input(input: Input) -> Self {
        Self::new(input.whole(), Tag::Input(input))
    }
}

/// The count or argument that a byte of the stack is part of.
pub fn listed(offset: i64) -> Option<Input> {
    match offset.div_euclid(4) {
        0 => Some(Input::Count),
        number @ 1..=MOST_ARGUMENTS => Some(Input::Argument(number as usize - 1)),
        _ => None,
    }
}

/// The distance of an address from the argument list, if that is fixed.
pub fn stack_offset(address: &Linear) -> Option<i64> {
    (address.sole() == Some(&Symbol::Stack)).then_some(address.constant)
}

impl State {
    pub fn get(&self, cell: Cell, locals: &mut Locals) -> Rc<Value> {
        self.cells.get(cell).cloned().unwrap_or_else(|| {
            Rc::new(match cell {
                Cell::Stack(offset)
                    if offset % 4 == 0
                        && let Some(input) = listed(offset) =>
                {
                    Value::input(input)
                }
                _ => Value::new(locals.unknown(Roots::new()), Tag::Spilled),
            })
        })
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        self.cells.insert(cell, Rc::new(value));
    }

    /// Where a register points in the stack, if that is fixed.
    pub fn depth(&self, register: u8) -> Option<i64> {
        stack_offset(&self.cells.get(Cell::Register(register))?.sum)
    }

    pub fn learn(&mut self, fact: Fact) {
        let facts = Rc::make_mut(&mut self.facts);
        if facts.len() == MOST_FACTS {
            facts.remove(0);
        }
        facts.push(Rc::new(fact));
    }

    /// Says whether any of them is new.
    pub fn note_written(&mut self, input: Input, offsets: &Range<i64>) -> bool {
        let old = self.written.get(&input).cloned();
        let new = old.as_ref().map_or(offsets.clone(), |old| {
            old.start.min(offsets.start)..old.end.max(offsets.end)
        });
        self.written.insert(input, new.clone());
        old != Some(new)
    }

    pub fn drop_dead_stack(&mut self) {
        if let Some(top) = self.depth(SP) {
            self.cells.drop_stack_below(top);
        }
    }

    /// The state where paths in these states meet.
    pub fn join(states: impl Into<States>, locals: &mut Locals) -> Option<Self> {
        let mut states = states.into();
        if states.len() <= 1 {
            return states.pop();
        }
        let mut joined = states[0].clone();
        for cell in differing(&states) {
            let values: Vec<_> = states.iter().map(|state| state.get(cell, locals)).collect();
            let is_same = values.iter().all(|value| *value == values[0]);
            let value = if is_same {
                values[0].clone()
            } else {
                Rc::new(one_of(&values, &states, locals))
            };
            joined.cells.insert(cell, value);
        }
        for state in &states[1..] {
            joined
                .flags
                .take_if(|flags| state.flags.as_ref() != Some(flags));
            Rc::make_mut(&mut joined.facts).retain(|fact| state.facts.contains(fact));
            for (&input, offsets) in &state.written {
                joined.note_written(input, offsets);
            }
        }
        joined.drop_dead_stack();
        Some(joined)
    }
}

/// The cells that do not hold one and the same value in all the states, in order.
fn differing(states: &[State]) -> Vec<Cell> {
    let mut differing = Vec::new();
    for other in &states[1..] {
        for (one, two) in [(&states[0], other), (other, &states[0])] {
            let cells = one.cells.all().iter();
            let unmatched = cells.filter(|(cell, value)| two.cells.get(*cell) != Some(value));
            differing.extend(unmatched.map(|&(cell, _)| cell));
        }
    }
    differing.sort_unstable();
    differing.dedup();
    differing
}

fn one_of(values: &[Rc<Value>], states: &[State], locals: &mut Locals) -> Value {
    let sum = if values.iter().all(|value| value.sum == values[0].sum) {
        values[0].sum.clone()
    } else {
        let cases = values
            .iter()
            .zip(states)
            .map(|(value, state)| (value.sum.clone(), state.facts.clone()));
        let roots = values
            .iter()
            .flat_map(|value| locals.roots(&value.sum))
            .collect();
        locals.add(Local {
            roots,
            cases: cases.collect(),
            ..Local::default()
        })
    };
    Value {
        sum,
        width: values.iter().map(|value| value.width).min().unwrap_or(4),
        tags: values
            .iter()
            .flat_map(|value| value.tags.iter().copied())
            .collect(),
    }
}
