//! What is owed to the store, and how saving fares. The `writer` works it off, so nobody waits
//! for the disk while they hold a lock.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::{protocol::StreamId, stream::Stream};

/// A write that has taken this many seconds counts as trouble.
const HUNG_AFTER: f64 = 10.0;

/// Takes orders for the writer.
#[derive(Default)]
pub struct Saver {
    pub(super) orders: Mutex<Orders>,
    pub(super) given: Notify,
}

#[derive(Default)]
pub(super) struct Orders {
    /// Each with its number in the order of their coming.
    pub streams: BTreeMap<StreamId, (u64, Arc<Stream>)>,
    come: u64,
    /// Saved without waiting for their turn.
    pub urgent: BTreeSet<StreamId>,
    /// Saved before the others whose saving nobody waits for.
    pub hurried: BTreeSet<StreamId>,
    /// Erasures that the writer has not seen yet.
    pub erase: BTreeSet<StreamId>,
    /// Erasures that it has taken on, until a write succeeds.
    pub erasing: BTreeSet<StreamId>,
    /// Each is told whether the next write succeeded.
    pub waiters: Vec<oneshot::Sender<bool>>,
    pub stop: bool,
    /// Whether the store has been read.
    pub has_read: bool,
    /// Why the last attempt failed.
    pub failure: Option<String>,
    /// When the attempt in hand began, on the daemon's clock.
    pub busy_since: Option<f64>,
}

impl Saver {
    /// Saves the stream now and from now on. One that had its id must have been erased.
    pub fn keep(&self, stream: &Arc<Stream>) {
        self.order(|orders| {
            orders.come += 1;
            orders.streams.insert(stream.id().clone(), (orders.come, stream.clone()));
            orders.urgent.insert(stream.id().clone());
        });
    }

    /// Puts the stream first in line to be saved. Nobody waits for that.
    pub fn hurry(&self, id: &StreamId) {
        self.order(|orders| _ = orders.hurried.insert(id.clone()));
    }

    pub fn erase(&self, id: &StreamId) {
        self.order(|orders| {
            orders.streams.remove(id);
            orders.erase.insert(id.clone());
        });
    }

    /// Whether the store may still hold a stream of this id that has been forgotten.
    pub fn is_erasing(&self, id: &StreamId) -> bool {
        let orders = self.orders.lock();
        orders.erase.contains(id) || orders.erasing.contains(id)
    }

    /// The streams that were saved and then forgotten, and that the store still holds.
    pub fn unerased(&self) -> Vec<StreamId> {
        let orders = self.orders.lock();
        orders.erase.union(&orders.erasing).filter(|_| orders.has_read).cloned().collect()
    }

    /// Why streams are not being saved, if they are not.
    pub fn trouble(&self, now: f64) -> Option<String> {
        let orders = self.orders.lock();
        let hung = orders.busy_since.map(|since| now - since).filter(|&busy| busy > HUNG_AFTER);
        hung.map(|busy| format!("the state directory's disk has not answered for {busy:.0} s"))
            .or_else(|| orders.failure.clone())
    }

    /// Writes these streams now, with every erasure so far. Returns whether that succeeded.
    pub async fn flush(&self, ids: impl IntoIterator<Item = StreamId>) -> bool {
        self.wait(|orders| orders.urgent.extend(ids)).await
    }

    /// Saves every stream for the last time.
    pub async fn stop(&self) {
        self.wait(|orders| orders.stop = true).await;
    }

    async fn wait(&self, give: impl FnOnce(&mut Orders)) -> bool {
        let (waiter, done) = oneshot::channel();
        self.order(|orders| {
            orders.waiters.extend((!orders.stop).then_some(waiter));
            give(orders);
        });
        done.await == Ok(true)
    }

    fn order(&self, give: impl FnOnce(&mut Orders)) {
        give(&mut self.orders.lock());
        self.given.notify_one();
    }
}
