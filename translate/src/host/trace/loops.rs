//! Sums up a loop: how each register moves in a turn, and how many turns there can be.
//!
//! A plan starts by supposing that nothing changes. The loop is traced with it, and the plan is
//! corrected, until the state that comes round again is one that the plan allows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::cells::Cell;
use super::linear::{Input, Linear, Symbol};
use super::locals::{Fact, Local, Locals, Root, Roots};
use super::state::{State, Tags, Value};
use crate::arguments::Expression;

/// A cell whose step has been corrected this often has none.
const MOST_CORRECTIONS: u32 = 3;

#[derive(Clone, PartialEq)]
struct Change {
    /// The least and the most that a turn adds.
    step: Option<(i64, i64)>,
    corrections: u32,
    width: u32,
    roots: Roots,
    tags: Tags,
}

#[derive(Default)]
pub struct Plan {
    changes: BTreeMap<Cell, Change>,
    written: BTreeMap<Input, Range<i64>>,
}

/// The top of a loop, in any turn.
pub struct Head {
    pub state: State,
    /// The local that counts the turns so far.
    turns: usize,
    /// The first local of the loop's body.
    body: usize,
}

impl Plan {
    pub fn enter(&self, mut state: State, locals: &mut Locals) -> Head {
        let turns = locals.0.len();
        let count = Linear::from(Symbol::Local(turns));
        locals.add(Local {
            axioms: vec![count.clone()],
            ..Local::default()
        });
        for (&cell, change) in &self.changes {
            let first = state.get(cell, locals);
            let sum = match change.step {
                Some((least, most)) if least == most => first.sum.clone() + count.clone() * most,
                Some((least, most)) => {
                    first.sum.clone() + locals.between(count.clone() * least, count.clone() * most)
                }
                None => locals.unknown(&locals.roots(&first.sum) | &change.roots),
            };
            state.set(
                cell,
                Value {
                    sum,
                    width: first.width.min(change.width),
                    tags: &first.tags | &change.tags,
                },
            );
        }
        for (&input, offsets) in &self.written {
            state.note_written(input, offsets);
        }
        state.flags = None;
        Head {
            state,
            turns,
            body: locals.0.len(),
        }
    }

    /// Takes in the state that comes round again, and says whether the plan had to change.
    pub fn correct(&mut self, mut head: Head, again: &State, locals: &mut Locals) -> bool {
        head.limit_turns(again, locals);
        let mut is_changed = false;
        for &(cell, ref after) in again.cells.all() {
            let before = head.state.get(cell, locals);
            let old = self.changes.get(&cell).cloned();
            if old.is_none() && before == *after {
                continue;
            }
            let (least, most) = locals.range(
                &(after.sum.clone() - before.sum.clone()),
                &again.facts,
                head.body,
            );
            let mut new = old.clone().unwrap_or(Change {
                step: least.zip(most),
                corrections: 0,
                width: 4,
                roots: Roots::new(),
                tags: Tags::new(),
            });
            new.allow(least.zip(most));
            new.width = new.width.min(after.width);
            new.tags = &new.tags | &after.tags;
            if new.step.is_none() {
                new.roots.extend(locals.roots(&after.sum));
            }
            is_changed |= old.as_ref() != Some(&new);
            self.changes.insert(cell, new);
        }
        for (&input, offsets) in &again.written {
            if head.state.note_written(input, offsets) {
                self.written
                    .insert(input, head.state.written[&input].clone());
                is_changed = true;
            }
        }
        is_changed
    }
}

impl Change {
    fn allow(&mut self, step: Option<(i64, i64)>) {
        let both = self
            .step
            .zip(step)
            .map(|(old, new)| (old.0.min(new.0), old.1.max(new.1)));
        self.corrections += u32::from(both != self.step);
        self.step = both.filter(|_| self.corrections < MOST_CORRECTIONS);
    }
}

impl Head {
    /// Bounds the turns by a test that each one makes: of a count, or failing that for a NUL.
    fn limit_turns(&self, again: &State, locals: &mut Locals) {
        let count = Linear::from(Symbol::Local(self.turns));
        for stop_of in [Self::counted_stop, Self::string_stop] {
            let tested = again.facts.iter().filter_map(|fact| match &**fact {
                Fact::NotZero(sum) => Some((sum.clone(), stop_of(self, sum, locals)?)),
                Fact::NotNegative(_) => None,
            });
            locals.0[self.turns].stops = tested.collect();
            if let Some(mut limits) = locals.upper(&(count.clone() + 1), &again.facts, self.turns) {
                if !limits.iter().any(|limit| self.is_not_negative(limit)) {
                    limits.push(0.into());
                }
                let cases = limits
                    .into_iter()
                    .map(|limit| (limit, self.state.facts.clone()));
                locals.0[self.turns].cases = cases.collect();
                return;
            }
        }
    }

    fn is_not_negative(&self, sum: &Linear) -> bool {
        self.state.facts.iter().any(|fact| {
            matches!(&**fact, Fact::NotNegative(known) if known.terms == sum.terms && known.constant <= sum.constant)
        })
    }

    /// A sum that moves with the turns, and must not be zero, is taken to move towards zero.
    fn counted_stop(&self, tested: &Linear, _: &Locals) -> Option<Linear> {
        let (_, factor) = tested.newest().filter(|&(id, _)| id == self.turns)?;
        Some(tested.clone() * -factor.signum())
    }

    /// Each turn tests the next byte of an argument, from its first.
    fn string_stop(&self, tested: &Linear, locals: &Locals) -> Option<Linear> {
        let (id, _) = tested
            .newest()
            .filter(|_| tested.sole().is_some() && tested.constant == 0)?;
        let start = locals.0[id].address.clone()? - Symbol::Local(self.turns);
        let Root::Input(input) = *locals.roots(&start).first()? else {
            return None;
        };
        let length = Symbol::Formula(Rc::new(Expression::Length(Box::new(input.expression()))));
        (start == input.whole()).then(|| Linear::from(length) - Symbol::Local(self.turns))
    }
}
