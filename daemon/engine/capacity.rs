//! The hops a second that the engine delivers now. A game or a transcriber may take the device at
//! any time, and give it back.
//!
//! A small batch uses a GPU badly, so its speed is not the capacity. But it bounds it: the engine can
//! do at least what it just did, and a full batch would have taken at least as long. Each batch draws
//! the estimate towards the point within its bounds that is nearest to the warm-up's figure. When the
//! engine is full, the batches are too, and the bounds meet.

use std::time::{Duration, Instant};

/// The estimate follows a change with this time constant, in seconds.
const MEMORY: f64 = 5.0;
/// One batch counts for no more than this, however long the engine was idle or the machine asleep.
const LONGEST_STEP: Duration = Duration::from_secs(1);

/// What a worker has just done.
pub(super) struct Batch {
    pub windows: usize,
    pub pieces: usize,
    pub began: Instant,
    pub ended: Instant,
    /// The workers that were at work, this one included.
    pub busy: usize,
}

#[derive(Default)]
pub(super) struct Capacity {
    warm: f64,
    /// The windows that all workers hold when their batches are full.
    windows_at_once: usize,
    now: f64,
    noted: Option<Instant>,
}

impl Capacity {
    pub fn new(warm: f64, windows_at_once: usize) -> Self {
        Self { warm, windows_at_once, now: warm, noted: None }
    }

    pub fn get(&self) -> f64 {
        self.now
    }

    pub fn note(&mut self, Batch { windows, pieces, began, ended, busy }: Batch) {
        let seconds = (ended - began).as_secs_f64().max(1e-6);
        // A window without speech is quick, and says nothing of what speech would take.
        let least = (busy * windows.min(pieces)) as f64 / seconds;
        let most = self.windows_at_once as f64 / seconds;
        let target = if pieces == 0 { self.now } else { self.warm.max(least) }.min(most);
        let step = (ended - self.noted.replace(ended).unwrap_or(began)).min(LONGEST_STEP);
        self.now += (target - self.now) * step.as_secs_f64() / MEMORY;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two workers with batches of 64 take 4 ms for one, when they have the device to themselves.
    const WARM: f64 = 32_000.0;

    /// The estimate as a share of the warm-up's, after runs of `(batches, windows, pieces, ms)`.
    fn after(runs: &[(u32, usize, usize, u64)]) -> f64 {
        let (mut capacity, mut ended) = (Capacity::new(WARM, 128), Instant::now());
        for &(batches, windows, pieces, millis) in runs {
            for _ in 0..batches {
                let began = ended;
                ended += Duration::from_millis(millis);
                capacity.note(Batch { windows, pieces, began, ended, busy: 2 });
            }
        }
        (capacity.get() / WARM * 100.0).round() / 100.0
    }

    #[test]
    fn it_follows_the_device_down_and_up_again() {
        let shared = (2_500, 64, 64, 16);
        assert_eq!(after(&[shared]), 0.25);
        assert_eq!(after(&[shared, (20_000, 1, 1, 2)]), 1.0);
        assert_eq!(after(&[(20_000, 64, 64, 2)]), 2.0, "the warm-up had a rival");
    }

    #[test]
    fn small_batches_silence_and_one_stall_mislead_it_little() {
        assert_eq!(after(&[(20_000, 1, 1, 2)]), 1.0);
        assert_eq!(after(&[(20_000, 64, 0, 1)]), 1.0);
        assert_eq!(after(&[(2_500, 64, 64, 16), (20_000, 64, 0, 4)]), 0.25);
        assert_eq!(after(&[(1, 64, 64, 3_600_000)]), 0.8);
    }
}
