//! The host memory behind the guest's 4 GiB: one mapping that is backed only where it is touched.

use std::io;
use std::ops::{Deref, DerefMut};

use memmap2::{MmapMut, MmapOptions};

use super::PAGE_SIZE;

const ADDRESSES: usize = 1 << 32;
const PAGES: usize = ADDRESSES / PAGE_SIZE as usize;

/// Room after each table for an access that starts at its last entry. It also staggers the
/// tables, whose first entries would otherwise compete for the same cache sets.
const SLACK: usize = 1024 + 64;

/// Every table covers every 32-bit address, so indexing by one needs no bounds check.
#[repr(C)]
pub struct Tables {
    /// The `Protection` of each page.
    pub protection: [u8; PAGES + SLACK],
    /// For each page, whether it has been written since the snapshot.
    pub written: [u8; PAGES + SLACK],
    /// A bit for each byte that can be stored to with no more ado: it is writable, its page is
    /// already listed as written, and it is not pre-decoded.
    pub open: [u8; ADDRESSES / 8 + SLACK],
    /// A bit for each byte of pre-decoded code.
    pub code: [u8; ADDRESSES / 8 + SLACK],
    pub bytes: [u8; ADDRESSES + SLACK],
}

pub struct Space(MmapMut);

impl Space {
    pub fn new() -> io::Result<Self> {
        MmapOptions::new()
            .len(size_of::<Tables>())
            .no_reserve_swap()
            .map_anon()
            .map(Self)
    }
}

impl Deref for Space {
    type Target = Tables;

    #[inline(always)]
    fn deref(&self) -> &Tables {
        // SAFETY: `new` made the mapping as large as `Tables`, which is nothing but bytes and so
        // is valid at any alignment and with any contents.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl DerefMut for Space {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Tables {
        // SAFETY: as for `deref`; the mapping is private, and borrowed exclusively here.
        unsafe { &mut *self.0.as_mut_ptr().cast() }
    }
}
