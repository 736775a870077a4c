//! Makes a trial fit what the C's types and the user's settings say of its inputs.
//!
//! Types say where pointers and floating-point numbers are. They never narrow an integer: only the
//! original sets ranges.

use vaxeq_translate::arguments::{Expression, Form, Inputs};

use super::site::Site;
use super::sort::Sort;
use super::values::Values;
use crate::behaviour::contract::{Contract, Kind, Parameter, Scalar, ShapeId};
use crate::behaviour::original::bits_of;
use crate::behaviour::trial::{Buffer, Call, MOST_LENGTH, Pointer, Region, Source, Trial, Value};

/// How deep new structures that point to others are made.
const DEEPEST_NEW: u32 = 3;

/// `None` if the trial cannot be made to fit.
pub fn conform(contract: &Contract, values: &mut Values, trial: &mut Trial) -> Option<()> {
    let old = trial.buffers.len();
    let mut conformer = Conformer {
        contract,
        values,
        trial,
        old,
        visited: 0,
        has_lists: false,
    };
    conformer
        .trial
        .buffers
        .iter_mut()
        .for_each(|buffer| (buffer.shape, buffer.fixed) = Default::default());
    for call in 0..conformer.trial.calls.len() {
        let interface = &contract.interfaces[conformer.trial.calls[call].routine];
        let is_free = |parameter: &&Parameter| {
            let is_integer = matches!(parameter.scalar.kind, Kind::Integer { .. });
            is_integer
                && parameter.form == Form::Inferred
                && matches!(parameter.from, Expression::Argument(_))
        };
        interface
            .parameters
            .iter()
            .filter(|parameter| !is_free(parameter))
            .try_for_each(|parameter| conformer.parameter(call, parameter))?;
        if !interface.is_natural() {
            for &(register, scalar) in &contract.registers {
                conformer.held(
                    call,
                    &Expression::Register(register.number as u8),
                    scalar,
                    false,
                )?;
            }
        }
    }
    if !contract.ours() {
        (0..conformer.trial.patches.len()).try_for_each(|index| conformer.patch(index))?;
    }
    let Conformer {
        visited, has_lists, ..
    } = conformer;
    // What nothing leads to any more has lost its shape, and its pointers would not fit.
    let is_loose =
        |(index, buffer): (usize, &Buffer)| visited >> index & 1 == 0 && !buffer.links.is_empty();
    if !contract.ours() && trial.buffers.iter().enumerate().any(is_loose) {
        let reachable = trial.reachable();
        trial
            .buffers
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| !reachable.contains(index))
            .for_each(|(_, buffer)| buffer.links.clear());
    }
    if has_lists {
        super::lists::mend(contract, trial);
    }
    Some(())
}

struct Conformer<'a> {
    contract: &'a Contract<'a>,
    values: &'a mut Values,
    trial: &'a mut Trial,
    /// How many buffers there were at the start.
    old: usize,
    /// A bit for each buffer that has its shape.
    visited: u64,
    has_lists: bool,
}

impl Conformer<'_> {
    fn parameter(&mut self, call: usize, parameter: &Parameter) -> Option<()> {
        let is_memory = !matches!(parameter.form, Form::Inferred | Form::Value);
        let mut scalar = parameter.scalar;
        if is_memory && !scalar.is_pointer() {
            scalar.kind = Kind::Pointer {
                to: ShapeId::default(),
                to_const: false,
            };
        } else if parameter.form == Form::Value && scalar.is_pointer() {
            scalar = Scalar::LONG;
        }
        self.held(call, &parameter.from, scalar, true)?;
        match self.trial.calls[call]
            .get(&parameter.from, 0)
            .and_then(Value::pointer)
        {
            Some(_) if parameter.form == Form::Value => None,
            Some(pointer) if is_memory => self.form(
                call,
                &parameter.form,
                pointer.buffer().filter(|_| pointer.1 == 0)?,
            ),
            _ => Some(()),
        }
    }

    /// Conforms an argument or register. One that is `needed` is given a value if it has none.
    fn held(&mut self, call: usize, from: &Expression, scalar: Scalar, needed: bool) -> Option<()> {
        let unset =
            || (needed && matches!(from, Expression::Register(_))).then_some(Value::Number(1));
        let Some(low) = self.trial.calls[call].get(from, 0).or_else(unset) else {
            return Some(());
        };
        if let (Kind::Float(format), 8) = (scalar.kind, scalar.vax_size) {
            let high = self.trial.calls[call]
                .get(from, 1)
                .and_then(Value::number)
                .unwrap_or(0);
            let bits = self
                .values
                .tame_float(format, u64::from(high) << 32 | u64::from(low.number()?));
            (0..2).for_each(|next| {
                self.trial.calls[call].set(from, next, Value::Number((bits >> (32 * next)) as u32))
            });
        } else if needed || low.pointer().is_some() {
            let value = self.value(low, scalar, 0)?;
            self.trial.calls[call].set(from, 0, value);
        }
        Some(())
    }

    fn value(&mut self, value: Value, scalar: Scalar, depth: u32) -> Option<Value> {
        Some(match (scalar.kind, value) {
            (Kind::Bool | Kind::Float(_), Value::Pointer(_)) => return None,
            (Kind::Bool, Value::Number(number)) => Value::Number(number & 1),
            (Kind::Float(format), Value::Number(bits)) => {
                Value::Number(self.values.tame_float(format, bits.into()) as u32)
            }
            (_, Value::Number(0)) => value,
            (Kind::Callback(external), _) => Value::Pointer(Pointer(Region::External(external), 0)),
            (Kind::Pointer { to, .. }, _) => {
                let pointer = value.pointer().or_else(|| self.trial.new_buffer())?;
                self.visit(pointer, to, depth)?;
                Value::Pointer(pointer)
            }
            _ => value,
        })
    }

    fn visit(&mut self, pointer: Pointer, id: ShapeId, depth: u32) -> Option<()> {
        let Some(index) = pointer.buffer() else {
            return Some(());
        };
        let shapes = &self.contract.shapes;
        let (shape, buffer) = (&shapes[id], &mut self.trial.buffers[index]);
        let first_visit = self.visited >> index & 1 == 0;
        self.visited |= 1 << index;
        if !first_visit
            && buffer.shape != id
            && !(shape.is_plain() && shapes[buffer.shape].is_plain())
        {
            return None;
        }
        if !shape.is_plain() && pointer.1 % shape.vax_size != 0 {
            return None;
        }
        let had = buffer.extent();
        if first_visit
            && shape.is_plain()
            && (had.start, had.end, pointer.1) == (0, shape.vax_size, 0)
        {
            buffer.shape = id;
            return Some(());
        }
        let element = if shape.vax_size > 1 || !shape.is_plain() {
            pointer.1..pointer.1 + shape.vax_size
        } else {
            pointer.1..pointer.1
        };
        let wanted = shape.whole(had.start.min(element.start)..had.end.max(element.end));
        if wanted != had {
            (wanted.len() <= MOST_LENGTH as usize).then_some(())?;
            self.values.grow(buffer, wanted.clone());
        }
        if !first_visit {
            return Some(());
        }
        buffer.shape = id;
        self.has_lists |= shape.links.is_some();
        if shape.is_plain() {
            return Some(());
        }
        let mut fits = Some(());
        shape.each_part(wanted, |part| {
            if !part.scalar.is_plain() {
                fits = fits.and_then(|()| {
                    self.member(
                        index,
                        part.vax,
                        part.scalar,
                        depth,
                        !had.contains(&part.vax) || index >= self.old,
                    )
                });
            }
        });
        fits
    }

    fn member(
        &mut self,
        index: usize,
        offset: i32,
        scalar: Scalar,
        depth: u32,
        is_new: bool,
    ) -> Option<()> {
        let buffer = &mut self.trial.buffers[index];
        let mut bits = bits_of(buffer.slice(offset, scalar.vax_size));
        if is_new && scalar.is_pointer() {
            let goes_on = scalar.pointee() != buffer.shape || self.values.rng.bool();
            bits = u64::from(goes_on && depth < DEEPEST_NEW);
        }
        let held = buffer
            .link(offset)
            .map_or(Value::Number(bits as u32), Value::Pointer);
        let bits = match scalar.kind {
            Kind::Float(format) => self.values.tame_float(format, bits),
            Kind::Integer { .. } | Kind::Bytes => return Some(()),
            _ => match self.value(held, scalar, depth + u32::from(is_new))? {
                Value::Number(number) => number.into(),
                Value::Pointer(pointer) => {
                    Site::Buffer { index, offset }.point(self.trial, pointer);
                    return Some(());
                }
            },
        };
        let bytes = self.trial.buffers[index].slice(offset, scalar.vax_size);
        bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        Some(())
    }

    fn form(&mut self, call: usize, form: &Form, index: usize) -> Option<()> {
        let is_new = index >= self.old;
        if is_new && matches!(form, Form::String | Form::Counted) {
            let length = self.values.small() as i32;
            let buffer = &mut self.trial.buffers[index];
            buffer.cover(0..length + 1);
            self.values.fill_as(Sort::Text, &mut buffer.bytes);
            buffer.bytes[0] = if *form == Form::Counted {
                length as u8
            } else {
                buffer.bytes[0]
            };
        }
        let buffer = &mut self.trial.buffers[index];
        let length = match form {
            Form::Buffer(size) => size.value(&Numbers(&self.trial.calls[call]))?,
            Form::Counted => 1 + bits_of(buffer.slice(0, 1)) as i64,
            Form::Descriptor => 8,
            _ => {
                let text = buffer.slice(0, MOST_LENGTH);
                let end = text
                    .iter()
                    .position(|&byte| byte == 0)
                    .unwrap_or(text.len().saturating_sub(1));
                buffer.cut(end as i32);
                buffer.cover(0..end as i32 + 1);
                end as i64 + 1
            }
        };
        self.resize(index, length)?;
        if *form == Form::Descriptor {
            let site = Site::Buffer { index, offset: 0 };
            if is_new {
                site.set(
                    self.trial,
                    4,
                    Value::Number(0x010E_0000 | self.values.small()),
                );
            }
            let text = self.trial.buffers[index]
                .link(4)
                .or_else(|| self.trial.new_buffer())?;
            site.plus(4).point(self.trial, text);
            let length = bits_of(self.trial.buffers[index].slice(0, 2)) as i64;
            self.resize(text.buffer().filter(|&text| text != index)?, length)?;
        }
        Some(())
    }

    fn resize(&mut self, index: usize, length: i64) -> Option<()> {
        let length = u32::try_from(length)
            .ok()
            .filter(|&length| length <= MOST_LENGTH)? as i32;
        let buffer = &mut self.trial.buffers[index];
        let shape = &self.contract.shapes[buffer.shape];
        let length = if shape.is_plain() {
            length
        } else {
            shape.whole(0..length).end
        };
        self.values.grow(buffer, 0..length);
        buffer.cut(length);
        buffer.fixed = true;
        Some(())
    }

    fn patch(&mut self, index: usize) -> Option<()> {
        let (contract, patch) = (self.contract, self.trial.patches[index]);
        let in_shape = |shape: ShapeId, offset: i32, size: u8| {
            contract.shapes[shape]
                .part_at(offset, size.into())
                .map(|part| part.scalar)
        };
        let scalar = match patch.to {
            Source::Answer(occasion) => contract.externals[usize::from(occasion.external)]
                .result
                .filter(|_| patch.offset == 0),
            Source::Static(region) => {
                let mapping = &contract.statics.mappings
                    [contract.statics.containing(Pointer(region, patch.offset))?];
                let shape = &contract.shapes[mapping.shape];
                let offset = patch.offset - mapping.start.1;
                // Of a wider number the first longword is enough: it has the exponent.
                let wide = shape
                    .part_at(offset, 8)
                    .map(|part| part.scalar)
                    .filter(|scalar| scalar.kind != Kind::Bytes && patch.size == 4);
                Some(in_shape(mapping.shape, offset, patch.size).or(wide)?)
            }
            Source::Output { of, argument, via } => {
                let parameter = contract.externals[usize::from(of.external)]
                    .parameters
                    .get(usize::from(argument));
                let outer =
                    parameter.map_or(ShapeId::default(), |parameter| parameter.scalar.pointee());
                let inner = |via: u16| {
                    in_shape(outer, via.into(), 4).map_or(ShapeId::default(), Scalar::pointee)
                };
                let shape = via.map_or(outer, inner);
                Some(in_shape(shape, patch.offset, patch.size)?)
            }
        };
        if let Some(scalar) = scalar {
            self.trial.patches[index].value = self.value(patch.value, scalar, 0)?;
        }
        Some(())
    }
}

/// A call's numbers, before there is memory to look at.
struct Numbers<'a>(&'a Call);

impl Inputs for Numbers<'_> {
    fn argument(&self, index: usize) -> Option<u32> {
        self.0.arguments.get(index)?.number()
    }

    fn register(&self, number: u8) -> u32 {
        self.0.register(number).and_then(Value::number).unwrap_or(0)
    }

    fn count(&self) -> usize {
        self.0.arguments.len()
    }

    fn load(&self, _: u32, _: u32) -> Option<u32> {
        None
    }
}
