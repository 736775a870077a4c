//! Reads and writes operands. The stack is followed; other memory is recorded.

use std::ops::Range;
use std::rc::Rc;

use super::cells::Cell;
use super::linear::{Linear, Part, Symbol};
use super::locals::{Root, Roots};
use super::location::Location;
use super::state::{State, Tag, Tags, Value, listed, stack_offset};
use super::{Access, Event, Tracer, Use};
use crate::arguments::extend;

/// The size of the access that starts at an operand's `nth` longword, if one does. A copy moves
/// longwords that may be of different types.
fn portion(nth: u32, size: u32, usage: Use) -> Option<Linear> {
    match usage {
        Use::Copy => Some(size.min(4)),
        _ => (nth == 0).then_some(size),
    }
    .map(|size| i64::from(size).into())
}

impl Tracer<'_> {
    pub(super) fn note_number(&mut self, sum: &Linear) {
        if let [(Symbol::Part(_), 1)] | [(Symbol::Part(_), 1), (Symbol::Local(_), -1)] =
            &sum.terms[..]
        {
            for root in self.locals.roots(sum) {
                self.note(Event::Number(root));
            }
        }
    }

    pub(super) fn consume(&mut self, value: &Value, usage: Use) {
        for &tag in value.tags.iter() {
            if matches!(tag, Tag::Input(_) | Tag::Read(_) | Tag::Spilled) {
                self.note(Event::Used(tag, usage));
            }
        }
    }

    /// A register as an address or an index.
    pub(super) fn register(&mut self, state: &State, number: u8) -> Linear {
        let value = self.read_cell(state, Cell::Register(number), 4);
        self.consume(&value, Use::Integer);
        value.sum
    }

    pub(super) fn read_cell(&mut self, state: &State, cell: Cell, size: u32) -> Value {
        let mut value = Rc::unwrap_or_clone(state.get(cell, &mut self.locals));
        if value.width < size {
            value.sum = self.locals.unknown(Roots::new());
        }
        value.width = size;
        value
    }

    /// The number that the low `size` bytes of a sum stand for.
    pub(super) fn narrow(&mut self, sum: Linear, size: u32, signed: bool) -> Linear {
        if size >= 4 {
            return sum;
        }
        let is_plain = sum.sole().is_some() && sum.constant == 0;
        let fits = |own: u32| own < size || (own == size && !signed);
        let is_exact = match sum.terms.last() {
            None => return extend(sum.constant as u64, size, signed).into(),
            Some(&(Symbol::Local(id), _)) if is_plain => self.locals.0[id].size.is_some_and(fits),
            // A count that is kept in a byte moves down from where it starts.
            Some(&(Symbol::Local(_), factor)) => factor < 0,
            Some(_) => is_plain,
        };
        if size == 1 && !is_exact {
            return if signed {
                self.locals.between(-128, 127)
            } else {
                self.unsigned(size)
            };
        }
        let is_counted = sum
            .terms
            .iter()
            .all(|(symbol, _)| matches!(symbol, Symbol::Local(_)));
        let mut narrowed = Linear::from(match sum.terms[0].1 {
            ..0 if is_counted && sum.constant < -1 => extend(sum.constant as u64, size, signed),
            _ => sum.constant,
        });
        for (mut symbol, factor) in sum.terms {
            if let Symbol::Part(part) = &mut symbol
                && part.size >= size
            {
                (part.size, part.signed) = (size, signed);
                if part.offset == Some(0) && size == 2 {
                    self.note(Event::Word(part.input));
                }
            }
            narrowed = narrowed + Linear::from(symbol) * factor;
        }
        narrowed
    }

    fn unsigned(&mut self, size: u32) -> Linear {
        let sum = self.locals.masked((1 << (8 * size)) - 1);
        self.locals.last().size = Some(size);
        self.locals.last().is_fresh = true;
        sum
    }

    /// Gives a value for each longword.
    pub(super) fn read(
        &mut self,
        state: &State,
        at: &Location,
        size: u32,
        usage: Use,
    ) -> Vec<Value> {
        let longwords = 0..size.div_ceil(4) as u8;
        let values = match at {
            Location::Constant(sum) => longwords
                .map(|nth| {
                    if nth == 0 {
                        Value::integer(sum.clone())
                    } else {
                        self.unknown(Tag::Zero)
                    }
                })
                .collect(),
            Location::Register(first) => longwords
                .map(|nth| self.read_cell(state, Cell::Register(first + nth), size.min(4)))
                .collect(),
            Location::Memory(address) => self.load(state, address, size, usage),
        };
        if usage != Use::Copy {
            self.consume(&values[0], usage);
            values[1..]
                .iter()
                .for_each(|rest| self.consume(rest, Use::Copy));
        }
        values
    }

    pub(super) fn load(
        &mut self,
        state: &State,
        address: &Linear,
        size: u32,
        usage: Use,
    ) -> Vec<Value> {
        let longword = |nth: u32| {
            let address = address.clone() + i64::from(4 * nth);
            let tag = match portion(nth, size, usage) {
                _ if address.factor(&Symbol::Stack) == 1 && stack_offset(&address).is_none() => {
                    self.touch(state, &address, 4.into(), usage, None);
                    Tag::Spilled
                }
                Some(size) => Tag::Read(self.touch(state, &address, size, usage, None)),
                None => Tag::High,
            };
            let width = size.min(4);
            match stack_offset(&address) {
                Some(offset) => self.read_cell(state, Cell::Stack(offset), width),
                None => Value {
                    width,
                    ..Value::new(self.fetch(state, address, width), tag)
                },
            }
        };
        (0..size.div_ceil(4)).map(longword).collect()
    }

    /// What memory holds: a part of an input, unless the routine may have changed it.
    fn fetch(&mut self, state: &State, address: Linear, size: u32) -> Linear {
        let inputs = self
            .locals
            .roots(&address)
            .into_iter()
            .filter_map(|root| match root {
                Root::Input(input) => Some(input),
                Root::Fetched(..) => None,
            });
        let mut roots = Roots::new();
        for input in inputs {
            let offset = (address.clone() - input.whole()).number();
            let is_written = |offset| {
                state.written.get(&input).is_some_and(|written| {
                    offset < written.end && written.start < offset + i64::from(size)
                })
            };
            if offset.is_some_and(|offset| !is_written(offset)) {
                if offset == Some(0) && size == 2 {
                    self.note(Event::Word(input));
                }
                return Symbol::Part(Part {
                    input,
                    offset,
                    size,
                    signed: size == 4,
                })
                .into();
            }
            roots.insert(Root::Fetched(input, offset));
        }
        if size == 4 {
            return self.locals.unknown(roots);
        }
        let sum = self.unsigned(size);
        self.locals.last().address = (size == 1).then_some(address);
        sum
    }

    /// Records an access, and gives its identity.
    pub(super) fn touch(
        &mut self,
        state: &State,
        address: &Linear,
        size: Linear,
        usage: Use,
        stored: Option<Tags>,
    ) -> u64 {
        let identity = self.next_identity();
        if matches!(usage, Use::Float(_)) && address.factor(&Symbol::Stack) == 1 {
            self.note(Event::FloatOnStack);
        }
        if address.factor(&Symbol::Stack) != 1 {
            let (address, facts) = (address.clone(), state.facts.clone());
            self.note(Event::Access(Access {
                identity,
                address,
                size,
                facts,
                usage,
                stored,
            }));
        } else if address.constant >= 0 && size.number() != Some(0) {
            let Some((first, size)) = stack_offset(address).zip(size.number()) else {
                self.note(Event::Lost("it takes any number of arguments"));
                return identity;
            };
            for input in (first..first + size).step_by(4).filter_map(listed) {
                self.note(Event::Used(Tag::Input(input), Use::Copy));
            }
        }
        identity
    }

    pub(super) fn write(
        &mut self,
        state: &mut State,
        at: &Location,
        size: u32,
        usage: Use,
        values: Vec<Value>,
    ) {
        for (nth, mut value) in (0..).zip(values) {
            value.width = size.min(4);
            match at {
                Location::Register(first) => self.write_register(state, first + nth, value),
                Location::Memory(address) => {
                    let address = address.clone() + i64::from(4 * nth);
                    if let Some(size) = portion(nth.into(), size, usage) {
                        self.overwrite(state, &address, size, usage, value.tags.clone());
                    }
                    match stack_offset(&address) {
                        Some(offset) => state.set(Cell::Stack(offset), value),
                        None if address.factor(&Symbol::Stack) == 1 => self.spill(&value),
                        None => self.keep(&value),
                    }
                }
                Location::Constant(_) => {}
            }
        }
    }

    pub(super) fn keep(&mut self, value: &Value) {
        self.consume(value, Use::Copy);
        if value.width == 4 {
            self.note(Event::Kept(value.sum.clone()));
        }
    }

    fn write_register(&mut self, state: &mut State, number: u8, mut value: Value) {
        let old = state.cells.get(Cell::Register(number));
        if old.is_some_and(|old| old.width >= 4 && old.sum.number() == Some(0)) {
            (value.sum, value.width) = (self.narrow(value.sum, value.width, false), 4);
        }
        state.set(Cell::Register(number), value);
    }

    /// Records a write, and forgets what the memory held.
    pub(super) fn overwrite(
        &mut self,
        state: &mut State,
        address: &Linear,
        size: Linear,
        usage: Use,
        tags: Tags,
    ) {
        self.touch(state, address, size.clone(), usage, Some(tags));
        if address.factor(&Symbol::Stack) == 1 {
            let offset = address.clone() - Symbol::Stack;
            let reach = self.reach(state, &offset, &size);
            return self.forget_stack(state, reach.start.max(offset.constant)..reach.end);
        }
        for root in self.locals.roots(address) {
            if let Root::Input(input) = root {
                let reach = self.reach(state, &(address.clone() - input.whole()), &size);
                state.note_written(input, &reach);
            }
        }
    }

    fn reach(&self, state: &State, offset: &Linear, size: &Linear) -> Range<i64> {
        let (start, _) = self.locals.range(offset, &state.facts, 0);
        let (_, end) = self
            .locals
            .range(&(offset.clone() + size.clone()), &state.facts, 0);
        start.unwrap_or(i64::MIN)..end.unwrap_or(i64::MAX)
    }
}
