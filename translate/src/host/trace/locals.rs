//! What is known of the numbers that a routine computes, and the bounds that follow from it.

use std::borrow::Cow;
use std::rc::Rc;

use smallvec::SmallVec;

use super::linear::{Input, Linear, Symbol};
use super::small_set::SmallSet;

/// How many eliminations one bound may take.
const EFFORT: usize = 100;
/// An address that may be any of more than this is not taken apart.
const MOST_CHOICES: usize = 32;
const LARGEST_TABLE: i64 = 4096;

/// What an address may have been made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Input(Input),
    /// A longword from the memory that an input points to, at this offset if that is fixed.
    Fetched(Input, Option<i64>),
}

pub type Roots = SmallSet<Root>;

/// What the branches that lead to a place have shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    NotNegative(Linear),
    NotZero(Linear),
}

pub type Facts = Rc<Vec<Rc<Fact>>>;

#[derive(Clone, Default)]
pub struct Local {
    pub roots: Roots,
    /// Sums that are never negative.
    pub axioms: Vec<Linear>,
    /// Pairs: where the first is not zero, the second is positive.
    pub stops: Vec<(Linear, Linear)>,
    /// It is one of these or lies between two, each with what was known where it came from.
    pub cases: Vec<(Linear, Facts)>,
    /// The bytes that it fits, unsigned, if fewer than four.
    pub size: Option<u32>,
    /// Whether it is found afresh, so that nothing is lost when a test shows it to be zero.
    pub is_fresh: bool,
    /// Where it was read, if it is a byte of memory.
    pub address: Option<Linear>,
    /// If it is a choice among addresses, how many there are in the end. `add` works it out.
    pub choices: usize,
}

#[derive(Clone, Default)]
pub struct Locals(pub Vec<Local>);

impl Locals {
    pub fn add(&mut self, mut local: Local) -> Linear {
        if !local.roots.is_empty() {
            let each = local.cases.iter().map(|(case, _)| self.count_choices(case));
            local.choices = each.fold(0, usize::saturating_add);
        }
        self.0.push(local);
        Symbol::Local(self.0.len() - 1).into()
    }

    pub fn unknown(&mut self, roots: Roots) -> Linear {
        self.add(Local {
            roots,
            ..Local::default()
        })
    }

    pub fn between(&mut self, low: impl Into<Linear>, high: impl Into<Linear>) -> Linear {
        let own = Linear::from(Symbol::Local(self.0.len()));
        let axioms = vec![own.clone() - low, high.into() - own];
        self.add(Local {
            axioms,
            ..Local::default()
        })
    }

    /// Some bits, of which `mask` has all. Many bits say too little of a length to count as a bound.
    pub fn masked(&mut self, mask: i64) -> Linear {
        let sum = self.between(0, mask);
        self.last()
            .axioms
            .truncate(if mask < LARGEST_TABLE { 2 } else { 1 });
        sum
    }

    pub fn last(&mut self) -> &mut Local {
        self.0.last_mut().expect("a local was just added")
    }

    /// `value / divisor`, rounded down.
    pub fn quotient(&mut self, value: &Linear, divisor: i64) -> Linear {
        value.divided(divisor).unwrap_or_else(|| {
            let remainder = value.clone() - Linear::from(Symbol::Local(self.0.len())) * divisor;
            let axioms = vec![Linear::from(divisor - 1) - remainder.clone(), remainder];
            self.add(Local {
                axioms,
                ..Local::default()
            })
        })
    }

    /// Those that a sum adds more often than it subtracts.
    pub fn roots(&self, sum: &Linear) -> Roots {
        let mut counts = SmallVec::<[(Root, i64); 4]>::new();
        let terms = sum
            .terms
            .iter()
            .filter(|(_, factor)| factor.abs() == 1 && !sum.is_own());
        for (symbol, factor) in terms {
            let mut count = |root| counts.push((root, *factor));
            match symbol {
                Symbol::Part(part) if part.size == 4 && part.input != Input::Count => {
                    count(match part.offset {
                        None => Root::Input(part.input),
                        offset => Root::Fetched(part.input, offset),
                    })
                }
                Symbol::Local(id) => self.0[*id].roots.iter().copied().for_each(count),
                _ => {}
            }
        }
        counts.sort_unstable();
        (counts.chunk_by(|a, b| a.0 == b.0))
            .filter(|same| same.iter().map(|&(_, factor)| factor).sum::<i64>() > 0)
            .map(|same| same[0].0)
            .collect()
    }

    /// The terms of an address that are choices.
    fn choices_in(&self, address: &Linear) -> impl Iterator<Item = usize> {
        address.terms.iter().filter_map(|term| match *term {
            (Symbol::Local(id), 1) if self.0[id].choices > 0 => Some(id),
            _ => None,
        })
    }

    fn count_choices(&self, address: &Linear) -> usize {
        let each = self.choices_in(address).map(|id| self.0[id].choices);
        each.fold(1, usize::saturating_mul)
    }

    /// What an address may be, where it was chosen among several that come from inputs.
    pub fn choices(&self, address: &Linear, facts: &Facts) -> Vec<(Linear, Facts)> {
        let whole = || vec![(address.clone(), facts.clone())];
        let (mut pending, mut found) = (whole(), Vec::new());
        while let Some((address, facts)) = pending.pop() {
            if self.count_choices(&address)
                > MOST_CHOICES.saturating_sub(found.len() + pending.len())
            {
                return whole();
            }
            let Some(id) = self.choices_in(&address).next() else {
                found.push((address, facts));
                continue;
            };
            let cases = self.0[id].cases.iter();
            pending
                .extend(cases.map(|(case, more)| (address.replaced(id, case), both(&facts, more))));
        }
        found
    }

    /// Sums of which the greatest is at least `sum`, with no local from `first` on.
    pub fn upper(&self, sum: &Linear, facts: &Facts, first: usize) -> Option<Vec<Linear>> {
        Eliminator {
            locals: self,
            first,
            effort: EFFORT,
        }
        .upper(sum, facts)
    }

    /// Likewise, sums of which the least is at most `sum`.
    pub fn lower(&self, sum: &Linear, facts: &Facts, first: usize) -> Option<Vec<Linear>> {
        let negated = self.upper(&(sum.clone() * -1), facts, first)?;
        Some(negated.into_iter().map(|bound| bound * -1).collect())
    }

    /// The least and greatest that a sum can be, each if it is a constant.
    pub fn range(&self, sum: &Linear, facts: &Facts, first: usize) -> (Option<i64>, Option<i64>) {
        if sum.newest().is_none_or(|(id, _)| id < first) {
            return (sum.number(), sum.number());
        }
        let numbers = |bounds: Option<Vec<Linear>>| {
            bounds?
                .iter()
                .map(Linear::number)
                .collect::<Option<Vec<_>>>()
        };
        (
            numbers(self.lower(sum, facts, first)).and_then(|all| all.into_iter().min()),
            numbers(self.upper(sum, facts, first)).and_then(|all| all.into_iter().max()),
        )
    }
}

fn both(facts: &Facts, more: &Facts) -> Facts {
    let new = more
        .iter()
        .filter(|fact| !facts.iter().any(|known| Rc::ptr_eq(known, fact)));
    Rc::new(new.chain(facts.iter()).cloned().collect())
}

/// Replaces locals by their bounds, the latest first, so that it always ends.
struct Eliminator<'a> {
    locals: &'a Locals,
    first: usize,
    effort: usize,
}

impl Eliminator<'_> {
    fn upper(&mut self, sum: &Linear, facts: &Facts) -> Option<Vec<Linear>> {
        let Some((id, factor)) = sum.newest().filter(|&(id, _)| id >= self.first) else {
            return Some(vec![sum.clone()]);
        };
        self.effort = self.effort.checked_sub(1)?;
        let local = &self.locals.0[id];
        let shown = facts.iter().rev().filter_map(|fact| match &**fact {
            Fact::NotNegative(sum) => Some(Cow::Borrowed(sum)),
            Fact::NotZero(sum) => {
                let is_guard = |guard: &Linear| guard == sum || guard.clone() * -1 == *sum;
                let (_, room) = local.stops.iter().find(|(guard, _)| is_guard(guard))?;
                Some(Cow::Owned(room.clone() - 1))
            }
        });
        let opposes = |limit: &Cow<Linear>| {
            limit
                .newest()
                .is_some_and(|(other, times)| other == id && times.signum() != factor.signum())
        };
        let mut limits = shown
            .chain(local.axioms.iter().map(Cow::Borrowed))
            .filter(opposes);
        limits
            .find_map(|limit| self.within(sum, &limit, facts))
            .or_else(|| {
                let cases = local.cases.iter();
                let bounds = cases
                    .map(|(case, more)| self.upper(&sum.replaced(id, case), &both(facts, more)));
                Some(bounds.collect::<Option<Vec<_>>>()?.concat()).filter(|all| !all.is_empty())
            })
    }

    /// Eliminates the latest local of `sum`, given that `limit` is not negative.
    fn within(&mut self, sum: &Linear, limit: &Linear, facts: &Facts) -> Option<Vec<Linear>> {
        let ((id, factor), (_, times)) = (sum.newest()?, limit.newest()?);
        if factor % times == 0 {
            return self.upper(
                &(sum.clone() + limit.clone() * (factor / times).abs()),
                facts,
            );
        }
        let none = Linear::default();
        let rooms = self.upper(&limit.replaced(id, &none), facts)?;
        let bounds = rooms.iter().map(|room| {
            let most = room.divided(times.abs())? * factor.abs();
            self.upper(&(sum.replaced(id, &none) + most), facts)
        });
        Some(bounds.collect::<Option<Vec<_>>>()?.concat())
    }
}
