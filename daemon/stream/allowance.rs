//! Tells live audio from a backlog by its pace alone, so that no sender can claim priority.

use std::time::Instant;

use crate::diarize::Samples;

/// Seconds of audio that may come at once and still be live: a network's hiccup, or a sender's chunk.
const BURST: f64 = 3.0;
/// A sound card's clock may run a little fast.
const PACE: f64 = 1.02;

/// Audio that a stream may still send at live priority. It grows with the wall clock.
pub(super) struct Allowance {
    seconds: f64,
    most: f64,
    as_of: Instant,
}

impl Allowance {
    /// One second to begin with, so that opening streams over and over earns little.
    pub fn new(now: Instant) -> Self {
        Self::between(1.0, BURST, now)
    }

    /// Begins with so many seconds, and saves up to `most`.
    pub fn between(seconds: f64, most: f64, now: Instant) -> Self {
        Self { seconds, most, as_of: now }
    }

    /// How many hops are live now.
    pub fn hops(&mut self, hop: Samples, now: Instant) -> usize {
        (self.left(now) / hop.seconds()) as usize
    }

    /// Whether more audio has come than a live sender could have.
    pub fn is_spent(&mut self, now: Instant) -> bool {
        self.left(now) < 0.0
    }

    fn left(&mut self, now: Instant) -> f64 {
        self.seconds = self.most.min(self.seconds + (now - self.as_of).as_secs_f64() * PACE);
        self.as_of = now;
        self.seconds
    }

    pub fn spend(&mut self, audio: Samples) {
        self.seconds -= audio.seconds();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// How many of 1,000 hops that come `apart` count as live.
    fn live_hops(apart: Duration) -> usize {
        let (hop, start) = (Samples::from_millis(500), Instant::now());
        let mut allowance = Allowance::new(start);
        (1..=1_000)
            .filter(|&index| {
                let live = allowance.hops(hop, start + apart * index) > 0;
                allowance.spend(hop * u64::from(live));
                live
            })
            .count()
    }

    #[test]
    fn a_real_time_sender_is_always_live_and_an_upload_only_for_its_real_time_share() {
        assert_eq!(live_hops(Duration::from_millis(499)), 1_000);
        assert!((100..=105).contains(&live_hops(Duration::from_millis(50))));
    }
}
