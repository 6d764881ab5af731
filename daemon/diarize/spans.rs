//! A set of times: when one speaker talked.

use std::collections::VecDeque;

use super::Millis;

/// Stretches of time in order, none empty and no two touching.
#[derive(Clone, Debug, Default)]
pub struct Spans {
    spans: VecDeque<(Millis, Millis)>,
    total: Millis,
}

impl Spans {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The sum of their lengths.
    pub fn total(&self) -> Millis {
        self.total
    }

    pub fn first(&self) -> Option<(Millis, Millis)> {
        self.spans.front().copied()
    }

    /// Those that reach between `from` and `to`, cut to fit.
    pub fn within(&self, from: Millis, to: Millis) -> impl Iterator<Item = (Millis, Millis)> {
        let first = self.spans.partition_point(|&(_, end)| end <= from);
        self.spans
            .range(first..)
            .map(move |&(start, end)| (start.max(from), end.min(to)))
            .take_while(|(start, end)| start < end)
    }

    /// Adds a stretch, joining it to those that it touches.
    pub fn insert(&mut self, start: Millis, end: Millis) {
        if start < end {
            let (start, end) = self.take(start, end);
            self.put(start, end);
        }
    }

    /// Removes a stretch, cutting those that cross its edges.
    pub fn erase(&mut self, start: Millis, end: Millis) {
        if start < end {
            let (before, after) = self.take(start, end);
            self.put(before, start);
            self.put(end, after);
        }
    }

    /// Removes whole those that touch `start` to `end`, and returns that stretch widened by them.
    pub fn take(&mut self, start: Millis, end: Millis) -> (Millis, Millis) {
        let first = self.spans.partition_point(|span| span.1 < start);
        let last = self.spans.partition_point(|span| span.0 <= end);
        self.spans.drain(first..last).fold((start, end), |wide, span| {
            self.total = self.total - (span.1 - span.0);
            (wide.0.min(span.0), wide.1.max(span.1))
        })
    }

    fn put(&mut self, start: Millis, end: Millis) {
        if start < end {
            self.spans.insert(self.spans.partition_point(|span| span.0 < start), (start, end));
            self.total += end - start;
        }
    }
}
