//! Makes a new trial from one that is known to be interesting.

use smallvec::SmallVec;

use super::sequences::MOST_CALLS_WHEN_SLOW;
use super::site::Site;
use super::sort::Sort;
use super::survey::Input;
use super::{Entry, Explorer, lists};
use crate::behaviour::trial::{Occasion, Source, Trial, Value, mask};

/// A number from here up makes a loop over it long.
const LONG_COUNT: u32 = 0x400;

/// How often large numbers at a site have been tried, and how often the run was then too long.
#[derive(Clone, Copy, Default)]
pub struct Risk {
    pub tries: u32,
    pub strikes: u32,
}

impl Explorer<'_> {
    /// Changes a copy of the entry's trial.
    pub(super) fn mutate(&mut self, entry: &Entry, trial: &mut Trial) {
        trial.junk = self.values.rng.u32(..);
        if let Some(calls) = trial.cut_at.as_mut().filter(|_| self.values.one_in(4)) {
            *calls += self.values.small() as u16;
        }
        let changes = [1, 1, 1, 2, 2, 2, 3, 6][self.values.rng.usize(..8)];
        for _ in 0..changes {
            let Some(input) = self.values.pick(&entry.survey.inputs) else {
                self.change_count(trial);
                break;
            };
            match self.values.rng.u8(..64) {
                0..12 => self.change_all_scalars(entry, trial),
                12..24 => self.follow_compare(entry, trial),
                24..28 if entry.reads_buffers || !entry.survey.strings.is_empty() => {
                    self.follow_strings(entry, trial)
                }
                28..32 if entry.reads_buffers || self.values.one_in(4) => self.refill_buffer(trial),
                32..35 => self.copy_input(entry, trial, input),
                35 => self.change_pointer(entry, trial, input),
                36..39 => self.change_count(trial),
                _ => self.change(trial, input),
            }
        }
        if self
            .values
            .one_in(match (self.stateful, self.contract.ours()) {
                (false, _) => 100,
                // Its statics can be set directly.
                (true, true) => 24,
                (true, false) => 4,
            })
        {
            self.change_calls(entry, trial);
        }
    }

    pub(super) fn change(&mut self, trial: &mut Trial, input: &Input) {
        let Value::Number(old) = input.value else {
            return;
        };
        let is_low_part = input.size < 4
            && matches!(input.site, Site::Argument { offset, .. } if offset % 4 == 0);
        match input.sort {
            // The rest of the longword must not matter, even where large numbers make the run too long.
            Sort::Integer if is_low_part && self.values.one_in(8) => {
                let rest = Value::Number(self.values.number(0, 2));
                input.site.plus(input.size).set(trial, 4 - input.size, rest);
            }
            Sort::Integer if input.size <= 4 => {
                let new = match input.site {
                    Site::Patch {
                        to: Source::Answer(_),
                        ..
                    } if self.values.one_in(3) => old ^ 1,
                    _ => self.values.number(old, input.size),
                };
                self.set_number(trial, input.site, input.size, new);
                // An external that keeps giving one answer wears out a count of retries.
                if let Site::Patch {
                    to: Source::Answer(first),
                    offset,
                } = input.site
                    && self.values.one_in(8)
                {
                    let times = if self.may_be_slow && self.values.one_in(8) {
                        MOST_CALLS_WHEN_SLOW
                    } else {
                        1 + self.values.small() as usize
                    };
                    for earlier in (first.earlier..).take(times) {
                        Site::Patch {
                            to: Source::Answer(Occasion { earlier, ..first }),
                            offset,
                        }
                        .set(trial, 4, Value::Number(new));
                    }
                }
            }
            _ if self.values.rng.bool() => self.refill(trial, input),
            _ => {
                let (offset, byte) = (self.values.rng.u32(..input.size), self.values.number(0, 1));
                input.site.plus(offset).set_bytes(trial, &[byte as u8]);
            }
        }
    }

    /// A site whose large numbers often run away gets few more, and those at the edges of lengths.
    pub(super) fn set_number(&mut self, trial: &mut Trial, site: Site, size: u32, mut number: u32) {
        if size > 1 && number & mask(size) >= LONG_COUNT {
            let risk = self.risks.get(&site.role()).copied().unwrap_or_default();
            let narrowed = risk.strikes >= 4 && 4 * risk.strikes > risk.tries;
            if narrowed && !(self.may_be_slow && self.values.one_in(4)) {
                return site.set(trial, size, Value::Number(number % 300));
            }
            if narrowed && !self.values.one_in(4) {
                number = match self.values.one_in(4) {
                    true => number & !0xFFFF | self.values.small(),
                    false => self.values.length_edge(),
                };
            }
            self.risked.push(site.role());
        }
        site.set(trial, size, Value::Number(number));
    }

    pub(super) fn refill(&mut self, trial: &mut Trial, input: &Input) {
        let mut bytes: SmallVec<[u8; 64]> = SmallVec::from_elem(0, input.size as usize);
        self.values.fill_as(input.sort, &mut bytes);
        input.site.set_bytes(trial, &bytes);
    }

    /// Faults that need several values at once are found sooner by a jump than by steps.
    fn change_all_scalars(&mut self, entry: &Entry, trial: &mut Trial) {
        let inputs = &entry.survey.inputs;
        let keep = [3, 6][self.values.rng.usize(..2)];
        for input in inputs[inputs.len().saturating_sub(8)..]
            .iter()
            .chain(inputs.iter().take(inputs.len().saturating_sub(8).min(4)))
        {
            if !self.values.one_in(keep) {
                self.change(trial, input);
            }
        }
    }

    pub(super) fn refill_buffer(&mut self, trial: &mut Trial) {
        let Some(index) = self.values.rng.choice(0..trial.buffers.len()) else {
            return;
        };
        let buffer = &mut trial.buffers[index];
        if !buffer.links.is_empty() || !self.contract.shapes[buffer.shape].is_plain() {
            return;
        }
        let length = match self.values.rng.u8(..32) {
            0 | 12 if self.contract.shapes[buffer.shape].vax_size == 1 => self
                .values
                .length_edge()
                .min(if self.may_be_slow { u32::MAX } else { 300 }),
            1..12 if self.contract.shapes[buffer.shape].vax_size == 1 => self.values.small(),
            _ => buffer.extent().end.max(0) as u32,
        };
        buffer.cut(0);
        self.values.grow(buffer, 0..length as i32);
        // A long string with its one NUL at the end.
        if length > 70 && self.values.rng.bool() {
            buffer
                .bytes
                .iter_mut()
                .for_each(|byte| *byte = (*byte).max(1));
            buffer.cover(0..length as i32 + 1);
        }
    }

    /// Ties and near ties between inputs, such as a length and a limit.
    fn copy_input(&mut self, entry: &Entry, trial: &mut Trial, input: &Input) {
        let other = self
            .values
            .pick(&entry.survey.inputs)
            .map(|other| other.value);
        let length = self
            .values
            .pick(&trial.buffers)
            .map(|buffer| Value::Number(buffer.bytes.len() as u32));
        match (
            input.value,
            if self.values.one_in(4) { length } else { other },
        ) {
            (Value::Number(_), Some(Value::Number(number))) => {
                let near = number.wrapping_add(self.values.nudge());
                self.set_number(trial, input.site, input.size.min(4), near);
            }
            _ => self.copy_buffer(trial),
        }
    }

    /// Equal strings and keys.
    fn copy_buffer(&mut self, trial: &mut Trial) {
        let [from, to] = [(); 2].map(|()| self.values.rng.usize(..trial.buffers.len().max(1)));
        if let Ok([from, to]) = trial.buffers.get_disjoint_mut([from, to])
            && from.shape == to.shape
        {
            to.bytes
                .iter_mut()
                .zip(&from.bytes)
                .for_each(|(byte, new)| *byte = *new);
        }
    }

    /// Makes two pointers share a buffer, or a queue.
    fn change_pointer(&mut self, entry: &Entry, trial: &mut Trial, input: &Input) {
        if self.interface.reach.has_queues
            && input.size == 4
            && !self.interface.is_natural()
            && self.values.rng.bool()
        {
            lists::make_queue(trial, input.site, self.values.rng.usize(..5));
            return;
        }
        let pointers: SmallVec<[&Input; 8]> = entry.pointers().collect();
        let (Some(changed), Some(other)) =
            (self.values.pick(&pointers), self.values.pick(&pointers))
        else {
            return;
        };
        let Some(shared) = other.value.pointer().filter(|_| changed.site != other.site) else {
            return;
        };
        let step = shared.buffer().map_or(1, |index| {
            self.contract.shapes[trial.buffers[index].shape].vax_size
        });
        let step = if step == 1 || self.values.rng.bool() {
            step * self.values.rng.i32(-3..=5)
        } else {
            0
        };
        changed.site.point(trial, shared.plus(step));
        trial.overlap = true;
    }

    /// A null pointer in place of one of the entry's. It is only of interest if the original looks.
    pub(super) fn clear_pointer(&mut self, entry: &Entry, trial: &mut Trial) {
        let pointers: SmallVec<[&Input; 8]> = entry.pointers().collect();
        self.values
            .pick(&pointers)
            .into_iter()
            .for_each(|input| input.site.set(trial, 4, Value::Number(0)));
    }

    fn change_count(&mut self, trial: &mut Trial) {
        let interface = self.interface;
        if interface.is_procedure() && interface.reach.reads_count {
            let more = if interface.is_natural() && !interface.variadic {
                1
            } else {
                1 + self.values.small() as usize % 12
            };
            let (last, count) = (
                trial.last_call(),
                self.values.rng.usize(..=interface.arguments() + more),
            );
            let is_wide = self.values.rng.bool();
            let new = || {
                Value::Number(if is_wide {
                    self.values.number(0, 4)
                } else {
                    self.values.small()
                })
            };
            trial.calls[last].arguments.resize_with(count, new);
        }
    }
}
