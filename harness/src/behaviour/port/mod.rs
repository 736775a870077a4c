//! Runs trials on the C, in batches, in a child process.

mod addresses;
mod child;
mod encode;
mod executable;
mod glue;
mod protocol;

use std::ops::{ControlFlow, Range};

use anyhow::Result;

use super::contract::Contract;
use super::original::{Ran, Space};
use super::trial::{Pointer, Trial};
pub use addresses::Addresses;
use child::Child;
pub use child::Death;
use encode::Encoder;
pub use executable::{Executable, Support};
use protocol::{
    AREA_BYTES, BUFFERS_AT, MOST_TRIALS, OP_COLLECT, OP_END, OP_TRIAL, REPLIES_AT, SCRIPT_AT,
    Script,
};
pub use protocol::{Replies, Reply, stub_number, word};

/// Nothing is mapped below this.
pub const LOWEST_POINTER: u64 = 0x1_0000;

/// What lies around each buffer. The zeros stop a search for the end of a string.
pub const GUARD_BEFORE: [u8; 32] = [0xEE; 32];
pub const GUARD_AFTER: [u8; 48] = {
    let mut guard = [0xEE; 48];
    (guard[46], guard[47]) = (0, 0);
    guard
};

/// Up to this much writable data is looked at after every trial. Of more, only the pages that the C
/// has been seen to change are; the rest is looked at once a batch, which is run again if need be.
const ALWAYS_HOT: u64 = 1024;
const HOT_PAGE: u64 = 256;
/// A batch takes no more trials once its script or its buffers are this long.
const FULL_BATCH: usize = 2 << 20;
const LONGEST_SCRIPT: usize = (REPLIES_AT - SCRIPT_AT) as usize - FULL_BATCH;

pub enum Outcome<'a> {
    Finished(Finished<'a>),
    Died(Death),
    /// The trial has a value that the C cannot be given.
    Unfit,
}

pub struct Finished<'a> {
    pub placed: Placed<'a>,
    pub replies: Replies<'a>,
    /// The shared memory.
    pub area: &'a [u8],
}

/// A trial whose buffers have their places on the C's side.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    contract: &'a Contract<'a>,
    pub addresses: &'a Addresses<'a>,
    pub trial: &'a Trial,
    origins: &'a [usize],
}

impl Placed<'_> {
    /// Where a buffer is in the shared memory.
    pub fn body(&self, index: usize) -> Range<usize> {
        let buffer = &self.trial.buffers[index];
        let offsets = self.contract.shapes[buffer.shape].c_range(buffer.extent());
        let at = |offset: i32| self.origins[index].wrapping_add_signed(offset as isize);
        at(offsets.start)..at(offsets.end)
    }

    /// The host addresses that a VAX pointer may correspond to, likeliest first.
    pub fn counterparts(&self, pointer: Pointer) -> impl Iterator<Item = u64> {
        let in_buffer = pointer.buffer().and_then(|index| {
            let offset =
                self.contract.shapes[self.trial.buffers.get(index)?.shape].c_offset(pointer.1);
            Some(
                (self.addresses.area + self.origins[index] as u64)
                    .wrapping_add_signed(offset.into()),
            )
        });
        in_buffer
            .into_iter()
            .chain(self.addresses.counterparts(pointer))
    }

    /// The host address of the very thing that a VAX pointer points at.
    pub fn counterpart(&self, pointer: Pointer) -> Option<u64> {
        self.counterparts(pointer)
            .next()
            .filter(|_| self.addresses.has_counterpart(pointer))
    }

    /// The buffer that a host address is in or beside, and the offset from its origin.
    pub fn buffer_at(&self, address: u64) -> Option<(usize, i64)> {
        let at = usize::try_from(address.checked_sub(self.addresses.area)?).ok()?;
        let beside = |body: Range<usize>| {
            (body.start - GUARD_BEFORE.len()..body.end + GUARD_AFTER.len()).contains(&at)
        };
        let index = (0..self.origins.len()).find(|&index| beside(self.body(index)))?;
        Some((index, at as i64 - self.origins[index] as i64))
    }
}

pub struct Port<'a> {
    contract: &'a Contract<'a>,
    space: &'a Space,
    child: Child,
    pub addresses: Addresses<'a>,
    hot: Vec<Range<u64>>,
    /// The C allocates, and what it never frees would add up.
    allocates: bool,
    script: Script,
    origins: Vec<usize>,
    /// For each trial of the batch, its `origins`, or `None` if it is unfit.
    batch: Vec<Option<Range<usize>>>,
    /// A crash that did not happen again when its trial was run alone.
    pub unrepeated: Option<Death>,
}

impl<'a> Port<'a> {
    /// `moved` gives translated code other addresses than it usually has.
    pub fn start(
        contract: &'a Contract<'a>,
        space: &'a Space,
        executable: &'a Executable,
        moved: bool,
    ) -> Result<Self> {
        let mut child = Child::start(contract.subject, executable, moved)?;
        let addresses = Addresses::find(contract, executable, &mut child)?;
        let total: u64 = addresses
            .writable
            .iter()
            .map(|range| range.end - range.start)
            .sum();
        let hot = if total <= ALWAYS_HOT {
            addresses.writable.clone()
        } else {
            Vec::new()
        };
        let allocates = contract
            .subject
            .program
            .externs
            .iter()
            .any(|each| each.name.contains("alloc") || each.name.ends_with("dup"));
        let (script, origins, batch) = Default::default();
        Ok(Self {
            contract,
            space,
            child,
            addresses,
            hot,
            allocates,
            script,
            origins,
            batch,
            unrepeated: None,
        })
    }

    /// Runs the trials, and gives each one's outcome in order, until told to stop. One that dies has
    /// died alone in a fresh process. `patience` multiplies the time that a trial is allowed.
    pub fn run(
        &mut self,
        trials: &[Ran],
        patience: u64,
        mut each: impl FnMut(usize, Outcome, &Addresses) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut start, mut end) = (0, trials.len());
        let mut suspect: Option<(usize, Death)> = None;
        while start < trials.len() {
            if self.allocates || suspect.as_ref().is_some_and(|(index, _)| *index == start) {
                self.child.retire_worker()?;
            }
            let fresh = !self.child.used;
            let batch = &trials[start..start + self.encode(&trials[start..end])];
            let longest = batch
                .iter()
                .map(|ran| ran.record.instructions)
                .max()
                .unwrap_or(0);
            match self
                .child
                .run(&self.script, patience * (2 + longest / 20_000))?
            {
                None if self.warm_strays() => continue,
                None => {
                    let passed = suspect
                        .take_if(|(index, _)| *index == start)
                        .map(|(_, death)| death);
                    self.unrepeated = self.unrepeated.take().or(passed
                        .filter(|death| matches!(death, Death::Signal(_) | Death::Sanitizer(_))));
                    if batch
                        .iter()
                        .enumerate()
                        .try_for_each(|(index, ran)| {
                            each(start + index, self.outcome(index, ran), &self.addresses)
                        })
                        .is_break()
                    {
                        break;
                    }
                    (start, end) = (start + batch.len(), trials.len());
                }
                Some((trial, death)) if fresh && (trial == 0 || batch.len() == 1) => {
                    if each(start, Outcome::Died(death), &self.addresses).is_break() {
                        break;
                    }
                    (start, end, suspect) = (start + 1, trials.len(), None);
                }
                // The trials before it are run again, because their last check was lost.
                Some((trial, death)) => {
                    let survivors = if trial < batch.len() as u64 {
                        trial as usize
                    } else {
                        batch.len() / 2
                    };
                    (end, suspect) = (start + survivors.max(1), Some((start + survivors, death)));
                }
            }
        }
        Ok(())
    }

    /// The next run starts in a process that no trial has touched.
    pub fn refresh(&mut self) -> Result<()> {
        self.child.retire_worker()
    }

    /// Prepares as many of the trials as fit in a batch, and says how many.
    fn encode(&mut self, trials: &[Ran]) -> usize {
        let Self {
            contract,
            space,
            addresses,
            script,
            origins,
            ..
        } = self;
        script.0.clear();
        origins.clear();
        self.batch.clear();
        let (mut next, mut replies) = (BUFFERS_AT as usize, 0);
        for (number, Ran { trial, record }) in trials.iter().enumerate().take(MOST_TRIALS as usize)
        {
            let (first, unscripted) = (origins.len(), script.0.len());
            if unscripted.max(replies).max(next - BUFFERS_AT as usize) > FULL_BATCH {
                break;
            }
            for buffer in &trial.buffers {
                let offsets = contract.shapes[buffer.shape].c_range(buffer.extent());
                let origin = (next + GUARD_BEFORE.len() + offsets.start.unsigned_abs() as usize)
                    .next_multiple_of(16);
                origins.push(origin);
                next = origin + offsets.end.max(0) as usize + GUARD_AFTER.len();
            }
            replies += record.bytes.len();
            let encoder = Encoder {
                contract,
                space,
                addresses,
                trial,
                record,
                origins: &origins[first..],
            };
            let fits = next <= AREA_BYTES as usize
                && encoder.buffers(&mut self.child.area).is_ok()
                && encoder.script(number, &self.hot, script).is_ok()
                && script.0.len() < LONGEST_SCRIPT;
            if !fits {
                script.0.truncate(unscripted);
                script.put(&[OP_TRIAL, number as u64, 0]);
            }
            self.batch.push(fits.then_some(first..origins.len()));
        }
        let count = self.batch.len();
        script.put(&[OP_TRIAL, count as u64, 0]);
        addresses
            .writable
            .iter()
            .for_each(|range| script.put(&[OP_COLLECT, range.start, range.end - range.start]));
        script.put(&[OP_TRIAL, count as u64 + 1, 0, OP_END]);
        count
    }

    /// Makes hot whatever changed with no trial to answer for it, and says whether anything did.
    fn warm_strays(&mut self) -> bool {
        let before = self.hot.clone();
        for number in 0..=self.batch.len() {
            let mut replies = self.child.replies(number);
            while let Some(Reply::Change { address, now, .. }) = replies.next() {
                let pages = address / HOT_PAGE * HOT_PAGE
                    ..address.saturating_add(now.len() as u64 + HOT_PAGE - 1) / HOT_PAGE * HOT_PAGE;
                let writable = self
                    .addresses
                    .writable
                    .iter()
                    .map(|range| range.start.max(pages.start)..range.end.min(pages.end));
                self.hot.extend(writable.filter(|range| !range.is_empty()));
            }
        }
        self.hot.sort_by_key(|range| range.start);
        self.hot.dedup_by(|later, earlier| {
            let joined = later.start <= earlier.end;
            earlier.end = if joined {
                earlier.end.max(later.end)
            } else {
                earlier.end
            };
            joined
        });
        self.hot != before
    }

    fn outcome<'b>(&'b self, index: usize, ran: &'b Ran) -> Outcome<'b> {
        let Some(origins) = self.batch[index].clone() else {
            return Outcome::Unfit;
        };
        let placed = Placed {
            contract: self.contract,
            addresses: &self.addresses,
            trial: &ran.trial,
            origins: &self.origins[origins],
        };
        Outcome::Finished(Finished {
            placed,
            replies: self.child.replies(index),
            area: &self.child.area,
        })
    }
}
