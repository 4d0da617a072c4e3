//! A cap on the heap. libFuzzer's own `-malloc_limit_mb` needs a sanitizer's hooks, which stable Rust lacks.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

/// It counts what is asked for, whether or not it is touched.
const MOST_BYTES: usize = 256 << 20;

struct Capped(AtomicUsize);

#[global_allocator]
static HEAP: Capped = Capped(AtomicUsize::new(0));

impl Capped {
    fn take(&self, bytes: usize) {
        if self.0.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes) > MOST_BYTES {
            // A null pointer would be an error that some callers hide.
            std::io::stderr().write_all(b"the heap has passed its cap\n").ok();
            std::process::abort();
        }
    }

    fn give_back(&self, bytes: usize) {
        self.0.fetch_sub(bytes, Ordering::Relaxed);
    }
}

// SAFETY: each call goes to the system's allocator with its arguments unchanged, and none unwinds.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.take(layout.size());
        // SAFETY: the caller's promises are the ones that it needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.give_back(layout.size());
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.give_back(layout.size());
        self.take(size);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}
