//! Turns a trial, and what the original did with it, into a script and buffers for the driver.

use std::ops::Range;

use smallvec::SmallVec;
use vaxeq_translate::arguments::Expression;

use super::addresses::Addresses;
use super::glue::MOST_VARIADIC;
use super::protocol::*;
use super::{GUARD_AFTER, GUARD_BEFORE, LOWEST_POINTER, Placed};
use crate::behaviour::contract::{Contract, Scalar, Shape};
use crate::behaviour::original::{Event, Record, Space, Target, Written, bits_of};
use crate::behaviour::trial::{Call, Pointer, Source, Trial, Value};
use crate::pair::Style;

/// The trial has a value that the C has no way to be given.
pub struct Unfit;

pub struct Encoder<'a> {
    pub contract: &'a Contract<'a>,
    pub space: &'a Space,
    pub addresses: &'a Addresses<'a>,
    pub trial: &'a Trial,
    pub record: &'a Record,
    /// For each buffer, the place in the shared memory of its offset zero.
    pub origins: &'a [usize],
}

impl Encoder<'_> {
    fn placed(&self) -> Placed<'_> {
        Placed {
            contract: self.contract,
            addresses: self.addresses,
            trial: self.trial,
            origins: self.origins,
        }
    }

    /// The C's bits for a value. A second longword is for a scalar that takes two.
    #[inline]
    fn bits(&self, value: Value, high: u32, scalar: Scalar) -> Result<u64, Unfit> {
        match value {
            Value::Number(low) => Ok(scalar.to_c(u64::from(high) << 32 | u64::from(low))),
            Value::Pointer(pointer) => {
                let value = self
                    .addresses
                    .value(self.placed().counterparts(pointer).next().ok_or(Unfit)?);
                (scalar.c_size >= 8 || value >> (8 * scalar.c_size) == 0)
                    .then_some(value)
                    .ok_or(Unfit)
            }
        }
    }

    /// Lays out the VAX bytes at these offsets as the C has them. `to` starts at the same element.
    fn convert(
        &self,
        shape: &Shape,
        offsets: Range<i32>,
        from: &[u8],
        links: impl Iterator<Item = (i32, Pointer)>,
        to: &mut [u8],
    ) -> Result<(), Unfit> {
        let first = shape.c_offset(offsets.start);
        let mut store = |at: i32, bytes: &[u8]| {
            to[(at - first) as usize..][..bytes.len()].copy_from_slice(bytes)
        };
        shape.each_part(offsets.clone(), |part| {
            let bytes =
                &from[(part.vax - offsets.start) as usize..][..part.scalar.vax_size as usize];
            match part.scalar.c_size as usize {
                _ if part.scalar.is_plain() => store(part.c, bytes),
                size => store(
                    part.c,
                    &part.scalar.to_c(bits_of(bytes)).to_le_bytes()[..size.min(8)],
                ),
            }
        });
        for (offset, pointer) in links.filter(|(offset, _)| offsets.contains(offset)) {
            let part = shape
                .part_at(offset, 4)
                .filter(|_| offset + 4 <= offsets.end)
                .ok_or(Unfit)?;
            let bits = self.bits(Value::Pointer(pointer), 0, part.scalar)?;
            store(
                part.c,
                &bits.to_le_bytes()[..part.scalar.c_size.min(8) as usize],
            );
        }
        Ok(())
    }

    pub fn buffers(&self, area: &mut [u8]) -> Result<(), Unfit> {
        for (index, buffer) in self.trial.buffers.iter().enumerate() {
            let (shape, body) = (
                &self.contract.shapes[buffer.shape],
                self.placed().body(index),
            );
            area[body.start - GUARD_BEFORE.len()..body.start].copy_from_slice(&GUARD_BEFORE);
            area[body.end..][..GUARD_AFTER.len()].copy_from_slice(&GUARD_AFTER);
            if shape.is_plain() && buffer.links.is_empty() {
                area[body].copy_from_slice(&buffer.bytes);
                continue;
            }
            area[body.clone()].fill(GUARD_BEFORE[0]);
            self.convert(
                shape,
                buffer.extent(),
                &buffer.bytes,
                buffer.links.iter().copied(),
                &mut area[body],
            )?;
        }
        Ok(())
    }

    /// The C's address and length of statics that the original wrote.
    fn written(&self, written: &Written) -> Option<[u64; 2]> {
        let mapping = &self.contract.statics.mappings[written.mapping];
        let offsets = self.contract.shapes[mapping.shape].c_range(written.offsets());
        Some([
            self.addresses.mappings[written.mapping]? + offsets.start as u64,
            offsets.len() as u64,
        ])
    }

    /// `hot` is the data that are looked at after every trial.
    pub fn script(
        &self,
        number: usize,
        hot: &[Range<u64>],
        script: &mut Script,
    ) -> Result<(), Unfit> {
        script.put(&[OP_TRIAL, number as u64]);
        let expected = script.open();
        for event in &self.record.events {
            self.expect(event, script)?;
        }
        script.put(&[NO_STUB]);
        script.close(expected);
        let written = self
            .record
            .written
            .iter()
            .filter_map(|written| self.written(written));
        // What an earlier trial changed here by mistake must be noticed before it is overwritten.
        let is_hot = |[address, length]: [u64; 2]| {
            hot.iter()
                .any(|range| range.start <= address && address + length <= range.end)
        };
        written
            .clone()
            .filter(|&span| !is_hot(span))
            .for_each(|[address, length]| script.put(&[OP_COLLECT, address, length]));
        for preset in &self.record.preset {
            self.preset(preset, script)?;
        }
        for (index, call) in self.trial.calls.iter().enumerate() {
            self.call(index, call, script)?;
        }
        for stored in &self.record.stored {
            if let Some(address) = self.placed().counterpart(stored.place) {
                self.capture(&stored.targets, Some(address), script);
            }
        }
        written.for_each(|[address, length]| {
            script.put(&[OP_PEEK, address, length, OP_RESTORE, address, length])
        });
        hot.iter()
            .for_each(|range| script.put(&[OP_COLLECT, range.start, range.end - range.start]));
        Ok(())
    }

    fn preset(&self, preset: &Written, script: &mut Script) -> Result<(), Unfit> {
        let [address, length] = self.written(preset).ok_or(Unfit)?;
        let mapping = &self.contract.statics.mappings[preset.mapping];
        let own = self
            .trial
            .patches
            .iter()
            .filter(|patch| patch.to == Source::Static(mapping.start.0));
        let links =
            own.filter_map(|patch| Some((patch.offset - mapping.start.1, patch.value.pointer()?)));
        let mut bytes: SmallVec<[u8; 64]> = SmallVec::from_elem(0, length as usize);
        self.convert(
            &self.contract.shapes[mapping.shape],
            preset.offsets(),
            self.record.slice(&preset.bytes),
            links,
            &mut bytes,
        )?;
        script.put(&[OP_POKE, address]);
        script.put_bytes(&bytes);
        Ok(())
    }

    fn call(&self, index: usize, call: &Call, script: &mut Script) -> Result<(), Unfit> {
        let interface = &self.contract.interfaces[call.routine];
        let register = |number: u8| self.trial.register(index, number);
        let argument = |index: usize| {
            call.arguments
                .get(index)
                .copied()
                .unwrap_or(Value::Number(0))
        };
        let codes = self.contract.codes_on_entry(self.trial, index);
        let mut words: SmallVec<[u64; 32]> = SmallVec::new();
        match interface.routine.style {
            Style::Ours => {
                let more = [
                    call.register(12).unwrap_or(Value::Number(0)),
                    Value::Number(codes),
                    Value::Number(call.arguments.len() as u32),
                ];
                for value in (0..12)
                    .map(register)
                    .chain(more)
                    .chain(call.arguments.iter().copied())
                {
                    words.push(self.bits(value, 0, Scalar::LONG)?);
                }
            }
            Style::Register => {
                self.set_registers(&|number| Some(register(number)), codes, script)?
            }
            Style::Natural => {
                for parameter in &interface.parameters {
                    let [low, high] = match parameter.from {
                        Expression::Argument(index) => [argument(index), argument(index + 1)],
                        Expression::Register(number) => [register(number), register(number + 1)],
                        _ => [Value::Number(call.arguments.len() as u32); 2],
                    };
                    words.push(self.bits(low, high.number().unwrap_or(0), parameter.scalar)?);
                }
                if interface.variadic {
                    let word = Scalar {
                        c_size: self.contract.subject.compiler.pointer_size,
                        ..Scalar::LONG
                    };
                    for index in 0..MOST_VARIADIC {
                        words.push(self.bits(
                            argument(interface.declared_arguments() + index),
                            0,
                            word,
                        )?);
                    }
                }
            }
        }
        script.put(&[
            OP_CALL,
            call.routine as u64,
            self.addresses.functions[call.routine].ok_or(Unfit)?,
            words.len() as u64,
        ]);
        script.put(&words);
        let Some(returned) = self.record.returns.get(index) else {
            return Ok(());
        };
        if interface.routine.style == Style::Register {
            self.peek_registers(script);
        }
        self.capture(&returned.targets, None, script);
        Ok(())
    }

    fn set_registers(
        &self,
        value: &dyn Fn(u8) -> Option<Value>,
        codes: u32,
        script: &mut Script,
    ) -> Result<(), Unfit> {
        for (&(register, scalar), address) in self
            .contract
            .registers
            .iter()
            .zip(&self.addresses.registers)
        {
            let value = match register.codes {
                0 => value(register.number as u8),
                15 => Some(Value::Number(codes & 15)),
                code => Some(Value::Number((codes & code != 0).into())),
            };
            let Some(value) = value else { continue };
            script.put(&[OP_POKE, address.ok_or(Unfit)?]);
            script.put_bytes(
                &self.bits(value, 0, scalar)?.to_le_bytes()[..scalar.c_size.min(8) as usize],
            );
        }
        Ok(())
    }

    fn peek_registers(&self, script: &mut Script) {
        for ((_, scalar), address) in self
            .contract
            .registers
            .iter()
            .zip(self.addresses.registers.iter().flatten())
        {
            script.put(&[OP_PEEK, *address, scalar.c_size.min(8).into()]);
        }
    }

    fn expect(&self, event: &Event, script: &mut Script) -> Result<(), Unfit> {
        let index = usize::from(event.occasion.external);
        let external = &self.contract.externals[index];
        let answer = [0, 1].map(|at| {
            let patch = self.trial.patches.iter().rfind(|patch| {
                patch.to == Source::Answer(event.occasion) && patch.offset / 4 == at as i32
            });
            patch
                .map(|patch| patch.value)
                .filter(|value| value.pointer().is_some())
                .unwrap_or(Value::Number(event.answer[at]))
        });
        let first = self.bits(
            answer[0],
            event.answer[1],
            external.result.unwrap_or(Scalar::LONG),
        )?;
        let second = if external.style == Style::Ours {
            self.bits(answer[1], 0, Scalar::LONG)?
        } else {
            0
        };
        script.put(&[
            stub_number(index, external.style == Style::Ours && !event.called),
            first,
            second,
        ]);
        let targets = &self.record.targets[event.targets.clone()];
        self.capture(&event.targets, None, script);
        let visible = self.record.visible[event.visible.clone()].iter();
        for [address, length] in visible.filter_map(|written| self.written(written)) {
            script.put(&[OP_PEEK, address, length]);
        }
        if external.style == Style::Register && !event.called {
            self.peek_registers(script);
        }
        if !event.returns {
            script.put(&[OP_ABANDON]);
            return Ok(());
        }
        if external.style == Style::Register {
            self.set_registers(
                &|number| answer.get(usize::from(number)).copied(),
                event.answer[1],
                script,
            )?;
        }
        for (index, target) in (0..).zip(targets).filter(|(_, target)| target.is_blank) {
            let length = self.contract.shapes[target.shape].c_offset(target.certain as i32);
            script.put(&[OP_FILL, index, 0]);
            script.put_bytes(&vec![0; length as usize]);
        }
        for patch in self.trial.outputs(event.occasion) {
            let Some(index) = targets
                .iter()
                .position(|target| target.takes(event.occasion, patch))
            else {
                continue;
            };
            // Our own C is not followed into a static that cannot be found, so nothing would be stored.
            let place = self.space.pointer(targets[index].address);
            if self.contract.ours()
                && place.is_some_and(|place| self.placed().counterparts(place).next().is_none())
            {
                return Err(Unfit);
            }
            let part = self.contract.shapes[targets[index].shape]
                .part_at(patch.offset, patch.size.into())
                .ok_or(Unfit)?;
            script.put(&[OP_FILL, index as u64, part.c as u64]);
            script.put_bytes(
                &self.bits(patch.value, 0, part.scalar)?.to_le_bytes()
                    [..part.scalar.c_size.min(8) as usize],
            );
        }
        script.put(&[OP_END]);
        Ok(())
    }

    /// Reads a group of targets. Its pointer is stored `at` an address, or else is among the arguments.
    fn capture(&self, group: &Range<usize>, at: Option<u64>, script: &mut Script) {
        let (shapes, targets) = (&self.contract.shapes, &self.record.targets[group.clone()]);
        for (index, target) in targets.iter().enumerate() {
            let [parent, offset] = match (target.parent, at) {
                (Some((parent, offset)), _) => [
                    parent as u64,
                    shapes[targets[parent].shape].c_offset(offset) as u64,
                ],
                (None, Some(address)) => [IN_MEMORY, address],
                (None, None) => [IN_ARGUMENTS, target.argument.into()],
            };
            let (width, [lowest, highest]) = self.pointers_to(target);
            let length = shapes[target.shape].c_offset(target.bytes.len() as i32) as u64;
            script.put(&[
                OP_CAPTURE,
                index as u64,
                parent,
                offset,
                width.into(),
                length,
            ]);
            script.put(&[lowest, highest, target.address.into()]);
        }
    }

    /// The size of the C's pointer to a target, and the values that are followed. Our own C has no
    /// types to say what is an address, so only the expected one is.
    fn pointers_to(&self, target: &Target) -> (u32, [u64; 2]) {
        let (addresses, stack) = (self.addresses, &self.addresses.stack);
        match (self.contract.ours(), self.space.pointer(target.address)) {
            (false, _) => (
                self.contract.subject.compiler.pointer_size,
                [LOWEST_POINTER, u64::MAX],
            ),
            (true, Some(pointer)) => {
                let only = self.placed().counterparts(pointer).next();
                (4, only.map_or([1, 0], |only| [addresses.value(only); 2]))
            }
            (true, None) => (
                4,
                [stack.start.midpoint(stack.end), stack.end].map(|end| addresses.value(end)),
            ),
        }
    }
}
