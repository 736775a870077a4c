//! Before the C is blamed, replays the original to see whether a value is its to give.

use std::cell::LazyCell;
use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;
use vaxeq_vax::cpu::Machine;
use vaxeq_vax::object::RelocationKind;

use super::{Difference, Mismatch, Spot};
use crate::behaviour::contract::{Contract, Kind};
use crate::behaviour::original::{Junk, Original, Ran, Record, Seen, Space, Touch};
use crate::behaviour::port::{Addresses, LOWEST_POINTER};
use crate::behaviour::trial::{Pointer, Value};
use crate::pair::Location;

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
    others: &'a [Space],
    /// For each byte that the trial last wrote as part of a scalar, that scalar's addresses.
    scalars: FxHashMap<u32, Range<u32>>,
    /// The field that the linker filled, for each byte of one.
    relocated: FxHashMap<u32, Field>,
    /// With the usual stack, and then with its two other kinds of junk.
    stacks: [Lazy<'a>; 3],
    /// In each of the other spaces.
    moved: Vec<Lazy<'a>>,
    records: [Record; 2],
    /// Of the trial as usual: the buffers that it touches, and what [`Original::footprint`] gives.
    touched: u64,
    footprint: u64,
    /// The work done so far.
    pub cost: u64,
}

/// Most routines never need most of the machines, and loading one takes as long as many trials.
type Lazy<'a> = LazyCell<Original<'a>, Box<dyn FnOnce() -> Original<'a> + 'a>>;

fn lazy<'a>(contract: &'a Contract<'a>, space: &'a Space, junk: Junk) -> Result<Lazy<'a>> {
    let machine = Machine::new()?;
    Ok(LazyCell::new(Box::new(move || {
        Original::new(machine, contract, space, junk)
    })))
}

#[derive(Clone)]
struct Field {
    addresses: Range<u32>,
    /// It is worked out from more than one address.
    is_distance: bool,
}

fn relocated(contract: &Contract, space: &Space) -> FxHashMap<u32, Field> {
    let mut fields = FxHashMap::default();
    for (psect, contents) in contract.code.assembly.module.psects.iter().enumerate() {
        for relocation in &contents.relocations {
            let start = space.address_of(Location {
                psect,
                offset: relocation.offset,
            });
            let is_distance =
                relocation.kind == RelocationKind::Displacement || relocation.value.terms() > 1;
            let field = Field {
                addresses: start..start + u32::from(relocation.size),
                is_distance,
            };
            fields.extend(
                field
                    .addresses
                    .clone()
                    .map(|address| (address, field.clone())),
            );
        }
    }
    fields
}

impl<'a> Replayer<'a> {
    pub fn new(contract: &'a Contract<'a>, spaces: &'a [Space]) -> Result<Self> {
        let usual = &spaces[0];
        let with = |junk| lazy(contract, usual, junk);
        let stacks = [with(Junk::Usual)?, with(Junk::Ones)?, with(Junk::Zero)?];
        Ok(Self {
            contract,
            usual,
            others: &spaces[1..],
            scalars: FxHashMap::default(),
            relocated: relocated(contract, usual),
            stacks,
            moved: spaces[1..]
                .iter()
                .map(|space| lazy(contract, space, Junk::Usual))
                .collect::<Result<_>>()?,
            records: Default::default(),
            touched: 0,
            footprint: 0,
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
        let mut sift = |found: &mut Vec<Difference>,
                        dependence,
                        depends: &dyn Fn(&Mismatch) -> bool| {
            let is_excused = |difference: &mut Difference| matches!(difference, Difference::Value(mismatch) if depends(mismatch));
            for difference in found.extract_if(.., is_excused) {
                if let Difference::Value(mismatch) = difference {
                    excused.push((mismatch, dependence));
                }
            }
        };
        for dependence in [Dependence::LoadAddress, Dependence::DeadStack] {
            sift(found, dependence, &|mismatch| {
                self.plain_dependence(ran, mismatch) == Some(dependence)
            });
        }
        if !found.is_empty() {
            self.find_scalars(ran, found);
            self.cost += 40 * found.len() as u64;
        }
        let moved = (0..self.moved.len()).map(|index| (Dependence::LoadAddress, index));
        for (dependence, space) in moved
            .clone()
            .take(1)
            .chain([(Dependence::UnsetRegister, 0), (Dependence::DeadStack, 0)])
            .chain(moved.skip(1))
        {
            match dependence {
                _ if found.is_empty() => break,
                Dependence::LoadAddress => {
                    match self.replay_moved(ran, space) {
                        Err(_) if !self.others[space].decides_course => continue,
                        replayed => replayed?,
                    }
                    sift(found, dependence, &|mismatch| {
                        self.depends_on_address(ran, self.moved[space].space, mismatch, addresses)
                    });
                }
                Dependence::UnsetRegister if self.stacks[0].is_given_registers(ran) => {}
                _ => {
                    self.replay_with_junk(ran, dependence)?;
                    sift(found, dependence, &|mismatch| {
                        self.depends_on_junk(ran, mismatch)
                    });
                }
            }
        }
        Ok(())
    }

    pub fn is_steady(&mut self, ran: &Ran) -> bool {
        self.find_scalars(ran, &[]);
        let spaces = self.moved.len();
        let with_junk = [Dependence::UnsetRegister, Dependence::DeadStack];
        let is_same = |space: usize| {
            !self.others[space].decides_course || self.replay_moved(ran, space).is_ok()
        };
        (0..spaces).all(is_same)
            && (ran.record.instructions > LONGEST_LOG as u64
                || with_junk
                    .into_iter()
                    .all(|junk| self.replay_with_junk(ran, junk).is_ok()))
    }

    /// What needs no replay: an external is shown stack that was never set, arguments that were
    /// never pushed, or a distance that the linker worked out.
    fn plain_dependence(&self, ran: &Ran, mismatch: &Mismatch) -> Option<Dependence> {
        if let Spot::Argument { event, index } = mismatch.spot
            && self.contract.ours()
            && (ran.record.events[event].pushed..usize::MAX).contains(&index)
        {
            return Some(Dependence::DeadStack);
        }
        let is_shown = matches!(mismatch.spot, Spot::Target(_))
            && mismatch.scalar.kind == Kind::Bytes
            && self.contract.ours();
        let address = mismatch
            .spot
            .address(self.contract, self.usual, ran, mismatch.offset)
            .filter(|_| is_shown)?;
        let junk = Junk::Usual.stack_byte(address.wrapping_sub(self.usual.stack_top));
        if self.usual.stack().contains(&address) && mismatch.vax == u64::from(junk) {
            return Some(Dependence::DeadStack);
        }
        self.relocated
            .get(&address)
            .filter(|field| field.is_distance)
            .map(|_| Dependence::LoadAddress)
    }

    /// Runs the trial as usual, and notes how untyped memory was written if any differs.
    fn find_scalars(&mut self, ran: &Ran, found: &[Difference]) {
        let in_bytes = |difference: &Difference| matches!(difference, Difference::Value(mismatch) if mismatch.scalar.kind == Kind::Bytes);
        let usual = &mut self.stacks[0];
        let room = if self.contract.ours() || found.iter().any(in_bytes) {
            LONGEST_LOG
        } else {
            0
        };
        let limit = ran.record.instructions + 1;
        let _ = usual.run_logged(&ran.trial, limit, &mut self.records[0], room);
        self.cost += 4 * usual.watch.log.len() as u64;
        (self.touched, self.footprint) = (usual.watch.touched_buffers, usual.footprint());
        self.scalars.clear();
        if !found.iter().any(in_bytes) {
            return;
        }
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
        let address = start.wrapping_add_signed(mismatch.offset);
        let written = self
            .scalars
            .get(&address)
            .or(self.relocated.get(&address).map(|field| &field.addresses))?;
        Some(written.start.wrapping_sub(start) as i32..written.end.wrapping_sub(start) as i32)
    }

    /// Fills the first of `records`.
    fn replay_moved(
        &mut self,
        Ran { trial, record }: &Ran,
        space: usize,
    ) -> Result<(), Dependence> {
        let (ours, original) = (self.contract.ours(), &mut self.moved[space]);
        // A pointer that the original never follows is a number to it, and other C's mistake.
        let mut pinned = trial.clone();
        for value in pinned.values().filter(|_| !ours) {
            if value
                .pointer()
                .and_then(Pointer::buffer)
                .is_some_and(|index| self.touched >> index & 1 == 0)
                && !record.passes_on(self.usual.bits(*value))
            {
                *value = Value::Number(self.usual.bits(*value));
            }
        }
        let room = if ours { LONGEST_LOG } else { 0 };
        let ran = original.run_logged(&pinned, record.generous_limit(), &mut self.records[0], room);
        self.cost += 4 * (40 + record.instructions);
        // Our own C is given any state at all, some of which has the original work on parts of addresses.
        let same = ran.is_ok()
            && self.records[0].same_course(record)
            && (!ours || original.footprint() == self.footprint);
        same.then_some(()).ok_or(Dependence::LoadAddress)
    }

    /// Fills `records`, with the junk all ones and then zero.
    fn replay_with_junk(
        &mut self,
        Ran { trial, record }: &Ran,
        dependence: Dependence,
    ) -> Result<(), Dependence> {
        let limit = record.generous_limit();
        let [usual, others @ ..] = &mut self.stacks;
        for ((junk, other), replayed) in [Junk::Ones, Junk::Zero]
            .into_iter()
            .zip(others)
            .zip(&mut self.records)
        {
            let ran = if dependence == Dependence::DeadStack {
                self.cost += 8 * (10 + record.instructions);
                other.run_stepping(trial, limit, replayed, Some(&mut |_| {}))
            } else {
                self.cost += 40 + record.instructions;
                usual.register_junk = junk;
                let ran = usual.run(trial, limit, replayed);
                usual.register_junk = Junk::Usual;
                ran
            };
            let is_overwritten = dependence == Dependence::DeadStack
                && other.used_dead_stack
                && !record.events.is_empty();
            (ran.is_ok() && replayed.same_course(record) && !is_overwritten)
                .then_some(())
                .ok_or(dependence)?;
        }
        Ok(())
    }

    /// Junk that is only copied taints just its own bits. Junk that is computed with may carry into
    /// the bits above, even where these replays happen to agree.
    fn depends_on_junk(&self, ran: &Ran, mismatch: &Mismatch) -> bool {
        let record = &ran.record;
        let [ones, zero] = &self.records;
        let spots = [record, ones, zero].map(|each| (mismatch.spot.in_replay(record, each), each));
        // The bits that are junk, and whether they are more than a copy of it.
        let taint = |offset: i32| match spots.map(|(spot, record)| spot.byte(record, offset)) {
            [Some(usual), Some(ones), Some(zero)] => {
                let bits = usual ^ ones | usual ^ zero;
                (bits, zero & bits != 0 || ones & bits != bits)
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
    fn depends_on_address(
        &self,
        ran: &Ran,
        space: &Space,
        mismatch: &Mismatch,
        addresses: &Addresses,
    ) -> bool {
        let record = &ran.record;
        let (spot, moved) = (mismatch.spot, &self.records[0]);
        let there = spot.in_replay(record, moved);
        let changed = |offset: i32| spot.byte(record, offset) != there.byte(moved, offset);

        let same_pointer = |offset| {
            let usual = self.usual.pointer(spot.longword(record, offset)?)?;
            (space.pointer(there.longword(moved, offset)?)? == usual).then_some(usual)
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
        let is_null = mismatch.c < LOWEST_POINTER && mismatch.scalar.is_pointer();
        let moves = self
            .value_around(ran, mismatch)
            .is_some_and(|mut value| value.any(changed));
        moves && !is_null && !comparable(mismatch.offset)
    }
}
