//! One listener's queue of events. A listener that does not read costs nobody else anything.

use std::{collections::VecDeque, sync::Arc};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Stream;
use crate::protocol::{Event, Problem};

/// The ledger's side of a subscription.
pub(super) struct Outbox {
    pub queue: VecDeque<Arc<Event>>,
    /// The queue grew past its limit and was dropped: a snapshot is due instead.
    pub overflowed: bool,
    pub progress_due: bool,
    /// Closes the subscription, once the queue is delivered.
    pub problem: Option<Problem>,
    pub signals: Arc<Signals>,
}

#[derive(Default)]
pub(super) struct Signals {
    pub news: Notify,
    pub abandoned: CancellationToken,
}

impl Outbox {
    pub fn push(&mut self, event: &Arc<Event>, limit: usize) {
        if self.queue.len() >= limit {
            (self.queue, self.overflowed) = (VecDeque::new(), true);
        }
        if !self.overflowed {
            self.queue.push_back(event.clone());
        }
        self.signals.news.notify_one();
    }

    pub fn close(&mut self, problem: &Problem) {
        self.problem.get_or_insert_with(|| problem.clone());
        self.signals.news.notify_one();
        self.signals.abandoned.cancel();
    }
}

/// All that a subscription has to pass on at one time.
#[derive(Debug, Default)]
pub struct Delivery {
    pub events: Vec<Arc<Event>>,
    /// Set on the last delivery: `Ok` after `ended`, or else the error to close with.
    pub close: Option<Result<(), Problem>>,
}

/// A stream's events, from a snapshot on.
pub struct Subscription {
    pub(super) stream: Arc<Stream>,
    pub(super) key: u64,
    pub(super) signals: Arc<Signals>,
}

impl Subscription {
    pub fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    /// Waits until there is something to pass on. Nothing is lost if the wait is cancelled.
    pub async fn next(&self) -> Delivery {
        loop {
            let delivery = self.stream.ledger.lock().deliver(self.key);
            if !delivery.events.is_empty() || delivery.close.is_some() {
                return delivery;
            }
            self.signals.news.notified().await;
        }
    }

    /// Closes the subscription with an error, after what is queued.
    pub fn close(&self, problem: &Problem) {
        self.stream.ledger.lock().close_one(self.key, problem);
    }

    /// Returns once the subscription was closed with an error, or its stream is forgotten. A client
    /// that still does not read may then be let go.
    pub async fn abandoned(&self) {
        self.signals.abandoned.cancelled().await;
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.stream.ledger.lock().unsubscribe(self.key);
    }
}
