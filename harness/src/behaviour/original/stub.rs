//! Stands in for an external routine on the VAX: records what it is given, and answers from the trial.

use vaxeq_translate::arguments::{Expression, Form, Inputs, extend};
use vaxeq_vax::cpu::Observer;
use vaxeq_vax::isa::{AP, FP, SP};

use super::call::Given;
use super::{Ending, Event, Fault, Junk, Original, Passed, Record, Seen, bits_of, frames};
use crate::behaviour::contract::{External, Kind, Parameter, Scalar};
use crate::behaviour::trial::{Occasion, Source, Trial};
use crate::pair::{Linkage, Partner, Style};

/// More external calls than this in one trial are a runaway. A long sequence may have a few for each call.
const MOST_EVENTS: usize = 300;
const EVENTS_PER_CALL: usize = 4;
/// The facilities of VMS's own routines, which know nothing of a program's globals.
const FACILITIES: [&str; 12] = [
    "SYS", "LIB", "STR", "OTS", "MTH", "CLI", "SMG", "SCR", "SOR", "LBR", "FOR", "DECC",
];

/// Unless the trial says otherwise an external succeeds this often, and then reports the end of a
/// file every other time, so that loops over input end.
const SUCCESSES: u16 = 6;
const END_OF_FILE: u32 = 0x1827A;

fn stated_length(form: &Form, address: u32, given: &Given) -> Option<u32> {
    match form {
        Form::Buffer(size) => size.value(given)?.try_into().ok(),
        Form::Counted => Some(1 + given.load(address, 1)?),
        Form::String => (1..=u16::MAX.into())
            .find(|length| given.load(address.wrapping_add(length - 1), 1) == Some(0)),
        _ => None,
    }
}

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
        let most_events = MOST_EVENTS.max(EVENTS_PER_CALL * trial.calls.len().min(MOST_EVENTS));
        if record.events.len() == most_events || record.is_full() {
            return Err(Fault::Runaway);
        }
        if !self.can_stub(routine, external, called) {
            return Err(Fault::Unstubbed(index));
        }
        record.is_cut = trial.cut_at == Some(record.events.len() as u16);
        let returns =
            external.returns && !record.is_cut && !self.returns_into_data(routine, called);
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
        let kept = record.bytes.len();
        self.record_targets(index, first_passed, record);
        let first_visible = record.visible.len();
        if self.can_see_globals(external) {
            self.record_visible(record);
        }
        self.watch.bytes_moved += 4 * (record.bytes.len() - kept) as u64;
        self.calls_made += 1;
        self.watch.note(|| Seen::External(record.events.len()));
        record.events.push(Event {
            occasion,
            called,
            returns,
            passed: first_passed..record.passed.len(),
            targets: first_target..record.targets.len(),
            visible: first_visible..record.visible.len(),
            pushed: self.pushed(called),
            handlers: self.handlers(),
            registers: self.registers(),
            answer: self.answer(trial, occasion),
        });
        if !returns {
            record.ending = Ending::Left;
            return Ok(());
        }
        record.stored_through +=
            self.fill_outputs(trial, occasion, &record.targets[first_target..])?;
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

    /// Our own C never moves a store past a call.
    fn can_see_globals(&self, external: &External) -> bool {
        let facility = external.name.split_once('$').map(|(facility, _)| facility);
        let is_vms = facility.is_some_and(|facility| FACILITIES.contains(&facility));
        !self.contract.ours() && !is_vms && !external.is_callback
    }

    fn record_visible(&mut self, record: &mut Record) {
        let mappings = &self.contract.statics.mappings;
        self.record_statics(record);
        let global = record
            .written
            .drain(..)
            .filter(|written| mappings[written.mapping].global);
        record.visible.extend(global);
    }

    /// Where data or another procedure follows a call, its author knew that it never returns.
    fn returns_into_data(&self, routine: usize, called: bool) -> bool {
        let registers = self.machine.registers();
        let saved = if called {
            registers[usize::from(FP)] + 16
        } else {
            registers[usize::from(SP)]
        };
        let Some(at) = self.space.location(bits_of(self.bytes(saved, 4)) as u32) else {
            return false;
        };
        let is_last = at.offset == self.contract.code.assembly.module.psects[at.psect].size;
        let ends_fragment =
            is_last && self.contract.interfaces[routine].routine.linkage == Linkage::Fragment;
        !ends_fragment && self.contract.code.step_at(at).is_none()
    }

    fn pushed(&self, called: bool) -> usize {
        let first = self.machine.registers()[usize::from(AP)].saturating_add(4);
        let frame = frames(&self.machine).find(|frame| frame.start >= first);
        frame
            .filter(|_| called && self.space.stack().contains(&first))
            .map_or(usize::MAX, |frame| (frame.start - first) as usize / 4)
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
        !beside_caller && !registers_unknown && !external.is_real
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
                stated: stated_length(
                    &parameter.form,
                    bits as u32,
                    &Given {
                        original: self,
                        list: &list,
                    },
                ),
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
                stated: None,
            }));
        Ok(())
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
            answer[usize::from(patch.offset >= 4)] = self.space.bits(patch.value);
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
}
