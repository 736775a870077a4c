//! Makes a counterexample as small as it can be and still differ in the same way.

use std::ops::Range;

use anyhow::Result;

use super::bench::Bench;
use super::explain::Class;
use super::inputs::Site;
use super::original::Ran;
use super::tally::{Standing, standing};
use super::trial::{Buffer, Trial, Value};

/// How much trying is allowed, where a trial costs one, a crash ten, and a hang a tenth of it all.
const EFFORT: u64 = 4000;
/// How many runs of each length are tried in a buffer.
const MOST_RUNS: usize = 48;

struct Shrinker<'a, 'b> {
    bench: &'a mut Bench<'b>,
    class: &'a Class,
    standing: Standing,
    best: Ran,
    effort: u64,
}

pub fn shrink(bench: &mut Bench, class: &Class, ran: &Ran) -> Result<Ran> {
    let standing = standing(bench.contract, ran);
    let mut shrinker = Shrinker {
        bench,
        class,
        standing,
        best: ran.clone(),
        effort: 0,
    };
    shrinker.attempt(|trial| drop(trial.calls.drain(..trial.last_call())))?;
    shrinker.attempt(|trial| trial.junk = 0)?;
    for _ in 0..3 {
        let before = shrinker.best.trial.clone();
        shrinker.drop_parts()?;
        shrinker.simplify_buffers()?;
        shrinker.simplify_numbers()?;
        if shrinker.best.trial == before {
            break;
        }
    }
    let best = shrinker.best;
    Ok(
        if class.is_hang() || bench.repeats(&best)? && !bench.is_by_chance(&best, class)? {
            best
        } else {
            ran.clone()
        },
    )
}

/// A step must not raise this, which it may when the original grows back what was taken away.
fn bulk(trial: &Trial) -> [usize; 3] {
    [
        trial.calls.len(),
        trial.buffers.len() + trial.patches.len(),
        trial.buffers.iter().map(|buffer| buffer.bytes.len()).sum(),
    ]
}

impl Shrinker<'_, '_> {
    fn attempt(&mut self, change: impl FnOnce(&mut Trial)) -> Result<bool> {
        if self.effort >= EFFORT {
            return Ok(false);
        }
        let mut ran = Ran {
            trial: self.best.trial.clone(),
            ..Ran::default()
        };
        change(&mut ran.trial);
        ran.trial.prune();
        let asked = bulk(&ran.trial);
        self.effort +=
            1 + self.best.record.instructions / 10_000 + self.best.trial.calls.len() as u64 / 100;
        let limit = self.best.record.generous_limit();
        if ran.trial == self.best.trial || self.bench.explorer.run_again(&mut ran, limit).is_err() {
            return Ok(false);
        }
        if bulk(&ran.trial) > asked && bulk(&ran.trial) >= bulk(&self.best.trial)
            || standing(self.bench.contract, &ran) != self.standing
        {
            return Ok(false);
        }
        let class = self.bench.class(&ran)?;
        self.effort += class.as_ref().map_or(0, |class| {
            if class.is_hang() {
                EFFORT / 10
            } else {
                10 * u64::from(class.death.is_some())
            }
        });
        let is_same = class.as_ref() == Some(self.class);
        if is_same {
            self.best = ran;
        }
        Ok(is_same)
    }

    fn drop_parts(&mut self) -> Result<()> {
        for run in [128, 16, 4, 1] {
            for start in (0..self.best.trial.last_call()).step_by(run).rev() {
                self.attempt(|trial| {
                    drop(
                        trial
                            .calls
                            .drain(start..(start + run).min(trial.last_call())),
                    )
                })?;
            }
        }
        while self.best.trial.calls.len() > 1 && self.attempt(|trial| drop(trial.calls.pop()))? {}
        for run in [64, 8, 1] {
            for start in (0..self.best.trial.patches.len()).step_by(run).rev() {
                let end = (start + run).min(self.best.trial.patches.len());
                self.attempt(|trial| drop(trial.patches.drain(start..end)))?;
            }
        }
        let links = |trial: &Trial| -> Vec<(usize, i32)> {
            let buffers = trial.buffers.iter().enumerate();
            buffers
                .flat_map(|(index, buffer)| {
                    buffer.links.iter().map(move |&(offset, _)| (index, offset))
                })
                .collect()
        };
        for number in (0..links(&self.best.trial).len()).rev() {
            let Some(&(index, offset)) = links(&self.best.trial).get(number) else {
                continue;
            };
            let beyond = |trial: &Trial| {
                trial.buffers[trial.buffers[index].link(offset)?.buffer()?]
                    .links
                    .first()
                    .map(|&(_, next)| Value::Pointer(next))
            };
            for value in [Some(Value::Number(0)), beyond(&self.best.trial)]
                .into_iter()
                .flatten()
            {
                if self.attempt(|trial| Site::Buffer { index, offset }.set(trial, 4, value))? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Equal numbers go down together first, since the difference may need them to be equal.
    fn simplify_numbers(&mut self) -> Result<()> {
        let buffers = self.best.trial.buffers.len();
        for together in [true, false] {
            let mut numbers = self.bench.explorer.numbers(&self.best);
            numbers.sort_by_key(|&(.., number)| number);
            for same in numbers
                .chunk_by(|left, right| together && left.2 == right.2)
                .filter(|same| !together || same.len() > 1)
            {
                let mut number = same[0].2;
                // Sites mean other things once a buffer has gone.
                while self.best.trial.buffers.len() == buffers {
                    let Some(smaller) = self.smaller_number(same, number)? else {
                        break;
                    };
                    number = smaller;
                }
            }
        }
        Ok(())
    }

    fn smaller_number(&mut self, sites: &[(Site, u32, u32)], number: u32) -> Result<Option<u32>> {
        let size = sites[0].1;
        let signed = |number: u32| {
            if size == 4 {
                i64::from(number as i32)
            } else {
                number.into()
            }
        };
        let distance = |number: u32| 2 * signed(number).abs() + i64::from(signed(number) < 0);
        let value = signed(number);
        let toward_zero = [
            value / 16,
            value / 2,
            value - value / 8,
            value - value.signum(),
        ]
        .map(|each| each as u32);
        let masked = [0xFF, 0xFFFF, 0x8000_0000, 0xFFFF_0000, 0xFF00].map(|mask| number & mask);
        let candidates = [0, 1, u32::MAX]
            .into_iter()
            .chain(masked)
            .chain(toward_zero);
        for smaller in candidates.filter(|&smaller| distance(smaller) < distance(number)) {
            if self.attempt(|trial| {
                sites
                    .iter()
                    .for_each(|&(site, size, _)| site.set(trial, size, Value::Number(smaller)))
            })? {
                return Ok(Some(smaller));
            }
        }
        Ok(None)
    }

    /// Removes or clears runs of bytes, the longest first.
    fn simplify_buffers(&mut self) -> Result<()> {
        let remove = |buffer: &mut Buffer, range: Range<usize>| match buffer.links.is_empty()
            && buffer.lead == 0
        {
            true => drop(buffer.bytes.drain(range)),
            false => buffer.cut((range.start as i32 - buffer.lead as i32).max(0)),
        };
        let clear = |buffer: &mut Buffer, range: Range<usize>| buffer.bytes[range].fill(0);
        for index in 0..self.best.trial.buffers.len() {
            let length = |best: &Ran| {
                best.trial
                    .buffers
                    .get(index)
                    .map_or(0, |buffer| buffer.bytes.len())
            };
            for run in (0..=length(&self.best).next_power_of_two().ilog2())
                .rev()
                .map(|power| 1 << power)
            {
                for start in (0..length(&self.best).div_ceil(run).min(MOST_RUNS))
                    .rev()
                    .map(|number| number * run)
                {
                    let range = start..(start + run).min(length(&self.best));
                    if !range.is_empty()
                        && !self
                            .attempt(|trial| remove(&mut trial.buffers[index], range.clone()))?
                    {
                        self.attempt(|trial| clear(&mut trial.buffers[index], range))?;
                    }
                }
            }
        }
        Ok(())
    }
}
