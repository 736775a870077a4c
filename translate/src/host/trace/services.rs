//! Calls that a trace cannot follow: to the VMS library, by a table, and to unknown code.

use vaxeq_vax::isa::{AP, DataType};

use super::cells::Cell;
use super::linear::{Linear, Symbol};
use super::location::Location;
use super::state::{State, Tag, Value, stack_offset};
use super::{Event, Tracer, Use};
use crate::arguments::{Mechanism, Passing, Service};

impl Tracer<'_> {
    pub(super) fn external_subroutine(&mut self, name: &str, state: &mut State) {
        self.note(Event::Outside);
        if name.ends_with("$ANALYZE_SDESC_R2") {
            let descriptor = self.register(state, 0);
            let [length, text] = self.descriptor(state, &descriptor);
            for (number, sum) in (0..).zip([1.into(), length, text]) {
                state.set(Cell::Register(number), Value::integer(sum));
            }
            return;
        }
        for number in 0..AP {
            let mut value = self.read_cell(state, Cell::Register(number), 4);
            self.pass(state, &value, name);
            value.sum = self.locals.unknown(self.locals.roots(&value.sum));
            state.set(Cell::Register(number), value);
        }
        self.set_result(state, name, None);
    }

    pub(super) fn external_procedure(&mut self, name: &str, list: &Linear, state: &mut State) {
        let service = Service::named(name);
        self.note(Event::Outside);
        let arguments = self.arguments(name, list, state);
        if let ([descriptor, length, text], true) =
            (&arguments[..], name.ends_with("$ANALYZE_SDESC"))
        {
            let parts = self.descriptor(state, &descriptor.sum);
            for ((to, size), part) in [(length, 2), (text, 4)].into_iter().zip(parts) {
                self.write(
                    state,
                    &Location::Memory(to.sum.clone()),
                    size,
                    Use::Integer,
                    vec![Value::integer(part)],
                );
            }
        } else {
            for index in 0..arguments.len() {
                let passing = service.map(|service| service.argument(index));
                if self
                    .serve(state, passing.unwrap_or_default(), &arguments, index)
                    .is_none()
                {
                    self.pass(state, &arguments[index], name);
                }
            }
        }
        self.set_result(state, name, service.and_then(|service| service.float));
    }

    /// None, unless their count is a constant.
    fn arguments(&mut self, name: &str, list: &Linear, state: &mut State) -> Vec<Value> {
        let mut longword = |nth: i64| {
            self.load(state, &(list.clone() + 4 * nth), 4, Use::Copy)
                .remove(0)
        };
        if let Some(count) = longword(0).sum.number() {
            return (1..=count & 255).map(longword).collect();
        }
        if stack_offset(list).is_some_and(|offset| offset >= 0) {
            self.note(Event::Lost("it passes on its whole argument list"));
        } else {
            self.pass(state, &Value::integer(list.clone()), name);
        }
        Vec::new()
    }

    /// Of a mathematical routine that is not in the table, the result's type is in doubt.
    fn set_result(&mut self, state: &mut State, name: &str, float: Option<DataType>) {
        let mut result = self.unknown(float.map_or(Tag::Integer, Tag::Float));
        if name.starts_with("MTH$") {
            result.tags.insert(Tag::Float(DataType::F));
        }
        state.set(Cell::Register(0), result);
        state.set(Cell::Register(1), self.unknown(Tag::Integer));
        state.flags = None;
    }

    /// Does with an argument what the table says, if that says enough.
    fn serve(
        &mut self,
        state: &mut State,
        passing: Passing,
        arguments: &[Value],
        index: usize,
    ) -> Option<()> {
        self.consume(&arguments[index], Use::Copy);
        let is_written = passing.is_written();
        let mut address = arguments[index].sum.clone();
        let size = match passing.mechanism {
            Mechanism::Unknown | Mechanism::ItemList | Mechanism::MessageVector => return None,
            Mechanism::Value => return Some(()),
            Mechanism::Float => 4.into(),
            Mechanism::Descriptor => {
                let [length, text] = self.descriptor(state, &address);
                // An empty one of the routine's own is dynamic, and comes back with another length.
                if is_written && length.number() == Some(0) {
                    self.touch_bytes(state, &address, 8.into(), Use::Integer, true);
                }
                address = text;
                length
            }
            // With no length, `$QIO` may take the address for a routine's.
            Mechanism::SizeFollows => Some(arguments.get(index + 1)?.sum.clone())
                .filter(|length| length.number() != Some(0))?,
            Mechanism::SizePrecedes => arguments[index - 1].sum.clone(),
            Mechanism::SizedBy(index) => arguments
                .get(usize::from(index))
                .map_or(4.into(), |size| size.sum.clone()),
            Mechanism::SizeWordPrecedes => self.word(state, arguments[index - 1].sum.clone()),
            Mechanism::Bytes(bytes) => i64::from(bytes).into(),
        };
        self.note_number(&size);
        let usage = if passing.mechanism == Mechanism::Float {
            Use::Float(DataType::F)
        } else {
            Use::Integer
        };
        self.touch_bytes(state, &address, size, usage, is_written);
        Some(())
    }

    fn word(&mut self, state: &State, address: Linear) -> Linear {
        let word = self
            .read(state, &Location::Memory(address), 2, Use::Integer)
            .remove(0);
        self.narrow(word.sum, 2, false)
    }

    /// The length and the address of the text.
    fn descriptor(&mut self, state: &State, address: &Linear) -> [Linear; 2] {
        let text = self
            .read(
                state,
                &Location::Memory(address.clone() + 4),
                4,
                Use::Integer,
            )
            .remove(0);
        [self.word(state, address.clone()), text.sum]
    }

    /// Gives a value to unknown code, which may follow it into the stack.
    pub(super) fn pass(&mut self, state: &mut State, value: &Value, name: &str) {
        let mut values = vec![value.clone()];
        if value.sum.factor(&Symbol::Stack) == 1 {
            let start = value.sum.constant;
            let offsets = start..if start < 0 { i64::MAX } else { start + 4 };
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
