//! Finds the floating-point numbers among a routine's arguments, which a wrapper must convert.
//!
//! `MOVL` moves them as often as `MOVF` does, so a type spreads along copies in both directions.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::isa::DataType;

use super::places::{Owner, Placed, Places};
use super::statics::Statics;
use crate::host::trace::{Event, Locals, Point, Tag, Tags, Trace, Use};

/// A chain of copies longer than this is not followed.
const MOST_ROUNDS: usize = 8;

/// Items of one size at regular distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub offset: i64,
    pub size: i64,
    pub stride: i64,
    /// `None` for as many as there is room for.
    pub count: Option<i64>,
}

pub type Run = (Row, DataType);

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Row {
    pub fn array(size: i64, count: Option<i64>) -> Self {
        Self {
            offset: 0,
            size,
            stride: size,
            count,
        }
    }

    /// Where an access may fall, if it is to an item of this size.
    pub fn of(placed: &Placed, size: i64, locals: &Locals) -> Self {
        let Some(offset) = &placed.offset else {
            return Self::array(size, None);
        };
        let stride = offset
            .terms
            .iter()
            .fold(0, |stride, &(_, factor)| gcd(stride, factor))
            .max(size);
        let (least, most) = locals.range(offset, &placed.facts, 0);
        let rises = offset.constant >= 0 && offset.terms.iter().all(|&(_, factor)| factor > 0);
        let first = least
            .or(rises.then_some(offset.constant))
            .unwrap_or(offset.constant.rem_euclid(stride));
        Self {
            offset: first,
            size,
            stride,
            count: most.map(|last| (last - first) / stride + 1),
        }
    }

    pub fn end(self) -> i64 {
        self.count.map_or(i64::MAX, |count| {
            self.offset
                .saturating_add((count - 1).saturating_mul(self.stride) + self.size)
        })
    }

    /// How far an item of `other` can start past one of these, and the distance at which that repeats.
    fn phase(self, other: Self) -> Option<(i64, i64)> {
        let stride = |row: Self| if row.count == Some(1) { 0 } else { row.stride };
        let period = match gcd(stride(self), stride(other)) {
            0 => 1 << 32,
            period => period,
        };
        let meet = self.offset < other.end() && other.offset < self.end();
        meet.then(|| ((other.offset - self.offset).rem_euclid(period), period))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.phase(other)
            .is_some_and(|(phase, period)| phase < self.size || period - phase < other.size)
    }

    /// Whether the items that overlap start together.
    pub fn lines_up_with(self, other: Self) -> bool {
        self.phase(other)
            .is_some_and(|(phase, period)| phase == 0 && period >= self.size)
    }
}

#[derive(Default)]
pub struct Floats {
    tags: FxHashMap<Tag, DataType>,
    integers: FxHashSet<Tag>,
    pub runs: BTreeMap<Owner, Vec<Run>>,
}

impl Floats {
    pub fn of(trace: &Trace, places: &Places, statics: &Statics) -> Self {
        let mut floats = Self::default();
        for (_, event) in &trace.events {
            match *event {
                Event::Used(tag, Use::Float(data)) => _ = floats.tags.insert(tag, data),
                Event::Used(tag, Use::Integer) => _ = floats.integers.insert(tag),
                _ => {}
            }
        }
        let is_candidate = |placed: &&Placed| {
            placed.access.usage != Use::Integer && placed.access.size.number() >= Some(4)
        };
        let mut untyped: Vec<&Placed> = places.placed.iter().filter(is_candidate).collect();
        for _ in 0..MOST_ROUNDS {
            let before = untyped.len();
            untyped.retain(|placed| !floats.take(placed, &trace.locals, statics));
            if untyped.len() == before {
                break;
            }
        }
        floats
    }

    pub fn of_tag(&self, tag: Tag) -> Option<DataType> {
        match tag {
            Tag::Float(data) => Some(data),
            _ => self.tags.get(&tag).copied(),
        }
    }

    /// Records an access if it is now known to be to a floating-point number.
    fn take(&mut self, placed: &Placed, locals: &Locals, statics: &Statics) -> bool {
        let access = placed.access;
        let tags = access
            .stored
            .clone()
            .unwrap_or(Tags::of(Tag::Read(access.identity)));
        let by_place = || {
            let row = Row::of(placed, 4, locals);
            let runs = self.runs.get(&placed.owner).into_iter().flatten().copied();
            let declared = match placed.owner {
                Owner::Static(label) => statics.near(label, row.offset),
                Owner::Root(_) => None,
            };
            runs.chain(declared)
                .find(|(run, _)| run.lines_up_with(row))
                .map(|(_, data)| data)
        };
        let data = match access.usage {
            Use::Float(data) => Some(data),
            _ if access.size.number() != Some(4) => None,
            _ => tags
                .iter()
                .find_map(|&tag| self.of_tag(tag))
                .or_else(by_place),
        };
        let Some(data) = data else {
            return false;
        };
        let sources = tags
            .into_iter()
            .filter(|tag| matches!(tag, Tag::Input(_) | Tag::Read(_)));
        self.tags.extend(sources.map(|tag| (tag, data)));
        let run = (Row::of(placed, data.size().into(), locals), data);
        let runs = self.runs.entry(placed.owner).or_default();
        runs.extend((!runs.contains(&run)).then_some(run));
        true
    }

    /// Where an access falls, if it treats memory as an integer or as text.
    pub fn integer_row(&self, placed: &Placed, locals: &Locals) -> Option<Row> {
        let access = placed.access;
        let is_integer =
            access.usage == Use::Integer || self.integers.contains(&Tag::Read(access.identity));
        is_integer.then(|| match access.size.number() {
            Some(size) => Row::of(placed, size, locals),
            None => Row {
                count: None,
                ..Row::of(placed, 1, locals)
            },
        })
    }

    /// An access that takes an owner's floating-point number to be of another type.
    pub fn conflict(&self, owner: Owner, places: &Places, locals: &Locals) -> Option<Point> {
        let runs = self.runs.get(&owner)?;
        let clashes = |&(row, data): &Run| {
            data == DataType::H
                || runs.iter().any(|&(other, its)| {
                    row.overlaps(other) && (its != data || !row.lines_up_with(other))
                })
        };
        let is_mixed = runs.iter().any(clashes);
        let is_integer = |placed| {
            self.integer_row(placed, locals)
                .is_some_and(|row| runs.iter().any(|(run, _)| run.overlaps(row)))
        };
        let mut own = places.placed.iter().filter(|placed| placed.owner == owner);
        own.find(|placed| is_mixed || is_integer(placed))
            .map(|placed| placed.point)
    }
}
