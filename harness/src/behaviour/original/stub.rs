//! Stands in for an external routine on the VAX: records what it is given, and answers from the trial.

use vaxeq_vax::cpu::{HOST_RETURN, Observer};
use vaxeq_vax::isa::{AP, FP, SP};

use super::{Ending, Event, Fault, Junk, Original, Passed, Record, Seen, Target, bits_of};
use crate::behaviour::condition::{Expression, extend};
use crate::behaviour::contract::{External, Interface, Kind, Parameter, Scalar, runs_for_real};
use crate::behaviour::trial::{Occasion, Region, Source, Trial};
use crate::pair::{Partner, Style};

/// More external calls than this in one trial are a runaway.
const MOST_EVENTS: usize = 300;
pub const MOST_TARGETS: usize = 64;
/// The most bytes of one target that are compared.
const LONGEST_TARGET: u32 = 4096;
/// How far into a target of no known type other addresses are looked for.
const SCANNED_BYTES: usize = 128;

/// Unless the trial says otherwise an external succeeds this often, and then reports the end of a
/// file every other time, so that loops over input end.
const SUCCESSES: u16 = 6;
const END_OF_FILE: u32 = 0x1827A;

impl Original<'_> {
    pub(super) fn stub(
        &mut self,
        trial: &Trial,
        routine: usize,
        index: usize,
        called: bool,
        record: &mut Record,
    ) -> Result<(), Fault> {
        let external = &self.contract.externals[index];
        if record.events.len() == MOST_EVENTS {
            return Err(Fault::Runaway);
        }
        if !self.can_stub(routine, external, called) {
            return Err(Fault::Unstubbed(index));
        }
        let earlier = record
            .events
            .iter()
            .filter(|event| usize::from(event.occasion.external) == index)
            .count();
        let occasion = Occasion {
            external: index as u16,
            earlier: earlier as u16,
        };
        let (first_passed, first_target) = (record.passed.len(), record.targets.len());
        self.record_arguments(external, called, record)?;
        self.record_targets(external, first_passed, called, record);
        self.watch.note(|| Seen::External(record.events.len()));
        record.events.push(Event {
            occasion,
            called,
            passed: first_passed..record.passed.len(),
            targets: first_target..record.targets.len(),
            registers: self.registers(),
            answer: self.answer(trial, occasion),
        });
        if !external.returns {
            record.ending = Ending::Left;
            return Ok(());
        }
        self.fill_outputs(trial, occasion, &record.targets[first_target..]);
        let answer = record.events[record.events.len() - 1].answer;
        self.machine.registers_mut()[..2].copy_from_slice(&answer);
        let before = self.machine.registers()[usize::from(SP)];
        let finished = if called {
            self.machine.finish_call()
        } else {
            self.machine
                .set_psw(self.machine.psw() & !15 | answer[1] as u16 & 15);
            self.machine.finish_subroutine()
        };
        self.spoil(before..self.machine.registers()[usize::from(SP)]);
        finished.map_err(|kind| self.fault(kind))
    }

    fn can_stub(&self, routine: usize, external: &External, called: bool) -> bool {
        let functions = &self.contract.subject.program.functions;
        let caller = self.contract.interfaces[routine]
            .routine
            .function
            .map(|function| functions[function].unit);
        let beside_caller = matches!(external.defined, Some(Partner::Function(function)) if Some(functions[function].unit) == caller);
        let in_list = |parameter: &Parameter| matches!(parameter.from, Expression::Argument(_));
        let registers_unknown = !called && external.parameters.iter().any(in_list);
        !beside_caller
            && !registers_unknown
            && !external.c_name.as_deref().is_some_and(runs_for_real)
    }

    fn record_arguments(
        &mut self,
        external: &External,
        called: bool,
        record: &mut Record,
    ) -> Result<(), Fault> {
        let registers = *self.machine.registers();
        let mut list: smallvec::SmallVec<[u32; 16]> = smallvec::SmallVec::new();
        if called {
            let address = registers[usize::from(AP)];
            let count = self
                .machine
                .read(address, 1)
                .map_err(|kind| self.fault(kind))?[0];
            let length = 4 + 4 * u32::from(count);
            self.watch.read(0, address, length);
            let longwords = self
                .machine
                .read(address, length)
                .map_err(|kind| self.fault(kind))?
                .chunks_exact(4);
            list.extend(longwords.skip(1).map(|longword| bits_of(longword) as u32));
        } else if external.style == Style::Ours {
            list.extend_from_slice(&registers[..12]);
        }
        let mut taken = 0;
        for parameter in &external.parameters {
            let two = |from: &[u32], index: usize| {
                [0, 1].map(|next| u64::from(from.get(index + next).copied().unwrap_or(0)))
            };
            let [low, high] = match parameter.from {
                Expression::Argument(index) => two(&list, index),
                Expression::Register(number) => two(&registers, number.into()),
                _ => [list.len() as u64, 0],
            };
            let bits = if parameter.scalar.vax_size == 8 {
                high << 32 | low
            } else {
                low
            };
            record.passed.push(Passed {
                bits,
                scalar: parameter.scalar,
            });
            taken = parameter
                .arguments_end()
                .map_or(taken, |end| end.max(taken));
        }
        record
            .passed
            .extend(list.iter().skip(taken).map(|&bits| Passed {
                bits: bits.into(),
                scalar: Scalar::LONG,
            }));
        Ok(())
    }

    /// Records what each argument points at, and what any addresses in there point at.
    fn record_targets(
        &self,
        external: &External,
        first_passed: usize,
        called: bool,
        record: &mut Record,
    ) {
        let first = record.targets.len();
        let passed = first_passed..record.passed.len();
        // What the subroutine's caller pushed lies above the return address, or above the frame of a CALLx.
        let frame = self.machine.registers()[usize::from(FP)];
        let frame = if called {
            bits_of(self.bytes(frame + 12, 4)) as u32
        } else {
            frame
        };
        for (argument, index) in passed.clone().enumerate() {
            let Passed { bits, scalar } = record.passed[index];
            let typed = argument < external.parameters.len();
            if !matches!(scalar.kind, Kind::Pointer { .. }) && (typed || !external.variadic) {
                continue;
            }
            let neighbours = [index + 1, index.wrapping_sub(1)]
                .into_iter()
                .filter(|each| passed.contains(each));
            let lengths: smallvec::SmallVec<[u32; 2]> = neighbours
                .map(|each| record.passed[each].bits as u32)
                .collect();
            let Some(target) = self.target(bits as u32, scalar, frame, &lengths, record) else {
                continue;
            };
            let parent = record.targets.len() - first;
            let inner = self.addresses_in(&target, external.style, record);
            record.targets.push(Target {
                argument: argument as u8,
                ..target
            });
            for (offset, address, scalar, length) in inner {
                let found = self.target(address, scalar, frame, length.as_slice(), record);
                let parent = Some((parent, offset));
                record.targets.extend(found.map(|target| Target {
                    argument: argument as u8,
                    parent,
                    ..target
                }));
            }
        }
        record.targets.truncate(first + MOST_TARGETS);
    }

    /// The addresses in a target, each with its offset, its type and the length that a descriptor or
    /// an item list has before it.
    fn addresses_in(
        &self,
        target: &Target,
        style: Style,
        record: &Record,
    ) -> Vec<(i32, u32, Scalar, Option<u32>)> {
        let bytes = record.slice(&target.bytes);
        let mut found = Vec::new();
        let mut add = |offset: usize, scalar| {
            let address = bits_of(&bytes[offset..offset + 4]) as u32;
            let length = offset
                .checked_sub(4)
                .map(|before| bits_of(&bytes[before..before + 2]) as u32);
            if self.space.stack().contains(&address) || self.space.pointer(address).is_some() {
                found.push((offset as i32, address, scalar, length));
            }
        };
        if style == Style::Ours {
            (0..bytes.len().min(SCANNED_BYTES) / 4).for_each(|index| add(4 * index, Scalar::LONG));
        } else {
            self.contract.shapes[target.shape].each_part(0..bytes.len() as i32, |part| {
                if matches!(part.scalar.kind, Kind::Pointer { .. }) && part.scalar.vax_size == 4 {
                    add(part.vax as usize, part.scalar);
                }
            });
        }
        found
    }

    /// What an address leads to, as far as the end of its object. One of `lengths` may be its length.
    fn target(
        &self,
        address: u32,
        scalar: Scalar,
        frame: u32,
        lengths: &[u32],
        record: &mut Record,
    ) -> Option<Target> {
        let shape = &self.contract.shapes[scalar.pointee()];
        let on_stack =
            (self.machine.registers()[usize::from(SP)]..self.space.stack_top).contains(&address);
        let (extent, writable) = match on_stack {
            true => (
                if address < frame {
                    frame
                } else {
                    self.space.stack_top
                }
                .saturating_sub(address),
                true,
            ),
            false => self.extent(address, !shape.is_plain())?,
        };
        let bytes = self.bytes(address, extent.min(LONGEST_TARGET));
        let element = shape.vax_size as usize;
        let is_text = element == 1 && !self.contract.ours();
        let certain = if is_text {
            let stated = lengths
                .iter()
                .map(|&length| length as usize)
                .find(|&length| length <= bytes.len());
            stated
                .or(bytes.iter().position(|&byte| byte == 0).map(|end| end + 1))
                .unwrap_or(1)
        } else {
            element
        };
        let length = match (on_stack, self.contract.ours()) {
            (true, true) => self.before_return_address(bytes),
            (true, false) => certain,
            (false, _) if shape.open_ended => bytes.len(),
            (false, _) => bytes.len() / element * element,
        };
        let bytes = record.keep(bytes.get(..length)?);
        let writable = if writable && !matches!(scalar.kind, Kind::Pointer { to_const: true, .. }) {
            extent
        } else {
            0
        };
        // The C's slot may be no bigger than what it is declared to be.
        let writable = if on_stack && !self.contract.ours() {
            writable.min(length as u32)
        } else {
            writable
        };
        (length > 0).then(|| Target {
            argument: 0,
            parent: None,
            address,
            shape: scalar.pointee(),
            writable,
            certain: certain.min(length),
            bytes,
        })
    }

    /// How many bytes a buffer or static object has from this address on, and whether it is writable on both sides.
    fn extent(&self, address: u32, structured: bool) -> Option<(u32, bool)> {
        let pointer = self.space.pointer(address)?;
        if let Region::Buffer(index) = pointer.0 {
            let range = self
                .watch
                .buffers
                .get(usize::from(index))
                .filter(|range| range.contains(&address))?;
            return Some((range.end - address, true));
        }
        let statics = &self.contract.statics;
        let mapping = statics
            .containing(pointer)
            .map(|index| &statics.mappings[index]);
        let is_code = pointer.location().is_some_and(|at| {
            let first = self.contract.code.steps_between(at, at.offset + 2);
            mapping.is_none() && !first.is_empty()
        });
        // Bytes are only known to lie in the same order within one mapping.
        let end = match mapping {
            Some(mapping) if !structured => mapping.end().1,
            None if self.contract.ours() || is_code => return None,
            _ => self.contract.object_around(pointer).end,
        };
        Some((
            u32::try_from(end - pointer.1).ok()?,
            mapping.is_some_and(|mapping| mapping.writable),
        ))
    }

    /// Translated code need not keep return addresses, so what lies past one may lie elsewhere.
    fn before_return_address(&self, stack: &[u8]) -> usize {
        let returns_here = |longword: &[u8]| {
            let address = bits_of(longword) as u32;
            self.step_at(address).is_some() || address == HOST_RETURN
        };
        stack
            .windows(4)
            .position(returns_here)
            .unwrap_or(stack.len())
    }

    /// What a pointer result leads to, if the C has no object for that.
    pub(super) fn result_target(
        &self,
        interface: &Interface,
        result: u32,
        record: &mut Record,
    ) -> Option<usize> {
        let scalar = interface
            .result
            .filter(|scalar| matches!(scalar.kind, Kind::Pointer { .. }))?;
        let pointer = self
            .space
            .pointer(result)
            .filter(|pointer| pointer.location().is_some())?;
        if self.contract.statics.containing(pointer).is_some() {
            return None;
        }
        let target = self.target(result, scalar, 0, &[], record)?;
        record.targets.push(target);
        Some(record.targets.len() - 1)
    }

    fn answer(&self, trial: &Trial, occasion: Occasion) -> [u32; 2] {
        let external = &self.contract.externals[usize::from(occasion.external)];
        let status = if occasion.earlier >= SUCCESSES && occasion.earlier.is_multiple_of(2) {
            END_OF_FILE
        } else {
            1
        };
        let mut answer = match external.result.map(|scalar| scalar.kind) {
            Some(Kind::Float(_) | Kind::Pointer { .. } | Kind::Callback(_)) => [0, 0],
            _ => [status, 0],
        };
        for patch in trial
            .patches
            .iter()
            .filter(|patch| patch.to == Source::Answer(occasion))
        {
            answer[usize::from(patch.offset >= 4)] = self.space.bits(patch.value, self.moved);
        }
        if external.style == Style::Natural {
            // The C is not told what its prototype leaves out, so that is junk.
            let known = external.result.map_or(0, |scalar| scalar.vax_size / 4) as usize;
            if let Some(narrow) = external.result.filter(|scalar| scalar.c_size < 4) {
                let bits = if narrow.kind == Kind::Bool {
                    answer[0] & 1
                } else {
                    answer[0]
                };
                answer[0] = extend(bits.into(), narrow.c_size, narrow.is_signed()) as u32;
            }
            if self.register_junk != Junk::Usual {
                answer[known.max(1)..]
                    .iter_mut()
                    .for_each(|unknown| *unknown = !*unknown);
            }
        }
        answer
    }

    fn fill_outputs(&mut self, trial: &Trial, occasion: Occasion, targets: &[Target]) {
        for patch in &trial.patches {
            let Some(target) = targets.iter().find(|target| target.takes(occasion, patch)) else {
                continue;
            };
            let address = target.address + patch.offset as u32;
            self.store(
                address,
                &self.space.bits(patch.value, self.moved).to_le_bytes()[..patch.size.into()],
            );
            if self.space.statics.contains(&address) {
                self.watch.mark(address, patch.size.into());
            }
        }
    }
}
