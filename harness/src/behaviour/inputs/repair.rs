//! Brings a trial into the original's domain. This is how pointers, lengths and indexes are learnt:
//! a buffer grows to what is touched, and an input that a fault's address came from is changed.

use vaxeq_vax::cpu::ExceptionKind;
use vaxeq_vax::isa::Operation;

use super::conform::conform;
use super::site::Site;
use super::sort::Sort;
use super::survey::{Input, Survey};
use super::{Explorer, lists};
use crate::behaviour::code::{R0_TO_AP, Step, numbers};
use crate::behaviour::original::{Event, Fault, Record};
use crate::behaviour::trial::{MOST_LEAD, MOST_LENGTH, Trial, Value};

const MOST_GROWTHS: u32 = 12;
const MOST_REPAIRS: u32 = 48;
/// How many inputs are tried as the cause of one fault.
const MOST_SUSPECTS: usize = 12;
/// A number from here up is too big to be an index.
const LARGE: u32 = 0x400;
/// How often a loop must have gone round before a trial may be stopped in it.
const LEAST_ROUNDS: u16 = 2;

fn cut_short(trial: &Trial, record: &Record) -> Trial {
    Trial {
        cut_at: Some(record.events.len() as u16 - 1),
        ..trial.clone()
    }
}

impl Explorer<'_> {
    /// Runs a trial, giving it the buffer space and arguments that the original turns out to use.
    pub(super) fn settle(&mut self, trial: &mut Trial, record: &mut Record) -> Result<(), Fault> {
        for growths in 0..MOST_GROWTHS {
            if conform(self.contract, &mut self.values, trial).is_none() {
                return Err(Fault::Excluded);
            }
            let ran = self.original.run(trial, self.limit, record);
            self.work += self.original.cost();
            match ran {
                Err(Fault::LeftBuffer) if growths > 0 && record.instructions >= self.limit => {
                    return Err(Fault::Runaway);
                }
                Err(Fault::LeftBuffer) if self.grow_buffers(trial, growths) => {}
                Err(Fault::Arguments { call }) if self.add_arguments(trial, call) => {}
                _ => return ran,
            }
        }
        Err(Fault::LeftBuffer)
    }

    /// New bytes are random at first. Later they are the zeros that the last run saw, so that it ends.
    fn grow_buffers(&mut self, trial: &mut Trial, growths: u32) -> bool {
        for (index, (buffer, touched)) in trial
            .buffers
            .iter_mut()
            .zip(&self.original.watch.buffers)
            .enumerate()
        {
            let [start, end] = [touched.start, touched.end]
                .map(|address| address.wrapping_sub(self.original.space.origin(index)) as i32);
            if (start..end) == buffer.extent() {
                continue;
            }
            let too_big = start < -(MOST_LEAD as i32)
                || end > MOST_LENGTH as i32
                || u64::from((end - start) as u32) > self.limit.max(16 * buffer.bytes.len() as u64);
            if buffer.fixed || too_big {
                return false;
            }
            let creeping = end - buffer.extent().end == 1 && growths == 0;
            match growths {
                0..3 => {
                    let slack = if creeping {
                        self.values.small() as i32
                    } else {
                        0
                    };
                    self.values.grow(buffer, start..end + slack);
                }
                _ => buffer.cover(start..end),
            }
        }
        true
    }

    /// A list that was cut short on purpose stays so: the original should have looked at the count.
    fn add_arguments(&mut self, trial: &mut Trial, call: usize) -> bool {
        let call = &mut trial.calls[call];
        let interface = &self.contract.interfaces[call.routine];
        let count = call.arguments.len() + self.original.watch.above_stack.div_ceil(4) as usize;
        let counted = interface.is_procedure()
            && interface.reach.reads_count
            && call.arguments.len() < interface.arguments();
        if counted || count > 255 {
            return false;
        }
        call.arguments
            .resize_with(count, || Value::Number(self.values.small()));
        true
    }

    /// Changes inputs until the original gets past its fault and any that follow.
    pub(super) fn repair(
        &mut self,
        trial: &mut Trial,
        record: &mut Record,
        mut fault: Fault,
    ) -> Result<(), Fault> {
        let enough = self.work + 100 * self.limit;
        for _ in 0..MOST_REPAIRS {
            if self.work > enough {
                break;
            }
            let bases = self.base_registers(fault);
            let (survey, tracker) = self.survey_causes(trial, record);
            let repaired = match fault {
                Fault::Access { pc, address } => {
                    self.repair_access(trial, &survey, (pc, address), &bases, &tracker.last)
                }
                Fault::Unpredictable { pc } => self.repair_data(trial, &survey, pc),
                Fault::Exception(exception) if exception.kind == ExceptionKind::ReservedOperand => {
                    self.repair_data(trial, &survey, exception.pc)
                }
                Fault::Runaway if self.can_cut(trial, record) && self.values.one_in(3) => None,
                Fault::LeftBuffer | Fault::Runaway => self.repair_size(trial, &survey),
                _ => None,
            };
            let cut = || {
                (fault == Fault::Runaway && self.can_cut(trial, record))
                    .then(|| cut_short(trial, record))
            };
            *trial = repaired.or_else(cut).ok_or(fault)?;
            match self.settle(trial, record) {
                Ok(()) => return Ok(()),
                Err(next) => fault = next,
            }
        }
        Err(fault)
    }

    /// A server's loop never ends, so it is compared as far as one of its calls. Other C than ours may
    /// not yet have stored there what the original has.
    fn can_cut(&self, trial: &Trial, record: &Record) -> bool {
        let repeats = |event: &Event| event.occasion.earlier >= LEAST_ROUNDS;
        self.contract.ours() && trial.calls.len() == 1 && record.events.iter().any(repeats)
    }

    /// What the registers held that the faulting instruction formed addresses from.
    fn base_registers(&self, fault: Fault) -> Vec<u32> {
        let Fault::Access { pc, .. } = fault else {
            return Vec::new();
        };
        let bases = self
            .original
            .step(pc)
            .map_or(0, |step| step.registers.bases);
        numbers(bases & R0_TO_AP)
            .map(|number| self.original.machine.registers()[number])
            .collect()
    }

    fn repair_access(
        &mut self,
        trial: &Trial,
        survey: &Survey,
        (pc, address): (u32, u32),
        bases: &[u32],
        causes: &[Input],
    ) -> Option<Trial> {
        let before = self.original.space.pointer(address).is_some();
        let mut suspects: Vec<(&Input, u32)> = survey
            .inputs
            .iter()
            .rev()
            .filter(|input| input.size <= 4)
            .filter_map(|input| Some((input, input.value.number()?)))
            .collect();
        let distance = |value: u32| {
            address
                .wrapping_sub(value)
                .min(value.wrapping_sub(address).saturating_mul(4))
        };
        let is_cause = |input: &Input| causes.iter().any(|cause| cause.site == input.site);
        suspects.sort_by_key(|&(input, value)| {
            (
                !is_cause(input),
                input.size < 4,
                !(bases.contains(&value) || input.pc == pc && distance(value) < LARGE),
                distance(value).min(LARGE),
            )
        });
        suspects.truncate(MOST_SUSPECTS);
        let is_near_zero = address.wrapping_add(LARGE) < 64 * LARGE;
        for &(input, value) in suspects.iter().filter(|(input, value)| {
            input.size == 4
                && !before
                && (is_near_zero
                    || distance(*value) < LARGE
                    || is_cause(input) && distance(*value) < MOST_LENGTH)
        }) {
            if let Some(repaired) = self.try_as_pointer(trial, survey, input, value, pc) {
                return Some(repaired);
            }
        }
        for &(input, value) in suspects.iter().filter(|(_, value)| *value > 0) {
            let smaller = if value >= LARGE {
                1 + self.values.small() % 8
            } else {
                value / 4
            };
            let mut changed = trial.clone();
            input
                .site
                .set(&mut changed, input.size, Value::Number(smaller));
            let ran = self.settle(&mut changed, &mut Record::default());
            if self.original.watch.reached(pc) && ran != Err(Fault::Access { pc, address }) {
                return Some(changed);
            }
        }
        None
    }

    fn try_as_pointer(
        &mut self,
        trial: &Trial,
        survey: &Survey,
        input: &Input,
        value: u32,
        pc: u32,
    ) -> Option<Trial> {
        let operation = self.original.step(pc).map(Step::operation);
        let mut changed = trial.clone();
        let mut record = Record::default();
        if let Some(callback) = self.contract.any_callback().filter(|_| {
            matches!(
                operation,
                None | Some(Operation::Call | Operation::Subroutine | Operation::Jump)
            )
        }) {
            input.site.point(&mut changed, callback);
            let _ = self.settle(&mut changed, &mut record);
            if record.events.iter().any(|event| {
                self.contract.externals[usize::from(event.occasion.external)].is_callback
            }) {
                return Some(changed);
            }
            changed.clone_from(trial);
        }
        // A loop that ends at a certain node, as round a queue, never ends among new ones.
        let compared = survey
            .compares
            .iter()
            .rev()
            .take(8)
            .find_map(|([left, right], _)| {
                let other = if *left == u64::from(value) {
                    *right
                } else {
                    (*right == u64::from(value)).then_some(*left)?
                };
                self.original
                    .space
                    .pointer(other as u32)
                    .filter(|end| end.buffer().is_none_or(|index| index < trial.buffers.len()))
            });
        if let Some(end) =
            compared.filter(|_| matches!(input.site, Site::Buffer { .. }) && self.values.rng.bool())
        {
            input.site.point(&mut changed, end);
            return Some(changed);
        }
        // Nor does one that ends at a null link.
        if matches!(input.site, Site::Buffer { .. }) && value != 0 && self.values.one_in(3) {
            input.site.set(&mut changed, 4, Value::Number(0));
            if self.settle(&mut changed, &mut record).is_ok() {
                return Some(changed);
            }
            changed.clone_from(trial);
        }
        let pointer = changed.new_buffer()?;
        input.site.point(&mut changed, pointer);
        if matches!(
            operation,
            Some(Operation::InsertQueue | Operation::RemoveQueue)
        ) && !self.interface.is_natural()
        {
            lists::make_queue(
                &mut changed,
                Site::Buffer {
                    index: pointer.buffer()?,
                    offset: 0,
                },
                self.values.rng.usize(..3),
            )?;
        }
        let _ = self.settle(&mut changed, &mut record);
        (self.original.watch.touched_buffers >> pointer.buffer()? & 1 == 1).then_some(changed)
    }

    /// Gives a decimal or floating-point instruction valid numbers, and any other smaller ones.
    fn repair_data(&mut self, trial: &Trial, survey: &Survey, pc: u32) -> Option<Trial> {
        let typed = survey
            .inputs
            .iter()
            .filter(|input| input.pc == pc && !matches!(input.sort, Sort::Integer | Sort::Text));
        let typed: Vec<&Input> = typed
            .filter(|input| {
                input.value.number().is_some() && !matches!(input.site, Site::Register { .. })
            })
            .collect();
        if typed.is_empty() || self.values.one_in(4) {
            return self.repair_size(trial, survey);
        }
        let mut changed = trial.clone();
        typed
            .into_iter()
            .for_each(|input| self.refill(&mut changed, input));
        Some(changed)
    }

    /// Makes the latest large number, or one of them, small.
    fn repair_size(&mut self, trial: &Trial, survey: &Survey) -> Option<Trial> {
        let is_large = |input: &&Input| {
            input.size <= 4 && input.value.number().is_some_and(|number| number >= 32)
        };
        let large: Vec<&Input> = survey
            .inputs
            .iter()
            .filter(is_large)
            .take(MOST_SUSPECTS)
            .collect();
        let mut changed = trial.clone();
        let input = self.values.pick(&large)?;
        input.site.set(
            &mut changed,
            input.size,
            Value::Number(1 + self.values.small() % 16),
        );
        Some(changed)
    }
}
