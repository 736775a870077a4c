//! Watching the bytes that have been pre-decoded, so that a write to one is noticed.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Memory, span};

#[derive(Default)]
pub(super) struct Watch {
    ranges: Vec<Range<usize>>,
    stale: bool,
    /// Some of the code was written after the snapshot, so a reset will change it.
    stale_at_reset: bool,
    /// The addresses, divided by 8, at which code has been written to. They are not pre-decoded
    /// again, or a loop that patches itself would discard all code on every turn.
    rewritten: FxHashSet<usize>,
}

/// The bytes of a bit table that stand for a range, each with the mask of the range's bits.
fn bits(range: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
    (range.start / 8..range.end.div_ceil(8)).map(move |at| {
        let from = range.start.saturating_sub(at * 8);
        let to = (range.end - at * 8).min(8);
        (at, ((1u16 << to) - (1 << from)) as u8)
    })
}

impl Memory {
    /// Starts to watch an instruction's bytes, unless they are known to change. Bytes that a reset
    /// would change are taken only if they are about to run: others may well be data.
    pub fn watch_code(&mut self, address: u32, len: u32, about_to_run: bool) -> bool {
        let changes_at_reset = self.differs_from_snapshot(address, len);
        let range = span(address, len);
        if changes_at_reset && !about_to_run
            || bits(range.clone()).any(|(at, _)| self.code.rewritten.contains(&at))
        {
            return false;
        }
        for (at, mask) in bits(range.clone()) {
            self.space.code[at] |= mask;
            self.space.open[at] &= !mask;
        }
        self.code.stale_at_reset |= changes_at_reset;
        match self.code.ranges.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.code.ranges.push(range),
        }
        true
    }

    pub(super) fn note_code_rewritten(&mut self, address: u32, len: u32) {
        for (at, mask) in bits(span(address, len)) {
            if self.space.code[at] & mask != 0 {
                self.code.rewritten.insert(at);
                self.code.stale = true;
            }
        }
    }

    pub(super) fn note_reset(&mut self) {
        if self.code.stale_at_reset {
            self.invalidate_code();
            self.unwatch_code();
        }
    }

    pub fn invalidate_code(&mut self) {
        self.code.stale = true;
    }

    /// Whether what was pre-decoded must be discarded before any more of it runs.
    #[inline(always)]
    pub fn code_is_stale(&self) -> bool {
        self.code.stale
    }

    /// All pre-decoded code has been discarded.
    pub fn note_code_discarded(&mut self) {
        self.unwatch_code();
        self.code.stale = false;
    }

    fn unwatch_code(&mut self) {
        for (at, _) in self.code.ranges.drain(..).flat_map(bits) {
            self.space.code[at] = 0;
        }
        self.code.stale_at_reset = false;
    }
}
