//! Takes a stream's due hops through the engine and the tracker, and into its ledger.

use std::{future::pending, sync::Arc, time::Instant};

use tokio::sync::oneshot;

use super::{Stream, Streams, allowance::Allowance, ledger::Ledger};
use crate::{
    diarize::{Change, Observation, Samples, Settings, SpeakerId, Tracker},
    engine::{Due, Priority, Ring, Windower},
};

/// A job got no answer: the device failed, or this stream's data caused a panic.
pub(super) struct Lost;

struct Job {
    answer: oneshot::Receiver<Vec<Observation>>,
    priority: Priority,
    submitted: Instant,
}

pub(super) struct Labeller {
    streams: Arc<Streams>,
    stream: Arc<Stream>,
    ring: Arc<Ring>,
    settings: Settings,
    hop: Samples,
    /// How much of the stream the tracker knew at the start.
    known: Samples,
    /// Where the last window that the tracker saw ended.
    tracked_to: Samples,
    /// How many pieces each speaker had when the recogniser was last asked about them.
    asked: Vec<(SpeakerId, u32)>,
    allowance: Allowance,
    /// Its sender came back to a full engine. Until all streams fit, it waits behind the live ones.
    pub surplus: bool,
    job: Option<Job>,
}

impl Labeller {
    /// Begins at `start`, with the tracker or else the speakers in the stream's ledger.
    pub fn new(
        streams: Arc<Streams>,
        stream: Arc<Stream>,
        ring: Arc<Ring>,
        settings: Settings,
        start: Samples,
    ) -> Self {
        let mut ledger = stream.ledger.lock();
        let loaded = ledger.tracker.take();
        let mut tracker =
            loaded.unwrap_or_else(|| Tracker::resume(settings, ledger.roster.clone(), start));
        tracker.configure(settings);
        tracker.hear_again_from(start);
        let known = ledger.tracker.insert(tracker).end();
        drop(ledger);
        let allowance = Allowance::new(Instant::now());
        Self {
            streams,
            stream,
            ring,
            settings,
            hop: settings.hop(),
            known,
            tracked_to: start,
            asked: Vec::new(),
            allowance,
            surplus: false,
            job: None,
        }
    }

    /// A restored capture learns this from its first sender, before any audio.
    pub fn forget_after(&mut self, silence: Option<Samples>) {
        self.settings.forget_after = silence;
        tracker(&mut self.stream.ledger.lock()).configure(self.settings);
    }

    /// Begins at the first hop from `time` on instead, and returns that. No audio may have come yet.
    pub fn rewind(&mut self, time: Samples) -> Samples {
        let ledger = &mut self.stream.ledger.lock();
        self.tracked_to = tracker(ledger).on_hop(time);
        tracker(ledger).hear_again_from(self.tracked_to);
        self.tracked_to
    }

    /// The part of a lead-in before `time` will not come.
    pub fn lose_lead_in(&mut self, time: Samples) {
        tracker(&mut self.stream.ledger.lock()).never_hear_before(time);
    }

    /// Whether audio up to `time` has anything that the tracker did not know before a restart.
    pub fn is_new(&self, time: Samples) -> bool {
        time > self.known
    }

    pub fn hop(&self) -> Samples {
        self.hop
    }

    /// After `submit`, this means that nothing is due.
    pub fn is_idle(&self) -> bool {
        self.job.is_none()
    }

    /// Whether to take more input: enough to have the next job full, and no more.
    pub fn has_room(&self, windower: &Windower) -> bool {
        windower.waiting() < self.streams.engine.max_hops(self.hop).max(4)
    }

    /// Hands the engine what is due, unless it has a job of this stream already.
    pub fn submit(&mut self, windower: &mut Windower) {
        while self.job.is_none() && windower.waiting() > 0 {
            let engine = &self.streams.engine;
            self.surplus = self.surplus && engine.demand() > engine.usable();
            let (submitted, most) = (Instant::now(), engine.max_hops(self.hop));
            let (priority, most) = match self.allowance.hops(self.hop, submitted) {
                live @ 1.. if !self.surplus => (Priority::Live, live.min(most)),
                _ => (Priority::Backlog, most),
            };
            match windower.take(most) {
                Some(Due::Hops(hops)) => {
                    if priority == Priority::Live {
                        self.allowance.spend(self.hop * hops.len() as u64);
                    }
                    let answer = engine.observe(&self.ring, hops, priority);
                    self.job = Some(Job { answer, priority, submitted });
                }
                Some(Due::Silence(hops)) => {
                    self.tracked_to += self.hop * hops;
                    self.track(|tracker| tracker.silence(hops));
                }
                None => break,
            }
        }
    }

    /// Waits for the engine's answer and publishes what follows from it. Without a job it never
    /// returns. Nothing is lost if the wait is cancelled.
    pub async fn answered(&mut self) -> Result<(), Lost> {
        let Some(job) = &mut self.job else { return pending().await };
        let observations = (&mut job.answer).await.map_err(|_| Lost)?;
        let (priority, submitted, began) = (job.priority, job.submitted, Instant::now());
        self.job = None;
        for observation in &observations {
            self.tracked_to = observation.end();
            self.track(|tracker| tracker.observe(observation));
        }
        self.streams.metrics.track_time.observe(began.elapsed().as_secs_f64());
        if priority == Priority::Live {
            self.streams.metrics.hop_delay.observe(submitted.elapsed().as_secs_f64());
        }
        Ok(())
    }

    /// Labels all that is due.
    pub async fn drain(&mut self, windower: &mut Windower) -> Result<(), Lost> {
        loop {
            self.submit(windower);
            if self.is_idle() {
                return Ok(());
            }
            self.answered().await?;
        }
    }

    /// Closes the labels at `end`, once nothing is due.
    pub fn finish(&mut self, end: Samples) {
        self.track(|tracker| tracker.finish(end));
    }

    /// Closes the labels after the job in hand, whatever else is due.
    pub async fn cut_short(&mut self) -> Result<(), Lost> {
        if !self.is_idle() {
            self.answered().await?;
        }
        self.finish(self.tracked_to);
        Ok(())
    }

    /// Takes one step of the tracker and announces it, all under the ledger's lock: a client must
    /// not name an id in the moment in which the tracker takes it back.
    fn track(&mut self, step: impl FnOnce(&mut Tracker) -> Vec<Change>) {
        let mut ledger = self.stream.ledger.lock();
        let mut tracker = ledger.tracker.take().expect("an open stream has a tracker");
        ledger.names.keys().for_each(|&named| tracker.keep(named));
        let changes = step(&mut tracker);
        ledger.advance(changes, tracker.labelled(), tracker.roster());

        if let Some(recogniser) = &self.streams.recogniser {
            let asked = std::mem::take(&mut self.asked);
            for (speaker, centroid, pieces) in tracker.voiceprints() {
                self.asked.push((speaker, pieces));
                if !asked.contains(&(speaker, pieces))
                    && !ledger.names.contains_key(&speaker)
                    && let Some(name) = recogniser.recognise(centroid, pieces)
                {
                    ledger.name(speaker, name);
                }
            }
        }
        ledger.tracker = Some(tracker);
        drop(ledger);
        self.stream.advanced.notify_waiters();
    }
}

fn tracker(ledger: &mut Ledger) -> &mut Tracker {
    ledger.tracker.as_mut().expect("an open stream has a tracker")
}
