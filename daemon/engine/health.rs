//! Notices a device that has failed or hangs.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use kernels::Fault;
use tokio::{sync::SetOnce, time::sleep};

/// A batch takes milliseconds on a GPU and well under a second on a CPU.
const HUNG_AFTER_SECONDS: u32 = 15;

/// Whether the engine is alive.
pub struct Health {
    /// Each worker's count rises when a batch begins and again when it ends: odd means busy.
    marks: Vec<AtomicU64>,
    fault: SetOnce<Fault>,
}

impl Health {
    pub(super) fn new(workers: usize) -> Self {
        Self { marks: (0..workers).map(|_| AtomicU64::new(0)).collect(), fault: SetOnce::new() }
    }

    pub(super) fn mark(&self, worker: usize) {
        self.marks[worker].fetch_add(1, Relaxed);
    }

    /// How many workers are in the middle of a batch.
    pub(super) fn busy(&self) -> usize {
        self.marks.iter().filter(|mark| mark.load(Relaxed) % 2 == 1).count()
    }

    /// Keeps the first fault, which the later ones follow from.
    pub(super) fn fail(&self, fault: Fault) {
        let _ = self.fault.set(fault);
    }

    /// What went wrong, if the engine can no longer be used.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.get()
    }

    /// Returns when the device has failed, or a batch has not come back in time.
    pub async fn watch(&self) -> Fault {
        // Counts checks rather than reading a clock, so a process that was stopped is not hung.
        let mut seen = vec![(0, 0); self.marks.len()];
        loop {
            tokio::select! {
                fault = self.fault.wait() => return fault.clone(),
                () = sleep(Duration::from_secs(1)) => {}
            }
            for (mark, (last, checks)) in self.marks.iter().zip(&mut seen) {
                let mark = mark.load(Relaxed);
                *checks = if mark == *last && mark % 2 == 1 { *checks + 1 } else { 0 };
                *last = mark;
                if *checks >= HUNG_AFTER_SECONDS {
                    self.fail(Fault(format!(
                        "the device has not answered for {HUNG_AFTER_SECONDS} s"
                    )));
                }
            }
        }
    }
}
