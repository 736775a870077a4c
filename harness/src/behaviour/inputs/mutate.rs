//! Makes a new trial from one that is known to be interesting.

use smallvec::SmallVec;

use super::site::Site;
use super::survey::Input;
use super::values::Sort;
use super::{Entry, Explorer, lists};
use crate::behaviour::trial::{MOST_BUFFERS, Occasion, Source, Trial, Value};

/// The most calls in a trial, and in one that is allowed to be slow: enough to wrap a byte.
const MOST_CALLS: usize = 40;
const MOST_CALLS_WHEN_SLOW: usize = 300;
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
        match input.sort {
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
        if size > 1 && number & u32::MAX >> (32 - 8 * size.min(4)) >= LONG_COUNT {
            let risk = self.risks.get(&site.role()).copied().unwrap_or_default();
            let narrowed = risk.strikes >= 4 && 4 * risk.strikes > risk.tries;
            if narrowed && !(self.may_be_slow && self.values.one_in(4)) {
                return site.set(trial, size, Value::Number(number % 300));
            }
            if narrowed && !self.values.one_in(4) {
                number = self.values.length_edge();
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

    fn follow_compare(&mut self, entry: &Entry, trial: &mut Trial) {
        if let Some(&(sides, size)) = self.values.pick(&entry.survey.compares) {
            self.match_number(sides, size, &entry.survey.inputs, trial);
        }
    }

    /// Gives an input that one side of a compare came from the value of the other side.
    pub(super) fn match_number(
        &mut self,
        mut sides: [u64; 2],
        size: u32,
        inputs: &[Input],
        trial: &mut Trial,
    ) {
        sides.rotate_left(self.values.rng.usize(..2));
        let [from, to] = sides;
        let space = self.original.space;
        let start = self.values.rng.usize(..inputs.len());
        let mut in_turn = inputs[start..].iter().chain(&inputs[..start]);
        if let Some(to) = space.pointer(to as u32).filter(|_| size == 4) {
            let gives_it =
                |input: &&Input| input.size == 4 && space.bits(input.value) == from as u32;
            let reachable = to
                .buffer()
                .map_or(self.contract.ours(), |index| index < trial.buffers.len());
            if let Some(input) = in_turn.clone().find(gives_it).filter(|_| reachable) {
                trial.overlap |= !matches!(input.site, Site::Buffer { .. } | Site::Patch { .. });
                return input.site.point(trial, to);
            }
            if space.pointer(from as u32).is_none() {
                return;
            }
        }
        let gives_it = |input: &&Input| {
            let mask = u32::MAX >> (32 - 8 * input.size.min(size).min(4));
            (input.value.number().is_some() || to == 0)
                && (space.bits(input.value) ^ from as u32) & mask == 0
        };
        let nudge = self.values.nudge();
        match in_turn.find(gives_it).filter(|_| !self.values.one_in(4)) {
            // These bits of a D or G number lie just past those that a `float` has.
            Some(input) if size == 8 => input.site.set_bytes(
                trial,
                &(to ^ u64::from(nudge & 1) << self.values.rng.u32(43..48)).to_le_bytes(),
            ),
            Some(input) => self.set_number(
                trial,
                input.site,
                input.size.min(size),
                (to as u32).wrapping_add(nudge),
            ),
            None => {
                let (input, gap) = (
                    &inputs[start],
                    (to.wrapping_sub(from) as u32).wrapping_add(nudge),
                );
                if let Value::Number(old) = input.value {
                    let new = match self.values.rng.u8(..8) {
                        0..3 => old.wrapping_add(gap),
                        3 | 4 => old.wrapping_sub(gap),
                        5 => old ^ to as u32,
                        6 => old ^ (from ^ to) as u32,
                        _ => to as u32,
                    };
                    self.set_number(trial, input.site, input.size.min(4), new);
                }
            }
        }
    }

    fn follow_strings(&mut self, entry: &Entry, trial: &mut Trial) {
        match self.values.pick(&entry.survey.strings) {
            Some(pair) => self.match_string(pair, &entry.survey.inputs, trial),
            None => self.refill_buffer(trial),
        }
    }

    /// Puts one of two strings that were compared where the other may have come from.
    pub(super) fn match_string(
        &mut self,
        pair: &[Vec<u8>; 2],
        inputs: &[Input],
        trial: &mut Trial,
    ) {
        let side = self.values.rng.usize(..2);
        let (from, to) = (&pair[side], &pair[1 - side]);
        let texts: SmallVec<[&Input; 16]> = inputs
            .iter()
            .filter(|input| input.sort != Sort::Integer && input.value.number().is_some())
            .take(16)
            .collect();
        let starts_alike = |input: &&&Input| {
            input
                .value
                .number()
                .is_some_and(|first| from.first() == Some(&(first as u8)))
        };
        let alike = texts
            .iter()
            .rev()
            .find(starts_alike)
            .filter(|_| !self.values.one_in(4));
        let Some(input) = alike.or_else(|| self.values.pick(&texts)) else {
            return;
        };
        let offset = if to.len() == 1 || self.values.one_in(4) {
            self.values.rng.u32(..input.size)
        } else {
            0
        };
        let length = if self.values.one_in(4) {
            self.values.rng.usize(..=to.len())
        } else {
            to.len()
        };
        let mut text: SmallVec<[u8; 64]> = to[..length].into();
        // A near miss: one character changed, or one more.
        match self.values.rng.u8(..6) {
            0 if length > 0 => {
                text[self.values.rng.usize(..length)] = self.values.number(0, 1) as u8
            }
            1 => text.push(self.values.number(0, 1) as u8),
            _ => {}
        }
        let site = input.site.plus(offset);
        if let Site::Buffer { index, offset } = site {
            self.values.grow(
                &mut trial.buffers[index],
                offset..offset + text.len() as i32,
            );
        }
        site.set_bytes(trial, &text);
        // A count that made the string too short or too long follows it.
        let counts = inputs
            .iter()
            .filter(|each| each.size <= 4 && each.value == Value::Number(from.len() as u32));
        if let Some(count) = counts.into_iter().find(|_| self.values.rng.bool()) {
            count
                .site
                .set(trial, count.size, Value::Number(text.len() as u32));
        }
    }

    fn refill_buffer(&mut self, trial: &mut Trial) {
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
            trial.calls[last]
                .arguments
                .resize_with(count, || Value::Number(self.values.small()));
        }
    }

    /// This comes last, because it moves the calls that sites refer to.
    fn change_calls(&mut self, entry: &Entry, trial: &mut Trial) {
        match self.values.rng.u8(..8) {
            0 if trial.calls.len() > 1 => drop(
                trial
                    .calls
                    .remove(self.values.rng.usize(..trial.last_call())),
            ),
            1 | 2 => self.repeat_call(entry, trial),
            _ => {
                let most = [1, 1, 3, 12][self.values.rng.usize(..4)];
                (0..self.values.rng.usize(1..=most)).for_each(|_| self.call_another_first(trial));
            }
        }
    }

    fn repeat_call(&mut self, entry: &Entry, trial: &mut Trial) {
        let most = if self.may_be_slow && entry.writes_statics && self.values.one_in(8) {
            MOST_CALLS_WHEN_SLOW
        } else {
            MOST_CALLS
        };
        let last = trial.last_call();
        let scalars = entry.survey.inputs.iter().filter(|input| matches!(input.site, Site::Argument { call, .. } | Site::Register { call, .. } if call == last));
        let varies = self.values.rng.bool();
        let count = if most > MOST_CALLS {
            most
        } else {
            1 + self.values.small() as usize
        };
        for _ in 0..count.min(most.saturating_sub(trial.calls.len())) {
            trial.calls.insert(last + 1, trial.calls[last].clone());
            scalars
                .clone()
                .filter(|_| varies)
                .for_each(|input| self.change(trial, input));
        }
    }

    /// The new call may hand this one what it returned, or the structure that it was given.
    fn call_another_first(&mut self, trial: &mut Trial) {
        let pools = self.pools;
        let Some(pool) = self
            .values
            .pick(&self.partners)
            .map(|&routine| &pools[routine])
        else {
            return;
        };
        let Some(earlier) = self
            .values
            .pick(pool)
            .filter(|earlier| !earlier.trial.overlap)
        else {
            return;
        };
        if self.values.rng.u64(..earlier.cost) > 16 * self.usual_cost.max(100) {
            return;
        }
        if earlier
            .trial
            .calls
            .iter()
            .any(|call| self.banned.contains(&call.routine))
        {
            return;
        }
        let mut first = earlier.trial.clone();
        self.values
            .pick(&earlier.survey.inputs)
            .into_iter()
            .for_each(|input| self.change(&mut first, input));
        let shift = trial.buffers.len();
        if trial.calls.len() + first.calls.len() > MOST_CALLS
            || shift + first.buffers.len() > MOST_BUFFERS / 2
            || !trial.put_after(&first)
        {
            return;
        }
        let (mut given, last) = (first.last_call(), trial.last_call());
        if self.values.rng.bool() {
            trial.calls[..last].rotate_left(given + 1);
            given = last - 1;
        }
        let Some(index) = self
            .values
            .rng
            .choice(0..trial.calls[last].arguments.len())
            .filter(|_| self.values.one_in(3))
        else {
            return;
        };
        let result = earlier.result.filter(|result| {
            result
                .pointer()
                .is_none_or(|pointer| self.contract.statics.containing(pointer).is_some())
        });
        let shared = if self.values.rng.bool() {
            result
        } else {
            trial.calls[given].arguments.get(index).copied()
        };
        let own = trial.calls[last].arguments[index];
        let is_repeat = trial.calls[last]
            .arguments
            .iter()
            .any(|&other| Some(other) == shared && other.pointer().is_some());
        if let Some(shared) = shared
            .filter(|shared| !is_repeat && shared.pointer().is_some() == own.pointer().is_some())
        {
            trial.calls[last].arguments[index] = shared;
        }
    }
}
