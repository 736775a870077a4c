//! Undoing writes. A page is saved when it is first written, so a reset costs only those pages.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Memory, PAGE_SIZE, page_bits, pages, span};

type Page = [u8; PAGE_SIZE as usize];

/// A page that has been written since the snapshot, though perhaps with what it already held.
#[derive(Clone, Copy, Debug)]
pub struct WrittenPage<'a> {
    pub address: u32,
    pub before: &'a Page,
    pub after: &'a Page,
}

#[derive(Default)]
pub(super) struct Changes {
    /// The number of each written page, and where it is in `saved` if there is a snapshot.
    written: Vec<(usize, Option<usize>)>,
    has_snapshot: bool,
    /// Pages as they were at the snapshot. They stay here across resets.
    saved: Vec<Page>,
    saved_at: FxHashMap<usize, usize>,
}

impl Memory {
    fn page(&self, page: usize) -> &Page {
        &self.space.bytes.as_chunks().0[page]
    }

    pub(super) fn note_written(&mut self, page: usize) {
        if std::mem::replace(&mut self.space.written[page], 1) != 0 {
            return;
        }
        let (saved, saved_at) = (&mut self.changes.saved, &mut self.changes.saved_at);
        let save = || {
            saved.push(self.space.bytes.as_chunks().0[page]);
            saved.len() - 1
        };
        let at = (self.changes.has_snapshot).then(|| *saved_at.entry(page).or_insert_with(save));
        self.changes.written.push((page, at));
    }

    /// Makes the next store to each of these pages check its protection again.
    pub(super) fn close_written(&mut self, pages: Range<usize>) {
        for page in pages {
            if self.space.written[page] != 0 {
                self.space.open[page_bits(page)].fill(0);
            }
        }
    }

    pub fn snapshot(&mut self) {
        for (page, _) in std::mem::take(&mut self.changes).written {
            self.space.written[page] = 0;
            self.space.open[page_bits(page)].fill(0);
        }
        self.changes.has_snapshot = true;
    }

    pub fn reset(&mut self) {
        let tables = &mut *self.space;
        for (page, saved) in self.changes.written.drain(..) {
            tables.written[page] = 0;
            tables.open[page_bits(page)].fill(0);
            if let Some(at) = saved {
                tables.bytes.as_chunks_mut().0[page] = self.changes.saved[at];
            }
        }
        self.note_reset();
    }

    pub fn written_pages(&self) -> impl Iterator<Item = WrittenPage<'_>> {
        self.changes.written.iter().filter_map(|&(page, saved)| {
            Some(WrittenPage {
                address: page as u32 * PAGE_SIZE,
                before: &self.changes.saved[saved?],
                after: self.page(page),
            })
        })
    }

    /// Whether a reset would change any byte of a range.
    pub(super) fn differs_from_snapshot(&self, address: u32, len: u32) -> bool {
        let differs = |page: usize| {
            let Some(&at) = self.changes.saved_at.get(&page) else {
                return false;
            };
            let start = page * PAGE_SIZE as usize;
            let Range { start: from, end } = span(address, len);
            let part = from.saturating_sub(start)..(end - start).min(PAGE_SIZE as usize);
            self.changes.saved[at][part.clone()] != self.page(page)[part]
        };
        pages(address, len).any(differs)
    }
}
