//! The thread that writes saved streams. Nothing waits for the disk for long, or while it holds a lock.

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;
use tracing::{info, warn};

use super::file::File;
use crate::{metrics::Metrics, protocol::StreamId, stream::Stream};

/// A crash costs a sender about this much audio to send again, and each save costs a disk flush.
const SAVE_EVERY: Duration = Duration::from_secs(3);

/// Takes orders for the thread.
#[derive(Clone)]
pub struct Saver(Arc<Shared>);

#[derive(Default)]
struct Shared {
    orders: Mutex<Orders>,
    given: Condvar,
}

#[derive(Default)]
struct Orders {
    streams: HashMap<StreamId, Arc<Stream>>,
    /// Saved without waiting for their turn, because they began or ended.
    urgent: HashSet<StreamId>,
    erase: HashSet<StreamId>,
    /// Let go after the next write: with an answer, unless it left something to erase.
    waiters: Vec<oneshot::Sender<()>>,
    stop: bool,
}

impl Saver {
    /// `on_disk` is every stream that `file` holds.
    pub(super) fn start(
        file: File,
        on_disk: HashSet<StreamId>,
        metrics: Arc<Metrics>,
    ) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let writer = Writer { file, on_disk, erase: HashSet::new(), failing: false, metrics };
        let orders = shared.clone();
        thread::Builder::new().name("saver".into()).spawn(move || writer.run(&orders))?;
        Ok(Self(shared))
    }

    /// Saves the stream now and from now on. One that had its id must have been erased.
    pub fn keep(&self, stream: &Arc<Stream>) {
        self.order(|orders| {
            orders.streams.insert(stream.id().clone(), stream.clone());
            orders.urgent.insert(stream.id().clone());
        });
    }

    /// Saves a stream that it keeps now.
    pub fn hurry(&self, id: &StreamId) {
        self.order(|orders| {
            orders.urgent.extend(orders.streams.contains_key(id).then(|| id.clone()))
        });
    }

    pub fn erase(&self, id: &StreamId) {
        self.order(|orders| {
            orders.streams.remove(id);
            orders.urgent.remove(id);
            orders.erase.insert(id.clone());
        });
    }

    /// Returns when the orders so far have been tried: `false` if something is still to be erased.
    pub async fn done(&self) -> bool {
        self.wait(false).await
    }

    /// Saves every stream for the last time.
    pub async fn stop(&self) {
        self.wait(true).await;
    }

    async fn wait(&self, stop: bool) -> bool {
        let (waiter, done) = oneshot::channel();
        self.order(|orders| {
            orders.waiters.extend((!orders.stop).then_some(waiter));
            orders.stop |= stop;
        });
        done.await.is_ok()
    }

    fn order(&self, give: impl FnOnce(&mut Orders)) {
        give(&mut self.0.orders.lock());
        self.0.given.notify_one();
    }
}

struct Writer {
    file: File,
    on_disk: HashSet<StreamId>,
    /// Still on disk, and tried again with every write.
    erase: HashSet<StreamId>,
    failing: bool,
    metrics: Arc<Metrics>,
}

impl Writer {
    fn run(mut self, shared: &Shared) {
        self.metrics.saving.set(1);
        let mut due = Instant::now() + SAVE_EVERY;
        loop {
            let mut orders = shared.orders.lock();
            let none =
                |o: &mut Orders| o.urgent.is_empty() && o.erase.is_empty() && o.waiters.is_empty();
            shared.given.wait_while_until(&mut orders, none, due);
            let (stop, urgent) = (orders.stop, mem::take(&mut orders.urgent));
            let all = stop || Instant::now() >= due;
            let streams: Vec<_> = if all {
                orders.streams.values().cloned().collect()
            } else {
                urgent.iter().map(|id| orders.streams[id].clone()).collect()
            };
            self.erase.extend(orders.erase.drain().filter(|id| self.on_disk.contains(id)));
            let waiters = mem::take(&mut orders.waiters);
            drop(orders);

            self.write(&streams);
            for waiter in waiters.into_iter().filter(|_| self.erase.is_empty()) {
                let _ = waiter.send(());
            }
            if stop {
                return;
            } else if all {
                due = Instant::now() + SAVE_EVERY;
            }
        }
    }

    fn write(&mut self, streams: &[Arc<Stream>]) {
        let began = Instant::now();
        let changed: Vec<_> =
            streams.iter().filter_map(|stream| Some((stream, stream.increment()?))).collect();
        if changed.is_empty() && self.erase.is_empty() {
            return;
        }
        let outcome = self.file.write(&self.erase, changed.iter().map(|(_, increment)| increment));
        self.metrics.save_time.observe(began.elapsed().as_secs_f64());
        self.metrics.saving.set(outcome.is_ok().into());
        let was_failing = mem::replace(&mut self.failing, outcome.is_err());
        if let Err(error) = outcome {
            changed.iter().for_each(|(stream, increment)| stream.not_written(increment));
            if !was_failing {
                warn!(
                    "cannot save or erase streams: {error:#}. They go on, but a restart would take them \
                     back to their last save. Check the state directory's disk"
                );
            }
            return;
        }
        if was_failing {
            info!("streams are being saved again");
        }
        for id in self.erase.drain() {
            self.on_disk.remove(&id);
        }
        for (stream, increment) in changed {
            stream.written(&increment);
            self.on_disk.insert(increment.id);
        }
    }
}
