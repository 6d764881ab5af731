//! Runs the due windows of all streams through the networks, in batches.
//!
//! A stream cuts its audio into hops with a [`Windower`], and hands them in as one job at a time.
//! Worker threads own the device. Each takes whatever jobs are queued, live ones first, and never
//! waits to fill a batch. On a CPU a batch is one window, and the workers share a job's hops.

mod builtin;
mod capacity;
mod device;
mod health;
mod job;
mod room;
mod windower;
mod worker;

use std::{
    sync::{Arc, Barrier},
    thread,
};

use anyhow::Context;
use crossbeam_channel::{Sender, bounded};
use kernels::{Fault, RING, WINDOW};
use tokio::sync::oneshot;

pub use self::{
    device::{Device, gpu_options},
    health::Health,
    room::{Load, Ring},
    windower::{Due, Hop, Windower},
};
use self::{job::Job, room::Room};
use crate::{
    diarize::{Observation, Samples},
    metrics::Metrics,
};

/// A shared job has this many hops for each worker but one. At its end, workers wait for the last:
/// half a hop each. It then takes under a second.
const HOPS_PER_WORKER: usize = 16;

/// Which queue a job waits in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Audio that comes no faster than it is spoken.
    Live,
    /// Uploads and catching up: served when no live job waits.
    Backlog,
}

/// The networks, warmed up and ready. Dropping it ends the workers.
pub struct Engine {
    device: Device,
    live: Sender<Job>,
    backlog: Sender<Job>,
    workers: usize,
    max_windows: usize,
    room: Arc<Room>,
    health: Arc<Health>,
}

impl Engine {
    /// Starts the workers, and returns when each has run the networks.
    pub fn start(device: Device, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        // A stream has one job at a time and holds a ring for it, so these queues never fill.
        let (live, live_jobs) = bounded(device.rings);
        let (backlog, backlog_jobs) = bounded(device.rings);
        let (begun, begun_jobs) = bounded(device.rings);
        let workers = device.backend.workers();
        let health = Arc::new(Health::new(workers));
        let room = Arc::new(Room::new(device.rings));
        let together = Arc::new(Barrier::new(workers));
        let (report, reports) = bounded(workers);
        for index in 0..workers {
            let thread = worker::Thread {
                index,
                embedding_len: device.description().embedding_len,
                queues: [live_jobs.clone(), begun_jobs.clone(), backlog_jobs.clone()],
                rests: [live.clone(), begun.clone()],
                health: health.clone(),
                room: room.clone(),
                metrics: metrics.clone(),
            };
            let (backend, together, report) =
                (device.backend.clone(), together.clone(), report.clone());
            thread::Builder::new()
                .name(format!("engine-{index}"))
                .spawn(move || thread.run(&*backend, &together, report))
                .context("cannot start the engine's threads")?;
        }
        drop(report);

        let (mut max_windows, mut capacity) = (usize::MAX, 0.0);
        for _ in 0..workers {
            let warm = reports.recv().unwrap_or_else(|_| Err(Fault("a worker panicked".into())));
            let warm = warm.with_context(|| {
                format!("cannot run the networks on {}", device.description().device)
            })?;
            max_windows = max_windows.min(warm.max_windows);
            capacity += warm.hops_per_second;
        }
        room.warmed_up(capacity, workers * max_windows);
        Ok(Self { device, live, backlog, workers, max_windows, room, health })
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    /// The hops a second that it can deliver at present.
    pub fn capacity(&self) -> f64 {
        self.room.capacity()
    }

    /// The part of them that live streams may take.
    pub fn usable(&self) -> f64 {
        self.room.usable()
    }

    /// Hops a second that the streams being sent need to keep up.
    pub fn demand(&self) -> f64 {
        self.room.demand()
    }

    /// Whether one more live stream with this hop would leave the others their latency.
    pub fn has_time_for(&self, hop: Samples) -> bool {
        self.room.has_time_for(hop)
    }

    /// Counts a stream with this hop towards the demand, until the result is dropped.
    pub fn load(&self, hop: Samples) -> Load {
        Room::load(&self.room, hop)
    }

    /// A ring for a new stream, unless all are taken.
    pub fn ring(&self) -> Option<Arc<Ring>> {
        Room::ring(&self.room).map(Arc::new)
    }

    /// How many windows the workers hold when all their batches are full.
    pub fn windows_at_once(&self) -> usize {
        self.workers * self.max_windows
    }

    /// The most hops of this length in one job.
    pub fn max_hops(&self, hop: Samples) -> usize {
        if self.max_windows == 1 {
            // Jobs that wait keep the workers busy too.
            return 1 + HOPS_PER_WORKER * (self.workers - 1) / (1 + self.backlog.len());
        }
        // They must fit in a batch, and together in a ring.
        self.max_windows.min((RING - WINDOW) / hop.0 as usize + 1)
    }

    /// Queues consecutive hops of one stream, whose last job must have been answered.
    ///
    /// There is no answer if the device has failed, or if the stream's data caused a panic.
    pub fn observe(
        &self,
        ring: &Arc<Ring>,
        hops: Vec<Hop>,
        priority: Priority,
    ) -> oneshot::Receiver<Vec<Observation>> {
        let (reply, answer) = oneshot::channel();
        let queue = if priority == Priority::Live { &self.live } else { &self.backlog };
        // A job that cannot be queued is dropped, which its stream sees as no answer.
        let _ = queue.try_send(Job::new(ring.clone(), hops, priority, reply));
        answer
    }
}
