//! One speaker's turns, for asking how well they fit a word.

use crate::diarize::Millis;

/// In order.
#[derive(Default)]
pub(super) struct Talk(Vec<Span>);

struct Span {
    start: Millis,
    end: Millis,
    /// The length of all earlier turns.
    before: Millis,
}

pub(super) struct Fit {
    /// Seconds that they speak during a stretch, or else minus the seconds to their nearest turn.
    pub seconds: f64,
    /// The length of the turn that this comes from.
    pub turn: Millis,
}

impl Talk {
    pub fn push(&mut self, start: Millis, end: Millis) {
        let before = self.0.last().map(|last| last.before + (last.end - last.start));
        self.0.push(Span { start, end, before: before.unwrap_or_default() });
    }

    pub fn fit(&self, start: Millis, end: Millis) -> Fit {
        let first = self.0.partition_point(|turn| turn.end <= start);
        let after = self.0.partition_point(|turn| turn.start < end);
        let length = |turn: &Span| turn.end - turn.start;
        if first < after {
            let (first, last) = (&self.0[first], &self.0[after - 1]);
            let until_start = first.before + (start - first.start);
            let until_end = last.before + (end.min(last.end) - last.start);
            return Fit { seconds: (until_end - until_start).seconds(), turn: length(first) };
        }
        let earlier = self.0[..first].last().map(|turn| (start - turn.end, length(turn)));
        let later = self.0.get(first).map(|turn| (turn.start - end, length(turn)));
        let (distance, turn) = earlier.into_iter().chain(later).min().unwrap_or_default();
        Fit { seconds: -distance.seconds(), turn }
    }

    /// Seconds that they speak during a stretch.
    pub fn during(&self, start: Millis, end: Millis) -> f64 {
        self.fit(start, end).seconds.max(0.0)
    }
}
