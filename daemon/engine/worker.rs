//! One of the engine's threads: gathers a batch, segments it, embeds its pieces and answers.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Barrier},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender, select_biased};
use kernels::{BANK_FRAMES, Backend, CLASSES, FRAMES, Fault, PIECE_FRAMES, Piece, Window, Worker};

use super::{Health, Priority, capacity::Batch, job::Job, room::Room};
use crate::{
    diarize::{Activity, Observation, Samples, Selection, select_pieces},
    metrics::Metrics,
};

/// What a worker found when it warmed up.
pub(super) struct Warm {
    pub max_windows: usize,
    pub hops_per_second: f64,
}

pub(super) struct Thread {
    pub index: usize,
    pub embedding_len: usize,
    /// Live jobs, then the rests of a backlog's jobs that were begun, then the backlog.
    pub queues: [Receiver<Job>; 3],
    /// Into the first two.
    pub rests: [Sender<Job>; 2],
    pub health: Arc<Health>,
    pub room: Arc<Room>,
    pub metrics: Arc<Metrics>,
}

impl Thread {
    /// Warms up at the same time as the other workers, reports, then serves until the engine is dropped.
    pub fn run(
        self,
        backend: &dyn Backend,
        together: &Barrier,
        report: Sender<Result<Warm, Fault>>,
    ) {
        let worker = as_fault(|| backend.worker());
        together.wait();
        let mut worker =
            match worker.and_then(|mut worker| Ok((as_fault(|| warm_up(&mut *worker))?, worker))) {
                Ok((warm, worker)) => {
                    let _ = report.send(Ok(warm));
                    worker
                }
                Err(fault) => return drop(report.send(Err(fault))),
            };
        let mut left_over = None;
        while let Some(mut jobs) = self.gather(&mut left_over, worker.max_windows()) {
            self.health.mark(self.index);
            // A job that is longer than a batch is shared with the other workers.
            let mut rest = jobs[0].split_off(worker.max_windows());
            let mut release = || rest.take().into_iter().for_each(|rest| self.put_back(rest));
            let mut observations =
                match as_fault(|| self.compute(&mut *worker, &jobs, &mut release)) {
                    Ok(observations) => observations.into_iter(),
                    Err(fault) => return self.health.fail(fault),
                };
            release();
            jobs.into_iter().for_each(|job| job.finish(&mut observations));
            self.health.mark(self.index);
        }
    }

    fn put_back(&self, rest: Job) {
        let [live, begun] = &self.rests;
        let _ = if rest.priority == Priority::Live { live } else { begun }.try_send(rest);
    }

    /// Waits for one job, and adds all that are queued and fit. One that does not fit leads the next batch.
    fn gather(&self, left_over: &mut Option<Job>, max_windows: usize) -> Option<Vec<Job>> {
        let [live, begun, backlog] = &self.queues;
        let first = left_over.take().or_else(|| {
            select_biased! {
                recv(live) -> job => job.ok(),
                recv(begun) -> job => job.ok(),
                recv(backlog) -> job => job.ok(),
            }
        })?;
        let mut windows = first.hops.len();
        let mut jobs = vec![first];
        while windows < max_windows
            && let Ok(job) = live.try_recv().or_else(|_| backlog.try_recv())
        {
            windows += job.hops.len();
            if windows <= max_windows {
                jobs.push(job);
            } else {
                *left_over = Some(job);
            }
        }
        Some(jobs)
    }

    /// Each hop's observation, or `None` for a hop whose scores made the core panic.
    fn compute(
        &self,
        worker: &mut dyn Worker,
        jobs: &[Job],
        release: &mut dyn FnMut(),
    ) -> Result<Vec<Option<Observation>>, Fault> {
        let began = Instant::now();
        let mut windows = Vec::new();
        for job in jobs {
            self.metrics.queue_time.observe((began - job.queued).as_secs_f64());
            windows.extend(job.hops.iter().map(|hop| hop.window(job.ring())));
        }

        let scores = worker.segment_and_release(&windows, release)?.chunks(FRAMES * CLASSES);
        let hops = || jobs.iter().flat_map(|job| &job.hops);
        let read: Vec<_> = scores
            .zip(hops())
            .map(|(scores, hop)| catch_unwind(|| read(scores, hop.length, &hop.fresh)).ok())
            .collect();
        let segmented = Instant::now();

        let mut pieces = Vec::new();
        for (window, read) in read.iter().enumerate() {
            let selections = read.iter().flat_map(|(_, selections)| selections);
            pieces.extend(selections.map(|selection| Piece { window, frames: &selection.frames }));
        }
        let mut embeddings = if pieces.is_empty() { &[] } else { worker.embed(&pieces)? };
        let numbers = embeddings.len() / pieces.len().max(1);

        let (ended, busy) = (Instant::now(), self.health.busy());
        self.room.note(Batch { windows: windows.len(), pieces: pieces.len(), began, ended, busy });
        self.metrics.batch_windows.observe(windows.len() as f64);
        self.metrics.batches.inc();
        self.metrics.hops.inc_by(windows.len() as u64);
        self.metrics.pieces.inc_by(pieces.len() as u64);
        self.metrics.segment_time.observe((segmented - began).as_secs_f64());
        self.metrics.embed_time.observe(segmented.elapsed().as_secs_f64());

        let observations = read.into_iter().zip(hops()).map(|(read, hop)| {
            let (activity, selections) = read?;
            let own = embeddings.split_off(..selections.len() * numbers)?;
            Some(Observation::new(hop.end, &activity, &selections, own, self.embedding_len))
        });
        Ok(observations.collect())
    }
}

fn read(scores: &[f32], hop: Samples, fresh: &[f32]) -> (Activity, Vec<Selection>) {
    let activity = Activity::from_log_probs(scores);
    let selections = select_pieces(&activity, hop, fresh);
    (activity, selections)
}

/// After a panic in a back end, its state is as little to be trusted as after a device's error.
fn as_fault<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Fault("the engine panicked".into())))
}

/// Runs full batches of silence, with a piece for each window, and times the quickest.
fn warm_up(worker: &mut dyn Worker) -> Result<Warm, Fault> {
    const ROUNDS: usize = 3;
    let max_windows = worker.max_windows();
    let windows = vec![Window { ring: 0, end: 0, fresh: &[], heard: 0 }; max_windows];
    let frames: Vec<_> = ((BANK_FRAMES - PIECE_FRAMES) as u16..BANK_FRAMES as u16).collect();
    let pieces: Vec<_> = (0..max_windows).map(|window| Piece { window, frames: &frames }).collect();
    let finite = |numbers: &[f32]| numbers.iter().all(|number| number.is_finite());
    let mut quickest = Duration::MAX;
    for _ in 0..ROUNDS {
        let began = Instant::now();
        if !(finite(worker.segment(&windows)?) && finite(worker.embed(&pieces)?)) {
            return Err(Fault(
                "the warm-up gave numbers that are not finite: check the model files".into(),
            ));
        }
        quickest = quickest.min(began.elapsed());
    }
    Ok(Warm { max_windows, hops_per_second: max_windows as f64 / quickest.as_secs_f64() })
}
