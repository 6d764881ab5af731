//! Takes a stream's due hops through the engine and the tracker, and into its ledger.

use std::{future::pending, mem, sync::Arc, time::Instant};

use tokio::sync::oneshot;

use super::{Stream, Streams, allowance::Allowance};
use crate::{
    diarize::{
        Change, Checkpoint, Constraint, LEAD_IN, Millis, Observation, Samples, Settings, Tracker,
    },
    engine::{Due, Priority, Ring, Windower},
    protocol::Name,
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
    tracker: Tracker,
    hop: Samples,
    /// How much of the stream the tracker knew at the start.
    known: Samples,
    /// Where the last window that the tracker saw ended.
    tracked_to: Samples,
    allowance: Allowance,
    /// Its sender came back to a full engine. Until all streams fit, it waits behind the live ones.
    pub surplus: bool,
    job: Option<Job>,
}

impl Labeller {
    /// Begins at `start`, with the speakers and the history in the stream's ledger.
    pub fn new(
        streams: Arc<Streams>,
        stream: Arc<Stream>,
        ring: Arc<Ring>,
        settings: Settings,
        start: Samples,
    ) -> Self {
        let mut ledger = stream.ledger.lock();
        let recent = ledger.labelled - LEAD_IN.millis();
        let checkpoint = Checkpoint {
            roster: ledger.roster.clone(),
            history: mem::take(&mut ledger.history),
            names: ledger.names.iter().map(|(&id, name)| (id, name.to_string())).collect(),
            turns: ledger.timeline.turns(recent, Millis::MAX, ledger.labelled),
            speaking: ledger.timeline.speaking().map(|(speaker, _)| speaker).collect(),
        };
        drop(ledger);
        let len = streams.engine.device().description().embedding_len;
        let allowance = Allowance::new(Instant::now());
        Self {
            streams,
            stream,
            ring,
            tracker: Tracker::restore(settings, len, checkpoint, start),
            hop: settings.hop(),
            known: start,
            tracked_to: start,
            allowance,
            surplus: false,
            job: None,
        }
    }

    /// A restored capture learns this from its first sender, before any audio.
    pub fn forget_after(&mut self, silence: Option<Samples>) {
        self.tracker.forget_after(silence);
    }

    /// Begins at the first hop from `time` on instead, and returns that. No audio may have come yet.
    pub fn rewind(&mut self, time: Samples) -> Samples {
        self.tracked_to = self.known - self.hop * ((self.known - time).0 / self.hop.0);
        self.tracker.rewind(self.tracked_to);
        self.tracked_to
    }

    /// The part of a lead-in before `time` will not come.
    pub fn lose_lead_in(&mut self, time: Samples) {
        self.tracker.never_hear_before(time);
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
        for observation in observations {
            self.tracked_to = observation.end();
            self.track(|tracker| tracker.observe(&[Some(observation)]));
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

    /// Takes one step of the tracker, with the names as they are, and announces what it changed.
    fn track(&mut self, step: impl FnOnce(&mut Tracker) -> Vec<Change>) {
        let naming = self.stream.naming.lock();
        let mut ledger = self.stream.ledger.lock();
        let renamed = mem::take(&mut ledger.renamed).into_iter();
        let names =
            renamed.map(|id| Constraint::Named(id, ledger.names.get(&id).map(Name::to_string)));
        let names = Vec::from_iter(names);
        let afresh = ledger.unsaved.as_mut().is_some_and(|it| mem::take(&mut it.lacks_history));
        drop(ledger);

        let mut changes =
            Vec::from_iter(names.into_iter().flat_map(|name| self.tracker.constrain(name)));
        changes.extend(step(&mut self.tracker));
        let learnt = self.tracker.take_learnt(afresh);

        let mut ledger = self.stream.ledger.lock();
        let grown = learnt.speakers.iter().filter_map(|(id, speaker)| {
            let before = ledger.roster.speakers.get(id).map(|before| before.pieces);
            Some((*id, speaker.as_ref().filter(|speaker| Some(speaker.pieces) != before)?.clone()))
        });
        let grown = Vec::from_iter(grown);
        ledger.learn(learnt);
        ledger.advance(changes, self.tracker.labelled());
        drop(ledger);
        if let Some(recogniser) = &self.streams.recogniser {
            grown
                .iter()
                .for_each(|(id, speaker)| self.stream.recognise(&**recogniser, *id, speaker));
        }
        drop(naming);
        self.stream.advanced.notify_waiters();
    }
}
