//! Buffers for values that are prepared before their commit. Each thread keeps a stack of them, so
//! that a warm one does not allocate.

mod encoded;
mod text;

use std::cell::{Cell, RefCell};

pub use encoded::Encoded;
pub use text::Text;

use crate::buffer::loss;

/// The size of a new buffer.
const FIRST_SIZE: usize = 128;

/// How many bytes of buffers a thread keeps for later.
const SPARE_BYTES: usize = 1 << 20;

thread_local! {
    static SPARES: RefCell<Spares> = const { RefCell::new(Spares { buffers: Vec::new(), bytes: 0 }) };
    /// Whether this thread is getting, growing or giving up a buffer, and so may be in the allocator.
    static MAY_ALLOCATE: Cell<bool> = const { Cell::new(false) };
}

struct Spares {
    buffers: Vec<Vec<u8>>,
    bytes: usize,
}

/// An empty buffer. If there can be none, the event counts as lost.
fn take() -> Option<Vec<u8>> {
    if MAY_ALLOCATE.get() {
        // The allocator commits, and this event's buffer would call it again without end.
        loss::count_one();
        return None;
    }
    let spare = |spares: &RefCell<Spares>| {
        let mut spares = spares.borrow_mut();
        spares.buffers.pop().inspect(|buffer| spares.bytes -= buffer.capacity())
    };
    Some(allocating(|| {
        SPARES.try_with(spare).ok().flatten().unwrap_or_else(|| Vec::with_capacity(FIRST_SIZE))
    }))
}

fn give_back(mut buffer: Vec<u8>) {
    buffer.clear();
    // While the thread exits there are no spares, and the buffer is freed with the closure.
    _ = allocating(|| {
        SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.bytes + buffer.capacity() <= SPARE_BYTES {
                spares.bytes += buffer.capacity();
                spares.buffers.push(buffer);
            }
        })
    });
}

/// No buffer is taken during `action`, which therefore has the spares to itself.
fn allocating<T>(action: impl FnOnce() -> T) -> T {
    MAY_ALLOCATE.set(true);
    let result = action();
    MAY_ALLOCATE.set(false);
    result
}
