//! The bytes that a routine may reach through one address, in terms of its other inputs.

use super::places::Placed;
use crate::arguments::Expression;
use crate::host::trace::{Linear, Locals, Symbol};

/// An extent with more bounds than this is not worth a wrapper's while to work out.
const MOST_BOUNDS: usize = 16;

/// From the least of `starts` up to the greatest of `ends`, as offsets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    pub starts: Vec<Expression>,
    pub ends: Vec<Expression>,
}

#[derive(Default)]
pub struct Bounds {
    /// Negated, so that in both lists the greatest counts.
    starts: Vec<Linear>,
    ends: Vec<Linear>,
}

impl Bounds {
    pub fn add(&mut self, placed: &Placed, locals: &Locals) -> Option<()> {
        let offset = placed.offset.as_ref()?;
        for start in locals.lower(offset, &placed.facts, 0)? {
            widen(&mut self.starts, start * -1)?;
        }
        let ends = locals.upper(
            &(offset.clone() + placed.access.size.clone()),
            &placed.facts,
            0,
        )?;
        ends.into_iter().try_for_each(|end| self.reach(end))
    }

    pub fn reach(&mut self, end: Linear) -> Option<()> {
        widen(&mut self.ends, end)
    }

    /// The size, if the accesses lie in a fixed number of bytes from the address.
    pub fn fixed(&self) -> Option<i64> {
        let is_forwards = self
            .starts
            .iter()
            .all(|start| start.number().is_some_and(|start| start <= 0));
        match &self.ends[..] {
            [end] if is_forwards => end.number(),
            _ => None,
        }
    }

    pub fn sums(&self) -> impl Iterator<Item = &Linear> {
        self.starts.iter().chain(&self.ends)
    }

    pub fn extent(&self) -> Extent {
        let starts = self.starts.iter().map(|start| start.clone() * -1);
        Extent {
            starts: starts.filter_map(|start| start.expression()).collect(),
            ends: self.ends.iter().filter_map(Linear::expression).collect(),
        }
    }
}

/// Adds a bound to a list, which keeps only those that may be the greatest.
fn widen(bounds: &mut Vec<Linear>, new: Linear) -> Option<()> {
    new.expression()?;
    if !bounds.iter().any(|old| is_at_least(old, &new)) {
        bounds.retain(|old| !is_at_least(&new, old));
        bounds.push(new);
    }
    (bounds.len() <= MOST_BOUNDS).then_some(())
}

fn is_at_least(sum: &Linear, other: &Linear) -> bool {
    let Linear { constant, terms } = sum.clone() - other.clone();
    let is_unsigned = |symbol: &Symbol| match symbol {
        Symbol::Part(part) => !part.signed,
        Symbol::Formula(formula) => matches!(**formula, Expression::Length(_)),
        _ => false,
    };
    constant >= 0
        && terms
            .iter()
            .all(|(symbol, factor)| *factor > 0 && is_unsigned(symbol))
}
