//! Warns a stream whose labels fall behind, whatever is short: the engine, or the cores.

use super::{State, Stream};
use crate::{diarize::Millis, protocol::WarningCode};

/// More audio than this, in seconds beyond the latency, is a backlog. Back-pressure allows a second.
const BACKLOG: f64 = 0.75;
/// Seconds lost against real time that are more than a hiccup.
const TOLERATED: f64 = 3.0;

/// What a stream has lost against real time since it last had no backlog. An upload always has one,
/// and loses nothing while it is labelled faster than it was spoken.
#[derive(Default)]
pub(super) struct Lateness {
    /// How far it was labelled a second ago, if it had a backlog then.
    labelled: Option<Millis>,
    lost: f64,
}

impl Lateness {
    /// Notes that a second has passed, and returns the seconds lost.
    fn tick(&mut self, labelled: Millis, has_backlog: bool) -> f64 {
        self.lost = match self.labelled.filter(|_| has_backlog) {
            Some(before) => (self.lost + 1.0 - (labelled - before).seconds()).max(0.0),
            None => 0.0,
        };
        self.labelled = has_backlog.then_some(labelled);
        self.lost
    }
}

impl Stream {
    /// Call it for each second that the daemon runs.
    pub(super) fn check_lateness(&self) {
        let is_held = self.transcribed.borrow().holds_input;
        let (labelled, has_backlog) = {
            let ledger = self.ledger.lock();
            let waiting = ledger.lag() - ledger.options.latency.samples().seconds();
            (ledger.labelled, ledger.state == State::Live && waiting > BACKLOG && !is_held)
        };
        let mut lateness = self.lateness.lock();
        let (before, lost) = (lateness.lost, lateness.tick(labelled, has_backlog));
        if lost > TOLERATED {
            let message = format!(
                "the labels have fallen {lost:.0} s behind real time: the daemon has too many \
                 streams, or another program takes its GPU or cores"
            );
            self.warn(WarningCode::Behind, message);
        } else if lost == 0.0 && before > 0.0 {
            self.withdraw(WarningCode::Behind);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_backlog_that_is_labelled_slower_than_real_time_is_late() {
        let lost = |step: u64, has_backlog| {
            let mut lateness = Lateness::default();
            (0..11).fold(0.0, |_, second| lateness.tick(Millis(second * step), has_backlog))
        };
        assert_eq!([lost(0, true), lost(500, true)], [10.0, 5.0]);
        assert_eq!([lost(30_000, true), lost(1_000, true), lost(0, false)], [0.0; 3]);
    }
}
