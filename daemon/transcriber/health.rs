//! What is known of how the server is doing, and what follows for a request that failed.

use std::time::Duration;

use tokio::time::Instant;

use super::client::Remedy;

/// The waits before a stretch's further tries, in seconds. Together they outlast a server's restart.
const WAITS: [f64; 3] = [0.5, 2.0, 6.0];
/// Being told to wait is no fault of the stretch, so it may be told this often.
const MOST_DEFERRALS: usize = 8;
/// A server that asks for longer is asked again after this.
const LONGEST_QUIET: Duration = Duration::from_secs(300);
/// How long a server that refused word times is not asked for them. Its model may be changed.
const PLAIN_FOR: Duration = Duration::from_secs(3_600);

pub(super) struct Health {
    /// When it last gave words.
    pub answered_at: Instant,
    /// It has asked for no requests until then.
    pub quiet_until: Instant,
    /// Why the last request failed, if it did.
    pub error: Option<String>,
    /// A stretch has used up its tries, and no request has succeeded since. The others get one each.
    is_down: bool,
    plain_until: Instant,
}

/// How one stretch has fared.
#[derive(Default)]
pub(super) struct Tries {
    failures: usize,
    deferrals: usize,
}

impl Health {
    pub fn new(now: Instant) -> Self {
        Self { answered_at: now, quiet_until: now, error: None, is_down: false, plain_until: now }
    }

    /// Returns whether it was failing.
    pub fn answered(&mut self, now: Instant) -> bool {
        (self.answered_at, self.is_down) = (now, false);
        self.error.take().is_some()
    }

    pub fn gives_times(&self, now: Instant) -> bool {
        now >= self.plain_until
    }

    pub fn refused_times(&mut self, now: Instant) {
        self.plain_until = now + PLAIN_FOR;
    }

    /// How long a stretch waits before its next try, if it gets one.
    pub fn retry(&mut self, remedy: Remedy, tries: &mut Tries, now: Instant) -> Option<Duration> {
        let nth = |count: usize| Duration::from_secs_f64(WAITS[count.min(WAITS.len() - 1)]);
        match remedy {
            Remedy::TryAgain => {
                self.is_down |= tries.failures == WAITS.len();
                tries.failures += 1;
                (!self.is_down).then(|| nth(tries.failures - 1))
            }
            Remedy::Wait(asked) => {
                let wait = asked.unwrap_or(nth(tries.deferrals)).clamp(nth(0), LONGEST_QUIET);
                self.quiet_until = self.quiet_until.max(now + wait);
                tries.deferrals += 1;
                (tries.deferrals < MOST_DEFERRALS).then_some(wait)
            }
            Remedy::AskForLess | Remedy::None => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that a stretch waits which always fails in this way.
    fn waits(health: &mut Health, remedy: Remedy) -> Vec<f64> {
        let (mut tries, now) = (Tries::default(), health.answered_at);
        let waits = std::iter::from_fn(|| health.retry(remedy, &mut tries, now));
        waits.map(|wait| wait.as_secs_f64()).collect()
    }

    #[test]
    fn tries_are_bounded_and_a_server_that_is_down_gets_one_for_each_stretch() {
        let mut health = Health::new(Instant::now());
        assert!(waits(&mut health, Remedy::None).is_empty());
        assert_eq!(waits(&mut health, Remedy::TryAgain), WAITS);
        assert!(waits(&mut health, Remedy::TryAgain).is_empty());
        health.answered(Instant::now());
        assert_eq!(waits(&mut health, Remedy::TryAgain), WAITS);
    }

    #[test]
    fn a_rate_limit_quiets_all_streams_for_as_long_as_it_asks_within_reason() {
        for (asked, first) in
            [(None, 0.5), (Some(0), 0.5), (Some(20), 20.0), (Some(u64::MAX), 300.0)]
        {
            let mut health = Health::new(Instant::now());
            let waits = waits(&mut health, Remedy::Wait(asked.map(Duration::from_secs)));
            assert_eq!((waits[0], waits.len()), (first, MOST_DEFERRALS - 1));
            let quiet = health.quiet_until - health.answered_at;
            assert_eq!(Some(&quiet.as_secs_f64()), waits.last());
        }
    }
}
