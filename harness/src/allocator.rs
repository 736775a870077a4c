//! The program's allocator: mimalloc, because the translator makes millions of small nodes, with a
//! count of what each thread holds, by which scripts are limited.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use mimalloc::MiMalloc;

thread_local! {
    static ALLOCATED: Cell<i64> = const { Cell::new(0) };
}

/// The bytes that this thread has allocated, less those that it has freed.
pub fn held() -> i64 {
    ALLOCATED.get()
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(added: usize, freed: usize) {
    ALLOCATED.set(
        ALLOCATED
            .get()
            .wrapping_add(added as i64)
            .wrapping_sub(freed as i64),
    );
}

// SAFETY: each call goes to mimalloc as it came, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
