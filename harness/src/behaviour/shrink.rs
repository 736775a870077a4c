//! Makes a counterexample as small as it can be and still differ in the same way.

use anyhow::Result;

use super::bench::Bench;
use super::explain::Class;
use super::inputs::Site;
use super::port::Ran;
use super::search::{Standing, standing};
use super::trial::{Trial, Value};

/// How much trying is allowed, where a trial costs one, a crash ten, and a hang a tenth of it all.
const EFFORT: u64 = 4000;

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
    shrinker.attempt(|trial| trial.junk = 0)?;
    for _ in 0..3 {
        let before = shrinker.best.trial.clone();
        shrinker.drop_parts()?;
        shrinker.simplify_values()?;
        shrinker.simplify_buffers()?;
        if shrinker.best.trial == before {
            break;
        }
    }
    Ok(shrinker.best)
}

/// A measure that every step must lower, since the original may grow back what is taken away.
fn weight(trial: &Trial) -> [u64; 4] {
    let size = |value: &mut Value| {
        value.number().map_or(0, |number| {
            2 * u64::from((number as i32).unsigned_abs()) + u64::from(number >> 31)
        })
    };
    let bytes = trial.buffers.iter().flat_map(|buffer| &buffer.bytes);
    let parts = trial.calls.len() * 1000 + trial.buffers.len() + trial.patches.len();
    let contents = bytes.clone().map(|&byte| match byte {
        0 => 0,
        1 | b'A' => 1,
        _ => 2,
    });
    [
        parts as u64,
        bytes.count() as u64,
        trial.clone().values().map(size).sum(),
        contents.sum::<u64>() + u64::from(trial.junk != 0),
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
        self.effort += 1 + self.best.record.instructions / 2000;
        let limit = 2 * self.best.record.instructions + 1000;
        if ran.trial == self.best.trial || self.bench.explorer.run_again(&mut ran, limit).is_err() {
            return Ok(false);
        }
        if weight(&ran.trial) >= weight(&self.best.trial)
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
        for index in (0..self.best.trial.patches.len()).rev() {
            self.attempt(|trial| {
                drop(
                    trial
                        .patches
                        .drain(index..(index + 1).min(trial.patches.len())),
                )
            })?;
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

    fn simplify_values(&mut self) -> Result<()> {
        for index in 0..self.best.trial.values().count() {
            let current = |shrinker: &mut Self| {
                shrinker
                    .best
                    .trial
                    .values()
                    .nth(index)
                    .and_then(|value| value.number())
            };
            while let Some(number) = current(self) {
                let signed = number as i32;
                let toward_zero = [
                    signed / 16,
                    signed / 2,
                    signed - signed / 8,
                    signed - signed.signum(),
                ]
                .map(|each| each as u32);
                let mut smaller = [0, 1, u32::MAX, number & 0xFF, number & 0xFFFF]
                    .into_iter()
                    .chain(toward_zero);
                let set = |trial: &mut Trial, new| {
                    trial
                        .values()
                        .nth(index)
                        .into_iter()
                        .for_each(|value| *value = Value::Number(new))
                };
                let mut found = false;
                while let Some(new) = smaller.next().filter(|_| !found) {
                    found = self.attempt(|trial| set(trial, new))?;
                }
                if !found {
                    break;
                }
            }
        }
        Ok(())
    }

    fn simplify_buffers(&mut self) -> Result<()> {
        for index in 0..self.best.trial.buffers.len() {
            let length = |shrinker: &Self| {
                shrinker
                    .best
                    .trial
                    .buffers
                    .get(index)
                    .map_or(0, |buffer| buffer.bytes.len())
            };
            let mut run = length(self).next_power_of_two();
            while run > 0 {
                for start in (0..length(self))
                    .step_by(run)
                    .take(48)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev()
                {
                    let edit = |shrinker: &mut Self,
                                edit: &dyn Fn(
                        &mut super::trial::Buffer,
                        std::ops::Range<usize>,
                    )| {
                        let range = start..(start + run).min(length(shrinker));
                        Ok::<_, anyhow::Error>(
                            !range.is_empty()
                                && shrinker
                                    .attempt(|trial| edit(&mut trial.buffers[index], range))?,
                        )
                    };
                    let removed = edit(self, &|buffer, range| match buffer.links.is_empty()
                        && buffer.lead == 0
                    {
                        true => drop(buffer.bytes.drain(range)),
                        false => buffer.cut((range.start as i32 - buffer.lead as i32).max(0)),
                    })?;
                    let _ = removed
                        || edit(self, &|buffer, range| buffer.bytes[range].fill(0))?
                        || edit(self, &|buffer, range| buffer.bytes[range].fill(b'A'))?;
                }
                run /= 2;
            }
        }
        Ok(())
    }
}
