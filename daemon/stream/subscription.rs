//! One listener's queue of events. A listener that does not read costs nobody else anything.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use tokio::{sync::Notify, task::yield_now};
use tokio_util::sync::CancellationToken;

use super::Stream;
use crate::{
    protocol::{Event, Problem},
    words::{Told, Untold},
};

/// The ledger's side of a subscription.
pub(super) struct Outbox {
    pub queue: VecDeque<Arc<Event>>,
    /// The queue grew past its limit and was dropped: a snapshot is due instead.
    pub overflowed: bool,
    pub progress_due: bool,
    /// Set if it follows the transcript.
    pub untold: Option<Untold>,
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
            self.untold.iter_mut().for_each(|untold| *untold = Untold::everything());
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
    pub(super) told: Mutex<Told>,
}

impl Subscription {
    pub fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    /// Adds `transcript` events. Call it before the first delivery.
    pub fn follow_transcript(&self) {
        if let Some(outbox) = self.stream.ledger.lock().outboxes.get_mut(&self.key) {
            outbox.untold = Some(Untold::everything());
        }
    }

    /// Waits until there is something to pass on. Nothing is lost if the wait is cancelled.
    pub async fn next(&self) -> Delivery {
        loop {
            let (delivery, has_more) = self.take();
            if !delivery.events.is_empty() || delivery.close.is_some() {
                return delivery;
            }
            if has_more { yield_now().await } else { self.signals.news.notified().await }
        }
    }

    /// What there is to pass on now, and whether more lines may be out of date. Lines are made here,
    /// outside the lock and a stretch at a time, so they hold up no label.
    pub(super) fn take(&self) -> (Delivery, bool) {
        let mut guard = self.stream.ledger.lock();
        let ledger = &mut *guard;
        let untold = ledger.outboxes.get_mut(&self.key).and_then(|outbox| outbox.untold.as_mut());
        let stretch = untold.and_then(|untold| untold.take(&ledger.words));
        let mut delivery = ledger.deliver(self.key);
        let Some((during, lacks_all)) = stretch else { return (delivery, false) };
        let excerpt = ledger.excerpt(during);
        drop(guard);
        if let Some(lines) = self.told.lock().update(&excerpt, lacks_all) {
            let sums_up =
                |it: &Arc<_>| matches!(**it, Event::Progress { .. } | Event::Ended { .. });
            let place = delivery.events.iter().position(sums_up);
            delivery.events.insert(place.unwrap_or(delivery.events.len()), lines.into());
        }
        (delivery, true)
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
