//! All that clients can know of a stream, and the numbering and queueing of its events.
//!
//! One lock covers the state and every queue, so a snapshot and the events after it always agree.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::SystemTime,
};

use super::{
    Delivery, State,
    corrections::Corrections,
    intake::Reading,
    meetings::Meetings,
    saved::Unsaved,
    subscription::{Outbox, Signals},
    transcription::Owed,
};
use crate::{
    config::Limits,
    diarize::{Change, LEAD_IN, Learnt, Millis, Roster, Segment, SpeakerId, Timeline},
    protocol::{EndReason, Event, Name, Options, Problem, Snapshot, Warning},
    words::{Kept, Untold},
};

pub(super) struct Ledger {
    pub options: Options,
    pub state: State,
    pub seq: u64,
    pub timeline: Timeline,
    pub labelled: Millis,
    pub roster: Roster,
    /// What a restart has left of an open stream's history, until its task takes it.
    pub history: Vec<Segment>,
    pub names: BTreeMap<SpeakerId, Name>,
    /// Those whose name is a remembered voice's, and not a client's.
    pub recognised: BTreeSet<SpeakerId>,
    /// Those whose name a client has taken away.
    pub unnamed: BTreeSet<SpeakerId>,
    /// Those whose name the tracker has not seen yet.
    pub renamed: BTreeSet<SpeakerId>,
    /// In a multichannel stream, each speaker's. It outlasts the roster, as the turns do.
    pub channels: BTreeMap<SpeakerId, u8>,
    /// The other channels on which corrections have put a speaker.
    pub guests: BTreeSet<(SpeakerId, u8)>,
    pub corrections: Corrections,
    pub words: Kept,
    /// How often words have been kept.
    pub keeps: u64,
    /// By channel, while the stream is being transcribed.
    pub owed: Vec<Owed>,
    pub meetings: Meetings,
    pub input: Reading,
    /// When `input.frames` last grew.
    pub received_at: Option<SystemTime>,
    /// At most one of each code.
    pub warnings: Vec<Warning>,
    /// Why the stream ended. `ended` is event number `seq`.
    pub end: Option<EndReason>,
    /// On the daemon's clock.
    pub ended_at: Option<f64>,
    /// `ended` is kept back while the end is being saved, so that no crash can undo it.
    end_held: bool,
    /// The end could not be saved, and whoever is told of it is told so.
    pub end_unsaved: bool,
    forgotten: bool,
    /// `None` unless the stream is being saved.
    pub unsaved: Option<Unsaved>,
    /// Whether the latest sender offers to send a lead-in again after a restart.
    pub rewinds: bool,
    /// Why the daemon stopped working on a stream that has not ended.
    halt: Option<Problem>,
    pub outboxes: HashMap<u64, Outbox>,
    next_key: u64,
    queue_limit: usize,
}

impl Ledger {
    pub fn new(options: Options, limits: &Limits) -> Self {
        Self {
            options,
            state: State::Waiting,
            seq: 0,
            timeline: Timeline::new(limits.turns.get()),
            labelled: Millis(0),
            roster: Roster::default(),
            history: Vec::new(),
            names: BTreeMap::new(),
            recognised: BTreeSet::new(),
            unnamed: BTreeSet::new(),
            renamed: BTreeSet::new(),
            channels: BTreeMap::new(),
            guests: BTreeSet::new(),
            corrections: Corrections::default(),
            words: Kept::new(limits.words.get()),
            keeps: 0,
            owed: Vec::new(),
            meetings: Meetings::default(),
            input: Reading::default(),
            received_at: None,
            warnings: Vec::new(),
            end: None,
            ended_at: None,
            end_held: false,
            end_unsaved: false,
            forgotten: false,
            unsaved: None,
            rewinds: false,
            halt: None,
            outboxes: HashMap::new(),
            next_key: 0,
            queue_limit: limits.queued_events.get(),
        }
    }

    /// Seconds of audio taken in.
    pub fn received(&self) -> f64 {
        self.input.frames as f64 / f64::from(self.options.format.sample_rate)
    }

    /// The same, but it does not step back for a lead-in.
    pub fn furthest(&self) -> f64 {
        self.furthest_frame() as f64 / f64::from(self.options.format.sample_rate)
    }

    fn furthest_frame(&self) -> u64 {
        self.input.frames.max(self.unsaved.as_ref().map_or(0, |unsaved| unsaved.frames))
    }

    /// Seconds taken in and not yet labelled.
    pub fn lag(&self) -> f64 {
        (Millis::from_seconds(self.furthest()) - self.labelled).seconds()
    }

    /// Up to where a sender need not keep its audio.
    pub fn saved(&self) -> f64 {
        let rate = self.options.format.sample_rate;
        let lead_in = if self.rewinds { LEAD_IN.frames_at(rate) } else { 0 };
        let on_disk = self.unsaved.as_ref().map(|unsaved| unsaved.frames.saturating_sub(lead_in));
        on_disk.unwrap_or(self.input.frames) as f64 / f64::from(rate)
    }

    /// Applies and announces what the tracker made of a hop, but for what users have corrected.
    pub fn advance(&mut self, changes: Vec<Change>, labelled: Millis) {
        for change in changes {
            match change {
                Change::Revision { start, end, turns } => {
                    self.corrections
                        .cut(start, end, &turns)
                        .into_iter()
                        .for_each(|part| self.apply(part));
                }
                change => self.apply(change),
            }
        }
        self.note_unsaved();
        self.outdate([self.labelled..labelled]);
        self.labelled = labelled;
        self.announce_progress();
    }

    /// Applies and announces one change.
    pub fn apply(&mut self, change: Change) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.note_change(&change, &self.timeline);
        }
        self.change_turns(&change);
        let merged =
            if let Change::Merge { from, into } = change { Some((from, into)) } else { None };
        self.publish_next(|seq| Event::numbered(seq, change));
        if let Some((from, into)) = merged {
            self.inherit(from, into);
        }
    }

    /// Takes what the tracker has learnt of the speakers, and what is to be saved of its history.
    pub fn learn(&mut self, mut learnt: Learnt) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.note_learnt(&mut learnt);
        }
        let is_new = |id: SpeakerId| self.options.multichannel && id.0 > self.roster.ids_given;
        let newcomers = learnt.speakers.iter().filter(|(id, _)| is_new(*id));
        let newcomers =
            Vec::from_iter(newcomers.filter_map(|(id, it)| Some((*id, it.as_ref()?.channel))));
        learnt.ids_given = learnt.ids_given.max(self.roster.ids_given);
        self.roster.update(learnt);
        newcomers.into_iter().for_each(|(speaker, channel)| self.welcome(speaker, channel));
    }

    pub fn announce_progress(&mut self) {
        for outbox in self.outboxes.values_mut() {
            outbox.progress_due = true;
            outbox.signals.news.notify_one();
        }
    }

    /// Shows a warning, and announces it unless one of its kind stands already.
    pub fn warn(&mut self, warning: Warning) {
        if let Some(standing) =
            self.warnings.iter_mut().find(|standing| standing.code == warning.code)
        {
            *standing = warning;
        } else if self.end.is_none() {
            self.warnings.push(warning.clone());
            self.publish(Event::Warning(warning));
        }
    }

    /// Makes the turns final, closing any that are open.
    pub fn finish(&mut self, reason: EndReason) {
        let time = self.labelled;
        let open = self
            .timeline
            .speaking()
            .map(|(speaker, _)| Change::SpeakerEnd { speaker, time })
            .collect();
        self.advance(open, time);
        self.write_off();
        (self.history, self.rewinds) = (Vec::new(), false);
        // It may end in the middle of a lead-in.
        self.input.frames = self.furthest_frame();
        self.seq += 1;
        (self.end, self.state, self.input.level) = (Some(reason), State::Ended, None);
    }

    /// Keeps `ended` from the subscribers, or lets it go.
    pub fn hold_end(&mut self, held: bool) {
        self.end_held = held;
        self.outboxes.values().for_each(|outbox| outbox.signals.news.notify_one());
        if self.forgotten {
            self.abandon();
        }
    }

    /// Closes every subscription with an error. If the stream has not ended, later ones too.
    pub fn close_all(&mut self, problem: &Problem) {
        self.outboxes.values_mut().for_each(|outbox| outbox.close(problem));
        self.halt = self.end.is_none().then(|| problem.clone());
    }

    pub fn close_one(&mut self, key: u64, problem: &Problem) {
        self.outboxes.get_mut(&key).into_iter().for_each(|outbox| outbox.close(problem));
    }

    /// The stream is forgotten: sockets that have still not read its end may be let go.
    pub fn abandon(&mut self) {
        self.forgotten = true;
        if !self.end_held {
            self.outboxes.values().for_each(|outbox| outbox.signals.abandoned.cancel());
        }
    }

    /// Something that is stored has changed, so the next round of saves writes the stream.
    pub fn note_unsaved(&mut self) {
        self.unsaved.iter_mut().for_each(|unsaved| unsaved.any = true);
    }

    /// Adds a queue that begins with a snapshot and the standing warnings, and returns its key.
    pub fn subscribe(&mut self, signals: Arc<Signals>) -> u64 {
        let queue = self.all_so_far().collect();
        let problem = self.halt.clone();
        self.next_key += 1;
        let (overflowed, progress_due, untold) = (false, false, None);
        let outbox = Outbox { queue, overflowed, progress_due, untold, problem, signals };
        self.outboxes.insert(self.next_key, outbox);
        self.next_key
    }

    pub fn unsubscribe(&mut self, key: u64) {
        self.outboxes.remove(&key);
    }

    /// Empties one queue. Progress and `ended` are made here, so they are always current and last.
    pub fn deliver(&mut self, key: u64) -> Delivery {
        let outbox =
            self.outboxes.get_mut(&key).expect("an outbox lives as long as its subscription");
        let mut events = Vec::from(std::mem::take(&mut outbox.queue));
        let overflowed = std::mem::take(&mut outbox.overflowed);
        let progress_due = std::mem::take(&mut outbox.progress_due);
        let problem = outbox.problem.clone();
        let is_told = outbox.untold.as_ref().is_none_or(Untold::is_empty);
        if overflowed {
            events.extend(self.all_so_far());
        }
        if progress_due {
            let progress = Event::Progress {
                received: self.received(),
                labelled: self.labelled,
                saved: self.saved(),
            };
            events.push(progress.into());
        }
        let end = self.end.filter(|_| is_told && !self.end_held);
        if let (None, Some(reason)) = (&problem, end) {
            let warning = || Warning::not_saved("the stream's end");
            events.extend(self.end_unsaved.then(|| Event::Warning(warning()).into()));
            events.push(Event::Ended { seq: self.seq, time: self.labelled, reason }.into());
        }
        Delivery { events, close: problem.map(Err).or(end.map(|_| Ok(()))) }
    }

    /// What stands for every earlier event: a snapshot, and the warnings that still hold.
    fn all_so_far(&self) -> impl Iterator<Item = Arc<Event>> {
        let standing = self.warnings.iter().map(|warning| Event::Warning(warning.clone()).into());
        [self.snapshot()].into_iter().chain(standing)
    }

    fn snapshot(&self) -> Arc<Event> {
        let snapshot = Snapshot {
            // `ended` follows, with the last number.
            seq: self.seq - u64::from(self.end.is_some()),
            received: self.received(),
            labelled: self.labelled,
            kept_from: self.timeline.kept_from(),
            turns: self.timeline.turns(Millis(0), Millis::MAX, self.labelled),
            speaking: self.timeline.speaking().map(|(speaker, _)| speaker).collect(),
            names: self.names.clone(),
            options: self.options.clone(),
        };
        Event::Snapshot(snapshot.into()).into()
    }

    /// Gives an event the next number. After the end it takes that of `ended`, which stays the last.
    pub fn publish_next(&mut self, event: impl FnOnce(u64) -> Event) {
        self.seq += 1;
        self.publish(event(self.seq - u64::from(self.end.is_some())));
    }

    fn publish(&mut self, event: Event) {
        let event = Arc::new(event);
        self.outboxes.values_mut().for_each(|outbox| outbox.push(&event, self.queue_limit));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        config::Labels,
        protocol::{Requested, WarningCode},
    };

    fn ledger() -> Ledger {
        let options = Requested::default().or(Labels::default().latency, None).unwrap();
        Ledger::new(options, &Limits::default())
    }

    #[test]
    fn a_name_follows_a_merge_unless_the_other_speaker_has_one() {
        let mut ledger = ledger();
        let [one, two, three] = [1, 2, 3].map(SpeakerId);
        let [ann, bo]: [Name; 2] = ["Ann", "Bo"].map(|name| name.parse().unwrap());
        ledger.names = [(two, ann.clone()), (three, bo)].into();
        for from in [two, three] {
            ledger.advance(vec![Change::Merge { from, into: one }], Millis(0));
            assert_eq!(ledger.names[&one], ann);
        }
        assert_eq!(ledger.names.len(), 1);
    }

    #[test]
    fn a_merge_does_not_bring_back_a_recognised_name_that_a_client_took_away() {
        let (mut ledger, [from, into]) = (ledger(), [2, 1].map(SpeakerId));
        ledger.unnamed.insert(into);
        ledger.recognise(from, "Ann".parse().ok());
        ledger.apply(Change::Merge { from, into });
        assert!(ledger.names.is_empty() && ledger.client_named(into));
        assert_eq!(ledger.seq, 3, "clients are told");
    }

    #[test]
    fn a_new_subscriber_and_one_whose_queue_overflowed_get_every_standing_warning() {
        let mut ledger = Ledger { queue_limit: 1, ..ledger() };
        let overflowed = ledger.subscribe(Arc::default());
        let codes = [WarningCode::BadSamples, WarningCode::Behind, WarningCode::WrongRate];
        for code in codes {
            ledger.warn(Warning { code, message: String::new() });
        }
        for key in [overflowed, ledger.subscribe(Arc::default())] {
            let events = ledger.deliver(key).events;
            assert!(matches!(*events[0], Event::Snapshot(_)));
            let code = |event: &Arc<Event>| match &**event {
                Event::Warning(warning) => Some(warning.code),
                _ => None,
            };
            assert_eq!(Vec::from_iter(events[1..].iter().map(code)), codes.map(Some));
        }
    }

    #[test]
    fn a_stream_that_is_forgotten_while_its_end_is_being_saved_still_announces_it() {
        let mut ledger = ledger();
        let signals = Arc::<Signals>::default();
        let key = ledger.subscribe(signals.clone());
        ledger.finish(EndReason::End);
        ledger.hold_end(true);
        ledger.abandon();
        assert_eq!((ledger.deliver(key).close, signals.abandoned.is_cancelled()), (None, false));
        ledger.hold_end(false);
        assert_eq!(ledger.deliver(key).close, Some(Ok(())));
        assert!(signals.abandoned.is_cancelled());
    }
}
