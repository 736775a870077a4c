//! Observes a run of the original: its path, whether it stays inside its data, and what it writes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use vaxeq_vax::cpu::Observer;
use vaxeq_vax::isa::DataType;

use super::OVER_READ;
use super::space::Space;
use crate::behaviour::trial::Region;

/// Something that a run can do, and that makes it worth keeping when no earlier run did.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Feature {
    /// The instructions from `first` to `last` ran, and then the one at `next`, or zero after a fault.
    Block { first: u32, last: u32, next: u32 },
    /// A compare's operands were this close, or this many of its bytes matched.
    Near { pc: u32, how: u32 },
    /// This entry of a short table was read.
    Entry { address: u32 },
}

/// One thing that happened, for the slow questions.
#[derive(Clone)]
pub enum Seen {
    Call(usize),
    External(usize),
    Block {
        first: u32,
        last: u32,
    },
    Read(Touch),
    Write(Touch),
    /// By an external routine.
    Filled(Touch),
    Compare {
        pc: u32,
        left: u64,
        right: u64,
        size: u32,
    },
    Strings {
        pc: u32,
        pair: [Vec<u8>; 2],
    },
}

#[derive(Clone, Copy)]
pub struct Touch {
    pub pc: u32,
    pub address: u32,
    pub length: u32,
}

/// The longest piece of a compared string that is logged.
const LONGEST_STRING: usize = 64;
const RECENT: usize = 1024;
/// From here up the C may have memory where the original has none.
const LOWEST_IN_C: u32 = 0x1000_0000;

pub struct Watch<'a> {
    space: &'a Space,
    pub features: Vec<Feature>,
    numbers: FxHashMap<Feature, u32>,
    recent: Box<[((u64, u32), u32); RECENT]>,
    /// How often this run has shown each feature, and which it has shown.
    pub counts: Vec<u32>,
    pub shown: Vec<u32>,
    /// The addresses of each buffer, widened by any access outside them.
    pub buffers: Vec<Range<u32>>,
    pub touched_buffers: u64,
    pub left_buffer: bool,
    /// How far above the top of the stack the run went.
    pub above_stack: u32,
    /// The first access that is in no object.
    pub wild: Option<Touch>,
    /// The first instruction whose result the architecture leaves open.
    pub unpredictable: Option<u32>,
    pub bytes_moved: u64,
    /// The lowest address of the stack that was written since this was last reset.
    pub lowest_stored: u32,
    /// A bit for each static byte that was written, and the words of it that are not zero.
    written: Vec<u64>,
    written_words: Vec<u32>,
    pub log: Vec<Seen>,
    /// How many entries the log may take.
    pub(super) log_room: usize,
}

impl<'a> Watch<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self {
            space,
            features: Vec::new(),
            numbers: FxHashMap::default(),
            recent: Box::new([((u64::MAX, 0), 0); RECENT]),
            counts: Vec::new(),
            shown: Vec::new(),
            buffers: Vec::new(),
            touched_buffers: 0,
            left_buffer: false,
            above_stack: 0,
            wild: None,
            unpredictable: None,
            bytes_moved: 0,
            lowest_stored: u32::MAX,
            written: vec![0; space.statics.len().div_ceil(64)],
            written_words: Vec::new(),
            log: Vec::new(),
            log_room: 0,
        }
    }

    pub fn start(&mut self) {
        self.shown
            .drain(..)
            .for_each(|feature| self.counts[feature as usize] = 0);
        self.written_words
            .drain(..)
            .for_each(|word| self.written[word as usize] = 0);
        self.buffers.clear();
        self.log.clear();
        (self.touched_buffers, self.left_buffer, self.above_stack) = (0, false, 0);
        (self.wild, self.unpredictable, self.bytes_moved) = (None, None, 0);
    }

    pub fn note(&mut self, seen: impl FnOnce() -> Seen) {
        if self.log.len() < self.log_room {
            self.log.push(seen());
        }
    }

    #[cold]
    fn number(&mut self, feature: Feature) -> u32 {
        *self.numbers.entry(feature).or_insert_with(|| {
            self.features.push(feature);
            self.counts.push(0);
            self.counts.len() as u32 - 1
        })
    }

    #[inline]
    fn show(&mut self, feature: Feature) {
        let key = match feature {
            Feature::Block { first, last, next } => {
                (u64::from(first) << 32 | u64::from(last), next)
            }
            Feature::Near { pc, how } => (pc.into(), how),
            Feature::Entry { address } => (address.into(), u32::MAX),
        };
        // A loop shows the same few features over and over, so a small cache comes before the map.
        let slot =
            (key.0 as usize ^ (key.0 >> 29) as usize).wrapping_add(key.1 as usize * 7) % RECENT;
        if self.recent[slot].0 != key {
            self.recent[slot] = (key, self.number(feature));
        }
        let number = self.recent[slot].1;
        let count = &mut self.counts[number as usize];
        if *count == 0 {
            self.shown.push(number);
        }
        *count += 1;
    }

    /// Whether an address is on the stack, on a page of statics, or in one of this run's buffers.
    /// Far fewer numbers pass this by chance than [`Space::is_address`].
    pub fn is_in_use(&self, address: u32) -> bool {
        let holds = |buffer: &Range<u32>| (buffer.start..=buffer.end).contains(&address);
        self.space.stack().contains(&address)
            || self.space.region(address).is_some()
            || self.buffers.iter().any(holds)
    }

    /// Whether the order of two addresses depends on how far apart the buffers lie: each comes from
    /// another, and one has gone outside it.
    pub fn orders_by_distance(&self, addresses: [u32; 2]) -> bool {
        let [first, second] = addresses.map(|address| {
            self.space
                .slot(address)
                .filter(|&slot| slot < self.buffers.len())
        });
        first
            .zip(second)
            .is_some_and(|(first, second)| first != second)
            && !addresses.into_iter().all(|address| self.is_in_use(address))
    }

    /// Whether this run reached the instruction at `pc`.
    pub fn reached(&self, pc: u32) -> bool {
        let holds = |&number: &u32| matches!(self.features[number as usize], Feature::Block { first, last, .. } if (first..=last).contains(&pc));
        self.shown.iter().any(holds)
    }

    /// The same number for any two runs that passed through the same blocks as often.
    pub fn path(&self) -> u64 {
        let blocks = self
            .shown
            .iter()
            .filter(|&&number| matches!(self.features[number as usize], Feature::Block { .. }));
        let mixed = blocks.map(|&number| {
            (u64::from(number) << 32 | u64::from(self.counts[number as usize]))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        });
        mixed.fold(0, |sum, mixed| sum.wrapping_add(mixed ^ mixed >> 29))
    }

    /// Checks an access, and says whether it is to static memory.
    #[inline]
    fn access(&mut self, pc: u32, address: u32, length: u32, slack: u32) -> bool {
        self.bytes_moved += u64::from(length);
        let end = address.saturating_add(length);
        if self.space.stack().contains(&address) {
            self.above_stack = self
                .above_stack
                .max(end.saturating_sub(self.space.stack_top));
            return false;
        }
        if let Some(index) = self.space.slot(address) {
            if let Some(buffer) = self.buffers.get_mut(index) {
                self.touched_buffers |= 1 << index;
                if address < buffer.start || end > buffer.end {
                    *buffer = buffer.start.min(address)..buffer.end.max(end);
                    self.left_buffer = true;
                }
                return false;
            }
        } else if self
            .space
            .region(address)
            .is_some_and(|(_, range)| range.contains(&address) && end <= range.end + slack)
        {
            return true;
        }
        if length > 0 {
            self.wild.get_or_insert(Touch {
                pc,
                address,
                length,
            });
        }
        false
    }

    /// Records a write to static memory.
    pub fn mark(&mut self, address: u32, length: u32) {
        let mut at = address - self.space.statics.start;
        let end = at + length;
        while at < end {
            let count = (end - at).min(64 - at % 64);
            let word = &mut self.written[at as usize / 64];
            if *word == 0 {
                self.written_words.push(at / 64);
            }
            *word |= u64::MAX >> (64 - count) << (at % 64);
            at += count;
        }
    }

    /// Whether this run wrote a static byte.
    pub fn has_written(&self, address: u32) -> bool {
        let at = address - self.space.statics.start;
        self.written[at as usize / 64] >> (at % 64) & 1 == 1
    }

    /// Visits the runs of static addresses that were written, in order.
    pub fn each_written(&mut self, mut visit: impl FnMut(Range<u32>)) {
        self.written_words.sort_unstable();
        let mut run = 0..0;
        for &word in &self.written_words {
            let mut bits = self.written[word as usize];
            while bits != 0 {
                let first = bits.trailing_zeros();
                let count = (bits >> first).trailing_ones();
                let start = self.space.statics.start + 64 * word + first;
                if start != run.end {
                    if !run.is_empty() {
                        visit(run);
                    }
                    run = start..start;
                }
                run.end = start + count;
                bits &= !(u64::MAX >> (64 - count) << first);
            }
        }
        if !run.is_empty() {
            visit(run);
        }
    }
}

impl Observer for Watch<'_> {
    fn block(&mut self, first: u32, last: u32, next: Option<u32>) {
        if !matches!(self.space.region(first), Some((Region::Psect(_), _))) {
            self.wild.get_or_insert(Touch {
                pc: first,
                address: first,
                length: 1,
            });
        }
        self.show(Feature::Block {
            first,
            last,
            next: next.unwrap_or(0),
        });
        self.note(|| Seen::Block { first, last });
    }

    fn read(&mut self, pc: u32, address: u32, length: u32) {
        let is_static = self.access(pc, address, length, if length <= 4 { OVER_READ } else { 0 });
        if is_static && self.space.is_in_table(address) {
            self.show(Feature::Entry { address });
        }
        self.note(|| {
            Seen::Read(Touch {
                pc,
                address,
                length,
            })
        });
    }

    fn write(&mut self, pc: u32, address: u32, length: u32) {
        if self.access(pc, address, length, 0) {
            self.mark(address, length);
        } else if length > 0 && self.space.stack().contains(&address) {
            self.lowest_stored = self.lowest_stored.min(address);
        }
        self.note(|| {
            Seen::Write(Touch {
                pc,
                address,
                length,
            })
        });
    }

    fn compare(&mut self, pc: u32, left: u64, right: u64, data: DataType) {
        let how = left.wrapping_sub(right).wrapping_add(1);
        if how <= 2 {
            self.show(Feature::Near {
                pc,
                how: how as u32,
            });
        }
        self.note(|| Seen::Compare {
            pc,
            left,
            right,
            size: data.size().min(8),
        });
    }

    fn compare_bytes(&mut self, pc: u32, left: &[u8], right: &[u8]) {
        let matching = left
            .iter()
            .zip(right)
            .take(16)
            .take_while(|(left, right)| left == right)
            .count();
        self.show(Feature::Near {
            pc,
            how: matching as u32,
        });
        self.note(|| Seen::Strings {
            pc,
            pair: [left, right].map(|text| text[..text.len().min(LONGEST_STRING)].to_vec()),
        });
    }

    fn probe(&mut self, pc: u32, address: u32, accessible: bool) {
        match self.space.slot(address) {
            Some(index) if index < self.buffers.len() => self.touched_buffers |= 1 << index,
            None if accessible || address < LOWEST_IN_C => {}
            _ => {
                self.wild = self.wild.or(Some(Touch {
                    pc,
                    address,
                    length: 1,
                }))
            }
        }
    }

    fn unpredictable(&mut self, pc: u32, _: &'static str) {
        self.unpredictable.get_or_insert(pc);
    }
}
