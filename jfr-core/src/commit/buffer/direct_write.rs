//! Commits on the recorder thread, which bypass the arena. That thread is the one that frees room in
//! the arena, so it could not wait for any.

use crate::thread;
use crate::thread::scratch::ScratchBuffer;

/// Runs `action`, and returns the records of the events that it commits for this thread.
pub(crate) fn write_directly(action: impl FnOnce()) -> Vec<u8> {
    thread::with(|state| {
        state.writer.try_with(|writer| {
            // Without a block, every commit takes the slow path, which looks for this buffer.
            writer.seal();
            // Not a `Vec`, since a signal handler that commits may run on this thread too.
            writer.direct = ScratchBuffer::new();
        });
        action();
        let records = state.writer.try_with(|writer| writer.direct.take()).flatten();
        records.map(|records| records.bytes().to_vec()).unwrap_or_default()
    })
}
