//! Whose turn it is to be saved, of the streams whose saving nobody waits for.

use std::{collections::VecDeque, iter, time::Duration};

use tokio::time::Instant;

/// A round of all streams begins this often, or when the last is done. A crash costs a sender about
/// a round's audio to send again.
const SAVE_EVERY: Duration = Duration::from_secs(3);
/// A save costs whole pages however little has changed, so this bounds what is written to the disk.
const STREAMS_A_SECOND: u32 = 700;
/// Few enough that a request never waits long behind them, and enough to share their disk flushes.
const STREAMS_A_WRITE: usize = 175;

pub struct Rounds<T> {
    left: VecDeque<T>,
    began: Instant,
    /// When the next streams are due.
    pub next: Instant,
}

impl<T> Rounds<T> {
    pub fn new(now: Instant) -> Self {
        Self { left: VecDeque::new(), began: now, next: now }
    }

    /// The streams to write now. A round goes through `all`, and passes over those without changes.
    pub fn take(
        &mut self,
        now: Instant,
        all: impl FnOnce() -> Vec<T>,
        has_changed: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        if now < self.next {
            return Vec::new();
        }
        if self.left.is_empty() {
            (self.left, self.began) = (all().into(), now);
        }
        let changed = iter::from_fn(|| self.left.pop_front()).filter(has_changed);
        let due = Vec::from_iter(changed.take(STREAMS_A_WRITE));
        self.next = now + Duration::from_secs(due.len() as u64) / STREAMS_A_SECOND;
        if self.left.is_empty() {
            self.next = self.next.max(self.began + SAVE_EVERY);
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds between two saves of the last of `streams`, of which only the last `live` change.
    fn interval(streams: usize, live: usize) -> f64 {
        let (mut rounds, mut saves) = (Rounds::new(Instant::now()), Vec::new());
        while saves.len() < 2 {
            let (now, all) = (rounds.next, || (0..streams).rev().collect());
            saves.extend(rounds.take(now, all, |&it| it < live).contains(&0).then_some(now));
            assert!(rounds.take(now, all, |_| true).is_empty(), "a request brought a turn forward");
        }
        (saves[1] - saves[0]).as_secs_f64()
    }

    #[test]
    fn streams_are_saved_every_3_s_until_they_are_too_many() {
        assert_eq!([interval(1, 1), interval(2_100, 2_100), interval(10_000, 300)], [3.0; 3]);
        assert_eq!(interval(10_500, 10_500), 15.0);
    }
}
