//! Memory on the device, and host memory that the device can copy on its own.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::result;

use super::{Context, OrFault};
use crate::Fault;

/// Device memory, not initialised.
pub struct Memory {
    context: Arc<Context>,
    pub address: u64,
    pub bytes: usize,
}

impl Memory {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self, Fault> {
        // SAFETY: the host never reads through the address.
        let address = unsafe { result::malloc_sync(bytes) }
            .or_fault(&format!("allocate {} MiB", bytes >> 20))?;
        Ok(Self { context: Arc::clone(context), address, bytes })
    }

    pub fn holding(context: &Arc<Context>, contents: &[u8]) -> Result<Self, Fault> {
        let memory = Self::new(context, contents.len())?;
        // SAFETY: the two are of one size.
        let copied = unsafe { result::memcpy_htod_sync(memory.address, contents) };
        // That call may return while the end of the copy is under way, and our streams do not wait for it.
        copied.and_then(|()| result::ctx::synchronize()).or_fault("take the weights")?;
        Ok(memory)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is its only owner, and the driver waits for work that still uses it.
        self.context.release(|| unsafe { result::free_sync(self.address) });
    }
}

/// Page-locked words.
pub struct Pinned {
    context: Arc<Context>,
    start: *mut u32,
    words: usize,
}

impl Pinned {
    pub fn new(context: &Arc<Context>, words: usize) -> Result<Self, Fault> {
        // SAFETY: the memory is zeroed below, before anything can read it.
        let start = unsafe { result::malloc_host(4 * words, 0) }
            .or_fault("lock host memory")?
            .cast::<u32>();
        // SAFETY: the driver returned that many words, aligned.
        unsafe { start.write_bytes(0, words) };
        Ok(Self { context: Arc::clone(context), start, words })
    }
}

impl Deref for Pinned {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        // SAFETY: the words are ours and initialised; whoever starts a copy waits for it first.
        unsafe { std::slice::from_raw_parts(self.start, self.words) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u32] {
        // SAFETY: as in `deref`, and the borrow is unique.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.words) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this is its only owner, and the driver waits for copies that still use it.
        self.context.release(|| unsafe { result::free_host(self.start.cast()) });
    }
}
