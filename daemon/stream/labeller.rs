//! Takes a stream's due hops through the engine and the tracker, and into its ledger. Its
//! transcription, if it has one, is shown the same hops and each step of the labels.

use std::{future::pending, mem, sync::Arc, time::Instant};

use futures_util::future::{TryJoinAll, try_join_all};
use tokio::sync::oneshot;

use super::{
    Recogniser, Stream, Streams, allowance::Allowance, corrections::teach,
    transcription::Transcription,
};
use crate::{
    diarize::{
        Change, Checkpoint, Constraint, LEAD_IN, Millis, Observation, Samples, Settings, Tracker,
    },
    engine::{Due, Hop, Priority, Ring, Windower},
    protocol::Name,
};

/// A job got no answer: the device failed, or this stream's data caused a panic.
pub(super) struct Lost;

/// The same hops of every channel that has sound.
struct Job {
    channels: Vec<usize>,
    /// For each of those.
    answers: TryJoinAll<oneshot::Receiver<Vec<Observation>>>,
    priority: Priority,
    submitted: Instant,
}

/// A job, and what the engine made of each of its channels.
pub(super) struct Answer(Job, Vec<Vec<Observation>>);

pub(super) struct Labeller {
    streams: Arc<Streams>,
    stream: Arc<Stream>,
    /// By channel.
    rings: Vec<Arc<Ring>>,
    tracker: Tracker,
    hop: Samples,
    /// How much of the stream the tracker knew at the start.
    known: Samples,
    /// Where the last window that the tracker saw ended, or the last flush.
    tracked_to: Samples,
    allowance: Allowance,
    /// Its sender came back to a full engine. Until all streams fit, it waits behind the live ones.
    pub surplus: bool,
    job: Option<Job>,
    pub recogniser: Option<Arc<dyn Recogniser>>,
    pub transcription: Option<Transcription>,
}

impl Labeller {
    /// Begins at `start`, with the speakers and the history in the stream's ledger.
    pub fn new(
        streams: Arc<Streams>,
        stream: Arc<Stream>,
        rings: Vec<Arc<Ring>>,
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
            recogniser: streams.recogniser.clone(),
            transcription: None,
            streams,
            stream,
            rings,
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
        self.transcription.iter_mut().for_each(|it| it.hear_from(self.tracked_to));
        self.tracked_to
    }

    /// The part of a lead-in before `time` will not come.
    pub fn lose_lead_in(&mut self, time: Samples) {
        self.tracker.never_hear_before(time);
        self.transcription.iter_mut().for_each(|it| it.hear_from(time));
    }

    /// Whether audio up to `time` has anything that the tracker did not know before a restart.
    pub fn is_new(&self, time: Samples) -> bool {
        time > self.known
    }

    /// After `submit`, this means that nothing is due.
    pub fn is_idle(&self) -> bool {
        self.job.is_none()
    }

    /// Whether to take more input: enough to have the next job full, and no more.
    pub fn has_room(&mut self, windower: &Windower) -> bool {
        self.transcription.as_mut().is_none_or(Transcription::has_room)
            && windower.waiting() < self.streams.engine.max_hops(self.hop).max(4)
    }

    /// Hands the engine what is due, unless it has a job of this stream already.
    pub fn submit(&mut self, windower: &mut Windower) {
        while self.job.is_none() && windower.waiting() > 0 {
            let engine = &self.streams.engine;
            self.surplus = self.surplus && engine.demand() > engine.usable();
            let (submitted, most) = (Instant::now(), engine.max_hops(self.hop));
            let (priority, most) = match self.allowance.hops(self.hop, submitted) {
                live @ 1.. if !self.surplus && !self.stream.source().is_recording() => {
                    (Priority::Live, live.min(most))
                }
                _ => (Priority::Backlog, most),
            };
            match windower.take(most) {
                Some(Due::Hops(hops)) => self.begin_job(hops, priority, submitted),
                Some(Due::Silence(hops)) => {
                    // A flush may have left it between two hops.
                    let past =
                        (self.tracked_to.0 + self.hop.0 - self.known.0 % self.hop.0) % self.hop.0;
                    self.tracked_to += self.hop * hops - Samples(past);
                    self.track(|tracker| tracker.silence(hops));
                }
                Some(Due::Flush(end)) => {
                    self.tracked_to = end;
                    self.track(|tracker| tracker.flush(end));
                    self.transcription.iter_mut().for_each(|it| it.flush(end));
                }
                None => break,
            }
        }
    }

    fn begin_job(&mut self, mut hops: Vec<Hop>, priority: Priority, submitted: Instant) {
        self.transcription.iter_mut().for_each(|it| it.hear(&hops));
        let (mut channels, mut answers) = (Vec::new(), Vec::new());
        while let Some(&Hop { channel, .. }) = hops.first() {
            let own = Vec::from_iter(hops.extract_if(.., |hop| hop.channel == channel));
            if priority == Priority::Live && channels.is_empty() {
                self.allowance.spend(self.hop * own.len() as u64);
            }
            channels.push(channel);
            answers.push(self.streams.engine.observe(&self.rings[channel], own, priority));
        }
        self.job = Some(Job { channels, answers: try_join_all(answers), priority, submitted });
    }

    /// Waits for the engine's answer. Without a job it never returns. Nothing is lost if the wait
    /// is cancelled.
    pub async fn answered(&mut self) -> Result<Answer, Lost> {
        let Some(job) = &mut self.job else { return pending().await };
        let observations = (&mut job.answers).await;
        let job = self.job.take().expect("it was just awaited");
        Ok(Answer(job, observations.map_err(|_| Lost)?))
    }

    /// Publishes what follows from an answer, while the engine works on the next hops.
    pub fn take(&mut self, answer: Answer, windower: &mut Windower) {
        if windower.hops_are_next() {
            self.submit(windower);
        }
        self.observe(answer);
    }

    fn observe(&mut self, Answer(job, observations): Answer) {
        let (began, hops) = (Instant::now(), observations[0].len());
        let mut observations = Vec::from_iter(observations.into_iter().map(Vec::into_iter));
        let mut windows = vec![None; self.rings.len()];
        for _ in 0..hops {
            for (&channel, observations) in job.channels.iter().zip(&mut observations) {
                let window = observations.next().expect("each channel has the same hops");
                self.tracked_to = window.end();
                windows[channel] = Some(window);
            }
            self.track(|tracker| tracker.observe(&windows));
        }
        self.streams.metrics.track_time.observe(began.elapsed().as_secs_f64());
        if job.priority == Priority::Live {
            self.streams.metrics.hop_delay.observe(job.submitted.elapsed().as_secs_f64());
        }
    }

    /// Labels all that is due.
    pub async fn drain(&mut self, windower: &mut Windower) -> Result<(), Lost> {
        loop {
            self.submit(windower);
            if self.is_idle() {
                return Ok(());
            }
            let answer = self.answered().await?;
            self.take(answer, windower);
        }
    }

    /// Closes the labels at `end`, once nothing is due.
    pub fn finish(&mut self, end: Samples) {
        self.track(|tracker| tracker.finish(end));
        self.transcription.iter_mut().for_each(|it| it.finish(end));
    }

    /// Closes the labels after the job in hand, whatever else is due.
    pub async fn cut_short(&mut self) -> Result<(), Lost> {
        if !self.is_idle() {
            let answer = self.answered().await?;
            self.observe(answer);
        }
        self.finish(self.tracked_to);
        Ok(())
    }

    /// Takes one step of the tracker, with the corrections and names so far, and announces what it changed.
    fn track(&mut self, step: impl FnOnce(&mut Tracker) -> Vec<Change>) {
        let naming = self.stream.naming.lock();
        let mut ledger = self.stream.ledger.lock();
        // They stay in the ledger, and so in any save, until what was learnt from them is there.
        let corrections = ledger.corrections.unlearnt.clone();
        let taught = corrections.len();
        let renamed = mem::take(&mut ledger.renamed).into_iter();
        let names =
            renamed.map(|id| Constraint::Named(id, ledger.names.get(&id).map(Name::to_string)));
        let names = Vec::from_iter(names);
        let afresh = ledger.unsaved.as_mut().is_some_and(|it| mem::take(&mut it.lacks_history));
        drop(ledger);

        let mut changes = teach(&mut self.tracker, corrections);
        changes.extend(names.into_iter().flat_map(|name| self.tracker.constrain(name)));
        changes.extend(step(&mut self.tracker));
        let learnt = self.tracker.take_learnt(afresh);
        let recogniser = self.recogniser.as_deref();
        let voices = recogniser.map(|recogniser| self.stream.look_up(recogniser, &learnt.speakers));

        let mut ledger = self.stream.ledger.lock();
        ledger.corrections.unlearnt.drain(..taught);
        let has_newcomer = learnt.ids_given > ledger.roster.ids_given;
        ledger.learn(learnt);
        ledger.advance(changes, self.tracker.labelled());
        self.transcription.iter().for_each(|it| it.follow(&self.tracker, &mut ledger.owed));
        if let Some((recogniser, voices)) = recogniser.zip(voices) {
            voices.into_iter().for_each(|(id, name)| ledger.take_voice(recogniser, id, name));
        }
        drop(ledger);
        drop(naming);
        // A crash before they are saved would give them another id.
        if has_newcomer && let Some(saver) = self.streams.saver() {
            saver.hurry(self.stream.id());
        }
        self.stream.advanced.notify_waiters();
        self.transcription.iter_mut().for_each(|it| it.advance(self.tracked_to));
    }
}
