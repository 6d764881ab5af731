//! Turns one stream's observations into labels.

use serde::{Deserialize, Serialize};

use super::history::History;
use super::lanes::{BLOCK, CONTEXT, Recent};
use super::observation::WINDOW_TICKS;
use super::speakers::Speakers;
use super::time::{SAMPLES_PER_TICK, Tick, ticks};
use super::{Change, Millis, Observation, Roster, Samples, Settings, SpeakerId};

/// A block gets its second vote when this much audio has followed it. Waiting longer gains nothing.
const SETTLE_AFTER: Tick = ticks(5.0);
/// Blocks get it this many ticks at a time, so that revisions are not a stream of their own.
const SETTLE_TOGETHER: Tick = ticks(2.0);
/// Below this hop only every other window teaches. Pieces so close together share most of their
/// audio, so any sound would seem a steady voice.
const SHORT_HOP: Samples = Samples::from_millis(350);
/// After this many silent hops nothing is left to label, settle or wait for.
const HOPS_TO_REST: u64 = 128;

/// How much audio bears on labels to come: the blocks that await their second vote, the pieces
/// before those, and a window before the first piece.
const AUDIO_THAT_MATTERS: Tick =
    SETTLE_AFTER + SETTLE_TOGETHER + BLOCK + CONTEXT + WINDOW_TICKS as Tick;
/// Given this much of its audio again, a loaded tracker goes on as if it had never stopped. It
/// leaves a hop to spare.
pub const LEAD_IN: Samples = Samples(((AUDIO_THAT_MATTERS + BLOCK) * SAMPLES_PER_TICK) as u64);

/// The speakers of one stream, and who of them is talking. What it serialises is in `workings`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    #[serde(skip)]
    settings: Settings,
    pub(super) speakers: Speakers,
    #[serde(skip)]
    recent: Recent,
    pub(super) history: History,
    /// How much of the stream has been observed, or passed over in silence.
    end: Samples,
    /// How far it has got with hearing again what lies before `end`.
    #[serde(skip)]
    again: Option<Samples>,
    labelled: Tick,
    speaking: Vec<SpeakerId>,
}

impl Tracker {
    /// A tracker at the start of a stream.
    pub fn new(settings: Settings) -> Self {
        Self::resume(settings, Roster::default(), Samples(0))
    }

    /// Goes on from `at` with known speakers, none speaking. Only a merge changes earlier labels.
    pub fn resume(settings: Settings, roster: Roster, at: Samples) -> Self {
        Self {
            settings,
            speakers: Speakers::restore(settings, &roster),
            recent: Recent::default(),
            history: History::default(),
            end: at,
            again: None,
            labelled: at.millis().tick(),
            speaking: Vec::new(),
        }
    }

    /// Changes the settings. The latency must stay as it is.
    pub fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        self.speakers.configure(settings);
    }

    /// Forgets its windows, and expects new ones that hold the audio from `at` on. Those that it
    /// has learnt from before only restore their votes.
    pub fn hear_again_from(&mut self, at: Samples) {
        (self.recent, self.again) = (Recent::default(), Some(at));
        self.never_hear_before(at);
    }

    /// Keeps the labels before `time` from being voted on by windows that hold zeros there.
    pub fn never_hear_before(&mut self, time: Samples) {
        self.recent.heard_from = time.millis().tick().min(self.labelled);
    }

    /// The first time from `time` on that lies a whole number of hops before its last window's end.
    pub fn on_hop(&self, time: Samples) -> Samples {
        let hop = self.settings.hop();
        self.end - hop * ((self.end - time).0 / hop.0)
    }

    /// Takes the next window, which ends a hop after the last, or less at the end of the stream.
    pub fn observe(&mut self, observation: &Observation) -> Vec<Change> {
        self.recent.push(observation);
        if !self.reach(observation.end()) {
            return Vec::new();
        }
        let hop = self.settings.hop();
        if hop >= SHORT_HOP || (self.end.0 / hop.0).is_multiple_of(2) {
            for piece in &observation.pieces {
                self.speakers.learn(piece, &observation.window);
            }
        }
        self.advance()
    }

    /// Passes over hops whose whole window is zeros, at a cost that does not grow with their count.
    pub fn silence(&mut self, hops: u64) -> Vec<Change> {
        let mut changes = Vec::new();
        let singly = hops.min(HOPS_TO_REST);
        for hops in (0..singly).map(|_| 1).chain((hops > singly).then(|| hops - singly)) {
            if self.reach(self.again.unwrap_or(self.end) + self.settings.hop() * hops) {
                changes.extend(self.advance());
            }
        }
        changes
    }

    /// Labels the rest of a stream that ends at `end`, and closes the open turns.
    pub fn finish(&mut self, end: Samples) -> Vec<Change> {
        let end = end.max(Samples::from_millis(self.labelled().0));
        (self.end, self.again) = (end, None);
        // A scrap of speech that the end cuts off may be all that the stream has.
        if let Some((piece, window)) = self.recent.cut_off_at(end.millis().tick()) {
            self.speakers.begin(piece, window);
        }
        self.speakers.close();
        let mut changes = self.catch_up();
        self.label(end, &mut changes);
        self.announce(self.labelled, Vec::new(), &mut changes);
        changes.extend(self.history.settle(Tick::MAX, &self.recent, &self.speakers));
        changes.extend(self.history.review(Tick::MIN, &self.speakers));
        self.within_audio(changes)
    }

    /// How much of the stream it has taken.
    pub fn end(&self) -> Samples {
        self.end
    }

    /// No later start or end is earlier than this.
    pub fn labelled(&self) -> Millis {
        Millis::of(self.labelled).min(self.end.millis())
    }

    /// Whose turns are open at `labelled`.
    pub fn speaking(&self) -> &[SpeakerId] {
        &self.speaking
    }

    /// Makes sure that an id which has just been named is never given to another person.
    pub fn keep(&mut self, speaker: SpeakerId) {
        self.speakers.keep(speaker);
    }

    /// What to store for [`Tracker::resume`].
    pub fn roster(&self) -> Roster {
        self.speakers.roster()
    }

    /// The centroid, of length 1, of each speaker whose id is theirs for good, and how many pieces
    /// made it: two for each second of speech, whatever the hop.
    pub fn voiceprints(&self) -> impl Iterator<Item = (SpeakerId, &[f32], u32)> {
        self.speakers
            .founded()
            .voices()
            .map(|(id, voice)| (id, voice.centroid.as_slice(), voice.pieces()))
    }

    /// Moves on to the end of a window, and says whether that is new audio.
    fn reach(&mut self, end: Samples) -> bool {
        self.again = self.again.and(Some(end)).filter(|&end| end <= self.end);
        if self.again.is_none() {
            self.end = end;
        }
        self.again.is_none()
    }

    /// Publishes hindsight, and then the labels that cannot wait for the next hop.
    fn advance(&mut self) -> Vec<Change> {
        let now = self.end.millis().tick();
        self.speakers.age(now);
        let mut changes = self.catch_up();
        let ripe = now - SETTLE_AFTER;
        if self.history.unsettled_from().is_some_and(|from| from + SETTLE_TOGETHER <= ripe) {
            changes.extend(self.history.settle(ripe, &self.recent, &self.speakers));
        }
        if let Some(after) = self.settings.forget_after {
            self.history.forget_before(now - after.millis().tick());
        }
        self.label(self.end + self.settings.hop() - self.settings.latency, &mut changes);
        self.recent.keep_from(self.history.unsettled_from().unwrap_or(self.labelled));
        self.within_audio(changes)
    }

    /// Brings the labels in line with what has been learnt about the speakers.
    fn catch_up(&mut self) -> Vec<Change> {
        let news = self.speakers.news(|speaker| self.history.speech_of(speaker));
        let mut changes = Vec::new();
        for (from, into) in news.merges {
            let others = self.speaking.iter().copied().filter(|&speaker| speaker != from).collect();
            self.announce(self.labelled, others, &mut changes);
            self.history.merge(from, into);
            changes.push(Change::Merge { from, into });
        }
        if let Some(from) = news.review_from {
            changes.extend(self.history.review(from, &self.speakers));
        }
        changes
    }

    fn label(&mut self, until: Samples, changes: &mut Vec<Change>) {
        let until = until.millis().tick();
        let observed = until.min(self.recent.end().unwrap_or(0));
        while self.labelled < observed {
            let block = self.labelled..observed.min(self.labelled + BLOCK);
            let masks =
                self.history.label(block.clone(), &self.recent, &self.speakers, &self.speaking);
            for (bit, tick) in block.clone().enumerate() {
                let speaking = masks.iter().filter(|(_, mask)| *mask >> bit & 1 != 0);
                self.announce(tick, speaking.map(|(&speaker, _)| speaker).collect(), changes);
            }
            self.labelled = block.end;
        }
        if self.labelled < until {
            self.announce(self.labelled, Vec::new(), changes);
            self.labelled = until;
        }
    }

    fn announce(&mut self, tick: Tick, speaking: Vec<SpeakerId>, changes: &mut Vec<Change>) {
        let time = Millis::of(tick);
        let ended = self.speaking.iter().filter(|speaker| !speaking.contains(speaker));
        changes.extend(ended.map(|&speaker| Change::SpeakerEnd { speaker, time }));
        let started = speaking.iter().filter(|speaker| !self.speaking.contains(speaker));
        changes.extend(started.map(|&speaker| Change::SpeakerStart { speaker, time }));
        self.speaking = speaking;
    }

    /// Cuts off what the last tick holds beyond the end of the audio.
    fn within_audio(&self, mut changes: Vec<Change>) -> Vec<Change> {
        let cut = |time: &mut Millis| *time = self.end.millis().min(*time);
        for change in &mut changes {
            match change {
                Change::SpeakerEnd { time, .. } => cut(time),
                Change::Revision { end, turns, .. } => {
                    cut(end);
                    turns.iter_mut().for_each(|turn| cut(&mut turn.end));
                }
                Change::SpeakerStart { .. } | Change::Merge { .. } => {}
            }
        }
        changes
    }
}
