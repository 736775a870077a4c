//! Before the C is blamed, replays the original to see whether a value is its to give.

use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{Difference, Mismatch};
use crate::behaviour::contract::{Contract, Kind};
use crate::behaviour::original::{Junk, Original, Record, Seen, Space, Touch};
use crate::behaviour::port::{Addresses, Ran};

const LONGEST_LOG: usize = 1 << 18;

/// What a value depends on that no port can be asked to reproduce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Dependence {
    UnsetRegister,
    DeadStack,
    LoadAddress,
}

impl Dependence {
    pub fn words(self) -> &'static str {
        match self {
            Self::UnsetRegister => "a register that is never set",
            Self::DeadStack => "dead stack",
            Self::LoadAddress => "the load address",
        }
    }
}

/// The original, with one thing changed at a time.
pub struct Replayer<'a> {
    contract: &'a Contract<'a>,
    usual: &'a Space,
    /// For each byte that the trial last wrote as part of a scalar, that scalar's addresses.
    scalars: FxHashMap<u32, Range<u32>>,
    /// With the usual stack, and then with its two other kinds of junk.
    stacks: [Original<'a>; 3],
    moved: Original<'a>,
    records: [Record; 2],
    /// The work done so far.
    pub cost: u64,
}

impl<'a> Replayer<'a> {
    pub fn new(contract: &'a Contract<'a>, [usual, moved]: &'a [Space; 2]) -> Result<Self> {
        let with = |junk| Original::new(contract, usual, junk);
        let stacks = [with(Junk::Usual)?, with(Junk::Inverted)?, with(Junk::Zero)?];
        Ok(Self {
            contract,
            usual,
            scalars: FxHashMap::default(),
            stacks,
            moved: Original::new(contract, moved, Junk::Usual)?,
            records: Default::default(),
            cost: 0,
        })
    }

    /// The original as it usually is, for other slow questions.
    pub fn original(&mut self) -> &mut Original<'a> {
        &mut self.stacks[0]
    }

    /// Moves the differences that are not the C's fault from `found` to `excused`. An error says that
    /// the original's whole course depends on such a thing, so that the trial shows nothing.
    pub fn excuse(
        &mut self,
        ran: &Ran,
        addresses: &Addresses,
        found: &mut Vec<Difference>,
        excused: &mut Vec<(Mismatch, Dependence)>,
    ) -> Result<(), Dependence> {
        self.find_scalars(ran, found);
        for dependence in [
            Dependence::LoadAddress,
            Dependence::UnsetRegister,
            Dependence::DeadStack,
        ] {
            if found.is_empty() || !self.replay(ran, dependence)? {
                continue;
            }
            found.retain(|difference| {
                let Difference::Value(mismatch) = difference else {
                    return true;
                };
                let depends = match dependence {
                    Dependence::LoadAddress => self.depends_on_address(ran, mismatch, addresses),
                    _ => self.depends_on_junk(ran, mismatch),
                };
                excused.extend(depends.then_some((*mismatch, dependence)));
                !depends
            });
        }
        Ok(())
    }

    /// Runs the trial as usual, and notes how untyped memory was written if any differs.
    fn find_scalars(&mut self, ran: &Ran, found: &[Difference]) {
        let in_bytes = |difference: &Difference| matches!(difference, Difference::Value(mismatch) if mismatch.scalar.kind == Kind::Bytes);
        let usual = &mut self.stacks[0];
        usual.watch.log_room = if found.iter().any(in_bytes) {
            LONGEST_LOG
        } else {
            0
        };
        let _ = usual.run(
            &ran.trial,
            ran.record.instructions + 1,
            &mut self.records[0],
        );
        usual.watch.log_room = 0;
        self.cost += 4 * usual.watch.log.len() as u64;
        self.scalars.clear();
        for seen in &usual.watch.log {
            if let Seen::Write(touch @ Touch { length: ..=8, .. }) = *seen {
                let written = touch.address..touch.address + touch.length;
                self.scalars
                    .extend(written.clone().map(|address| (address, written.clone())));
            }
        }
    }

    /// The offsets of the value that a mismatch is in, where that is known.
    fn value_around(&self, ran: &Ran, mismatch: &Mismatch) -> Option<Range<i32>> {
        if mismatch.scalar.kind != Kind::Bytes {
            return Some(mismatch.offset..mismatch.offset + mismatch.scalar.vax_size.min(8) as i32);
        }
        let start = mismatch.spot.address(self.contract, self.usual, ran, 0)?;
        let written = self
            .scalars
            .get(&start.wrapping_add_signed(mismatch.offset))?;
        Some(written.start.wrapping_sub(start) as i32..written.end.wrapping_sub(start) as i32)
    }

    /// Fills `records`. False if there is nothing of this kind to vary.
    fn replay(
        &mut self,
        Ran { trial, record }: &Ran,
        dependence: Dependence,
    ) -> Result<bool, Dependence> {
        let limit = 2 * record.instructions + 1000;
        let [usual, inverted, zero] = &mut self.stacks;
        let [first, second] = &mut self.records;
        let same = |ran: Result<(), _>, replayed: &Record| {
            (ran.is_ok() && replayed.same_course(record))
                .then_some(())
                .ok_or(dependence)
        };
        self.cost += (40 + record.instructions)
            * if dependence == Dependence::DeadStack {
                16
            } else {
                2
            };
        match dependence {
            Dependence::LoadAddress => {
                // A pointer that the original never follows is a number to it, and the C's mistake.
                self.moved.moved = usual.watch.touched_buffers;
                same(self.moved.run(trial, limit, first), first)?;
            }
            Dependence::UnsetRegister if usual.is_given_registers(trial) => return Ok(false),
            Dependence::UnsetRegister => {
                for (junk, replayed) in [(Junk::Inverted, first), (Junk::Zero, second)] {
                    usual.register_junk = junk;
                    let ran = usual.run(trial, limit, replayed);
                    usual.register_junk = Junk::Usual;
                    same(ran, replayed)?;
                }
            }
            Dependence::DeadStack => {
                for (original, replayed) in [(inverted, first), (zero, second)] {
                    same(
                        original.run_stepping(trial, limit, replayed, Some(&mut |_, _, _| {})),
                        replayed,
                    )?;
                }
            }
        }
        Ok(true)
    }

    /// Junk that is only copied taints just its own bits. Junk that is computed with may carry into
    /// the bits above, even where these replays happen to agree.
    fn depends_on_junk(&self, ran: &Ran, mismatch: &Mismatch) -> bool {
        let record = &ran.record;
        let [inverted, zero] = &self.records;
        // The bits that are junk, and whether they are more than a copy of it.
        let taint = |offset: i32| match [record, inverted, zero]
            .map(|record| mismatch.spot.byte(record, offset))
        {
            [Some(usual), Some(inverted), Some(zero)] => {
                let bits = usual ^ inverted | usual ^ zero;
                (bits, zero & bits != 0 || usual ^ inverted != bits)
            }
            [None, None, None] => (0, false),
            _ => (0xFF, false),
        };
        let size = mismatch.scalar.vax_size.min(8) as i32;
        if matches!(mismatch.scalar.kind, Kind::Float(_)) || mismatch.scalar.is_pointer() {
            return (0..size).any(|index| taint(mismatch.offset + index).0 != 0);
        }
        let lowest = self
            .value_around(ran, mismatch)
            .map_or(mismatch.offset - 3, |value| value.start);
        let differing = (mismatch.vax ^ mismatch.c).to_le_bytes();
        let is_tainted = |index: i32| {
            let offset = mismatch.offset + index;
            differing[index as usize] & !taint(offset).0 == 0
                || (lowest..=offset).any(|below| taint(below).1)
        };
        (0..size).all(is_tainted)
            && (lowest..mismatch.offset + size).any(|offset| taint(offset).0 != 0)
    }

    /// An address of something that the C has too is compared as that. Any other is its own affair.
    fn depends_on_address(&self, ran: &Ran, mismatch: &Mismatch, addresses: &Addresses) -> bool {
        let record = &ran.record;
        let (spot, moved) = (mismatch.spot, &self.records[0]);
        let changed = |offset: i32| spot.byte(record, offset) != spot.byte(moved, offset);
        let pointer = |space: &Space, record, offset| space.pointer(spot.longword(record, offset)?);
        let same_pointer = |offset| {
            pointer(self.usual, record, offset)
                .filter(|&usual| Some(usual) == pointer(self.moved.space, moved, offset))
        };
        let comparable =
            |offset| same_pointer(offset).is_some_and(|pointer| addresses.has_counterpart(pointer));
        if mismatch.scalar.kind == Kind::Bytes {
            let starts = mismatch.offset - 3..=mismatch.offset;
            // One byte of an address can stay the same when it moves.
            let is_address = |start| {
                same_pointer(start).is_some()
                    || spot
                        .longword(record, start)
                        .is_some_and(|value| self.usual.stack().contains(&value))
            };
            let moves = self
                .value_around(ran, mismatch)
                .unwrap_or(mismatch.offset..mismatch.offset + 1)
                .any(changed)
                || starts
                    .clone()
                    .any(|start| is_address(start) && (start..start + 4).any(changed));
            return moves && !starts.into_iter().any(comparable);
        }
        let is_null = mismatch.c == 0 && mismatch.scalar.is_pointer();
        let moves = self
            .value_around(ran, mismatch)
            .is_some_and(|mut value| value.any(changed));
        moves && !is_null && !comparable(mismatch.offset)
    }
}
