//! Whose turn it is to be saved, of the streams whose saving nobody waits for.

use std::{collections::VecDeque, iter, time::Duration};

use tokio::time::Instant;

/// A round of all streams begins this often, or when the last is done. A crash costs a sender about
/// a round's audio to send again.
const SAVE_EVERY: Duration = Duration::from_secs(3);
/// A save costs whole pages however little has changed, so these two bound what is written to the
/// disk: 500 streams a second.
const WRITE_EVERY: Duration = Duration::from_millis(250);
/// Few enough that a request never waits long behind them, and enough to share their disk flushes.
const STREAMS_A_WRITE: usize = 125;
/// So many of them may be out of turn. They share no pages with their neighbours, and so cost double.
const HURRIED_A_WRITE: usize = 10;

pub struct Rounds<T> {
    /// These go before the rest of the round.
    hurried: VecDeque<T>,
    left: VecDeque<T>,
    next_round: Instant,
    next_write: Instant,
}

impl<T> Rounds<T> {
    pub fn new(now: Instant) -> Self {
        Self { hurried: VecDeque::new(), left: VecDeque::new(), next_round: now, next_write: now }
    }

    /// Gives streams a place in the next write, while there are any. The others wait for their turn.
    pub fn hurry(&mut self, streams: Vec<T>) {
        self.hurried.extend(streams.into_iter().take(HURRIED_A_WRITE - self.hurried.len()));
    }

    /// When the next streams are due.
    pub fn next(&self) -> Instant {
        let is_done = self.hurried.is_empty() && self.left.is_empty();
        if is_done { self.next_write.max(self.next_round) } else { self.next_write }
    }

    /// The streams to write now. A round goes through `all`, and passes over those without changes.
    pub fn take(
        &mut self,
        now: Instant,
        all: impl FnOnce() -> Vec<T>,
        has_changed: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        if now < self.next() {
            return Vec::new();
        }
        if self.left.is_empty() && now >= self.next_round {
            (self.left, self.next_round) = (all().into(), now + SAVE_EVERY);
        }
        let line = iter::from_fn(|| self.hurried.pop_front().or_else(|| self.left.pop_front()));
        let due = Vec::from_iter(line.filter(has_changed).take(STREAMS_A_WRITE));
        if !due.is_empty() {
            self.next_write = now + WRITE_EVERY;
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
            let (now, all) = (rounds.next(), || (0..streams).rev().collect());
            saves.extend(rounds.take(now, all, |&it| it < live).contains(&0).then_some(now));
            assert!(rounds.take(now, all, |_| true).is_empty(), "a request brought a turn forward");
        }
        (saves[1] - saves[0]).as_secs_f64()
    }

    #[test]
    fn streams_are_saved_every_3_s_until_they_are_too_many() {
        assert_eq!([interval(1, 1), interval(1_500, 1_500), interval(10_000, 300)], [3.0; 3]);
        assert_eq!(interval(10_000, 10_000), 20.0);
    }

    #[test]
    fn a_hurried_stream_goes_first_but_adds_no_write_and_holds_up_no_round() {
        let began = Instant::now();
        let mut rounds = Rounds::new(began);
        let mut take = |millis, hurried: &[usize]| {
            rounds.hurry(hurried.into());
            let now = began + Duration::from_millis(millis);
            rounds.take(now, || (0..126).collect(), |_| true)
        };
        assert_eq!(take(0, &[]).len(), 125);
        assert!(take(100, &[7]).is_empty());
        assert_eq!([take(250, &[]), take(1_000, &[8])], [vec![7, 125], vec![8]]);
        assert_eq!(take(3_000, &[9; 100])[9..12], [9, 0, 1]);
    }
}
