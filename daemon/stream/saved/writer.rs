//! Brings the store in line with the streams in memory, and never gives up.

use std::{collections::BTreeSet, mem, sync::Arc};

use tokio::{
    runtime::Handle,
    time::{Instant, timeout_at},
};
use tracing::{info, warn};

use super::{
    Saver,
    rounds::Rounds,
    store::{Batch, Failure, Store},
};
use crate::{
    protocol::StreamId,
    stream::{Stream, Streams},
};

/// While no stream changes, the clock alone is written this many seconds apart. A crash gives
/// ended streams that much longer.
const CLOCK_EVERY: f64 = 30.0;
/// Until the store has been read, any forgotten id may be in it. This many are remembered.
const MOST_ERASURES_UNREAD: usize = 100_000;

pub(super) struct Writer<S> {
    store: S,
    streams: Arc<Streams>,
    saver: Arc<Saver>,
    /// Where restored streams run.
    runtime: Handle,
    /// Every id that the store may hold. `None` until it has been read.
    held: Option<BTreeSet<StreamId>>,
    /// The store's clock less the daemon's.
    epoch: f64,
    /// The daemon's clock at the last write, unless an attempt has failed since.
    written_at: Option<f64>,
    /// Whether the store has lost what was written.
    afresh: bool,
    /// Streams whose turn has come.
    due: Vec<Arc<Stream>>,
}

impl<S: Store> Writer<S> {
    /// Makes `streams` save in `store`. It must come before any stream begins.
    pub fn new(streams: &Arc<Streams>, store: S) -> Self {
        let saver = streams.index.lock().saver.insert(Arc::default()).clone();
        Self {
            store,
            streams: streams.clone(),
            saver,
            runtime: Handle::current(),
            held: None,
            epoch: 0.0,
            written_at: None,
            afresh: false,
            due: Vec::new(),
        }
    }

    /// Returns after the last save.
    pub async fn run(mut self) {
        let mut rounds = Rounds::new(Instant::now());
        loop {
            let _ = timeout_at(rounds.next(), self.saver.given.notified()).await;
            rounds.hurry(self.take_hurried());
            let all = || in_order(self.saver.orders.lock().streams.values());
            self.due = rounds.take(Instant::now(), all, |stream| stream.has_changed());
            self.saver.orders.lock().busy_since = Some(self.streams.clock.now());
            let read = self.read().await;
            let (waiters, stop) = {
                let mut orders = self.saver.orders.lock();
                (mem::take(&mut orders.waiters), orders.stop)
            };
            let outcome = match read {
                Ok(()) => self.write(stop).await,
                Err(error) => {
                    self.take_orders(false);
                    Err(error)
                }
            };
            let saved = outcome.is_ok();
            self.report(outcome);
            for waiter in waiters {
                let _ = waiter.send(saved);
            }
            if stop {
                return;
            }
        }
    }

    /// Restores the saved streams, unless that has been done.
    async fn read(&mut self) -> anyhow::Result<()> {
        if self.held.is_none() {
            let contents = self.store.read().await?;
            self.epoch = contents.clock - self.streams.clock.now();
            self.held = Some(contents.records.iter().map(|record| record.id.clone()).collect());
            self.saver.orders.lock().has_read = true;
            let _there = self.runtime.enter();
            self.streams.adopt(contents, self.epoch, &self.saver);
        }
        Ok(())
    }

    fn take_hurried(&self) -> Vec<Arc<Stream>> {
        let orders = &mut *self.saver.orders.lock();
        in_order(mem::take(&mut orders.hurried).iter().filter_map(|id| orders.streams.get(id)))
    }

    /// What to erase, and the streams to write after that. Both are taken at once, so that a stream
    /// is never written before the one whose id it took is erased.
    fn take_orders(&mut self, all: bool) -> (Vec<StreamId>, Vec<Arc<Stream>>) {
        let due = mem::take(&mut self.due);
        let orders = &mut *self.saver.orders.lock();
        let mut ids = mem::take(&mut orders.urgent);
        let erase = mem::take(&mut orders.erase).into_iter();
        let Some(held) = &self.held else {
            orders.erasing.extend(erase.take(MOST_ERASURES_UNREAD - orders.erasing.len()));
            return Default::default();
        };
        orders.erasing.extend(erase);
        orders.erasing.retain(|id| held.contains(id));
        ids.extend(due.iter().map(|stream| stream.id().clone()));
        let streams = match all {
            true => in_order(orders.streams.values()),
            false => in_order(ids.iter().filter_map(|id| orders.streams.get(id))),
        };
        (orders.erasing.iter().cloned().collect(), streams)
    }

    async fn write(&mut self, last: bool) -> anyhow::Result<()> {
        let mut is_news = !self.afresh;
        let mut outcome = self.attempt(last).await;
        // A store that was tampered with may then turn out to be damaged too.
        for _ in 0..2 {
            let Err(Failure::Lost(cause)) = &outcome else { break };
            if mem::take(&mut is_news) {
                warn!("{cause:#}; all streams are saved afresh");
            }
            outcome = self.attempt(last).await;
        }
        outcome.map_err(Failure::into_cause)
    }

    async fn attempt(&mut self, last: bool) -> Result<(), Failure> {
        let (began, now, afresh) = (Instant::now(), self.streams.clock.now(), self.afresh);
        let (erase, streams) = self.take_orders(last || afresh);
        let (streams, increments): (Vec<_>, Vec<_>) = streams
            .iter()
            .filter_map(|stream| Some((stream, stream.increment(afresh, now, self.epoch)?)))
            .unzip();
        let held = self.held.get_or_insert_default();
        let clock_is_due =
            self.written_at.is_none_or(|at| !held.is_empty() && (last || now - at >= CLOCK_EVERY));
        let idle = erase.is_empty() && increments.is_empty() && !afresh && !clock_is_due;
        let batch = Batch { clock: self.epoch + now, last, idle, afresh, erase, increments };

        let outcome = self.store.write(&batch).await;
        if !idle {
            self.streams.metrics.save_time.observe(began.elapsed().as_secs_f64());
            self.written_at = outcome.is_ok().then_some(now);
        }
        if outcome.is_ok() {
            if afresh {
                held.clear();
            }
            for id in &batch.erase {
                held.remove(id);
            }
            self.saver.orders.lock().erasing.clear();
        }
        let lost = matches!(outcome, Err(Failure::Lost(_)));
        self.afresh = lost || (afresh && outcome.is_err());
        for (stream, increment) in streams.into_iter().zip(batch.increments) {
            match outcome {
                Ok(()) => stream.written(&increment),
                Err(_) => stream.not_written(&increment),
            }
            held.extend((outcome.is_ok() || lost).then_some(increment.id));
        }
        outcome
    }

    /// Logs only when saving stops or goes on again.
    fn report(&self, outcome: anyhow::Result<()>) {
        let failure = outcome.err().map(|error| format!("{error:#}"));
        let was_failing = {
            let mut orders = self.saver.orders.lock();
            orders.busy_since = None;
            mem::replace(&mut orders.failure, failure.clone()).is_some()
        };
        match (failure, was_failing) {
            (Some(cause), false) => warn!(
                "cannot save or erase streams: {cause}. They go on, and saving is tried again. While \
                 streams are not saved, a restart takes them back to their last save"
            ),
            (None, true) => info!("streams are being saved again"),
            _ => {}
        }
    }
}

/// In the order of their coming, in which they lie in the store. Neighbours then share their pages.
fn in_order<'a>(streams: impl Iterator<Item = &'a (u64, Arc<Stream>)>) -> Vec<Arc<Stream>> {
    let mut streams = Vec::from_iter(streams);
    streams.sort_unstable_by_key(|(number, _)| *number);
    streams.into_iter().map(|(_, stream)| stream.clone()).collect()
}
