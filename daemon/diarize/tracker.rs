//! Turns one stream's observations into labels.

use kernels::WINDOW;

use super::activity::SLOTS;
use super::vector::{add, dot, unit};
use super::{
    Change, MAX_SPEAKERS, Millis, Observation, Roster, Samples, Settings, Speaker, SpeakerId,
};

/// Labels change only at multiples of this.
const TICK: Samples = Samples::from_millis(10);
/// Shorter pieces are labelled, but are too unsure to shape a centroid.
const FRAMES_TO_LEARN: usize = 100;
/// How long a piece that matches nobody waits for a second one like it.
const STRAY_WAIT: Samples = Samples::from_millis(30_000);

/// The speakers of one stream, and who of them is talking.
#[derive(Clone, Debug)]
pub struct Tracker {
    settings: Settings,
    roster: Roster,
    strays: Vec<(Samples, Vec<f32>)>,
    newest: Option<Observation>,
    end: Samples,
    labelled: Samples,
    speaking: Vec<SpeakerId>,
}

impl Tracker {
    /// A tracker at the start of a stream.
    pub fn new(settings: Settings) -> Self {
        Self::resume(settings, Roster::default(), Samples(0))
    }

    /// Goes on from `at` with known speakers, none speaking. Only a merge changes earlier labels.
    pub fn resume(settings: Settings, roster: Roster, at: Samples) -> Self {
        let (strays, speaking) = (Vec::new(), Vec::new());
        Self { settings, roster, strays, newest: None, end: at, labelled: at, speaking }
    }

    /// Takes the next window, which ends a hop after the last, or less at the end of the stream.
    pub fn observe(&mut self, observation: &Observation) -> Vec<Change> {
        self.end = observation.end;
        for (selection, voice) in &observation.pieces {
            let sure = selection.alone && selection.frames.len() >= FRAMES_TO_LEARN;
            if sure || self.roster.speakers.is_empty() {
                self.learn(voice);
            }
        }
        self.newest = Some(observation.clone());
        self.label(self.due())
    }

    /// Passes over hops whose whole window is zeros, at a cost that does not grow with their count.
    pub fn silence(&mut self, hops: u64) -> Vec<Change> {
        self.end += self.settings.hop() * hops;
        self.label(self.due())
    }

    /// Labels the rest of a stream that ends at `end`, and closes the open turns.
    pub fn finish(&mut self, end: Samples) -> Vec<Change> {
        let mut changes = self.label(end);
        self.announce(Vec::new(), &mut changes);
        changes
    }

    /// No later start or end is earlier than this.
    pub fn labelled(&self) -> Millis {
        self.labelled.millis()
    }

    /// What to store for [`Tracker::resume`].
    pub fn roster(&self) -> Roster {
        self.roster.clone()
    }

    /// Each speaker's centroid, of length 1, and how many pieces made it.
    pub fn voiceprints(&self) -> impl Iterator<Item = (SpeakerId, &[f32], u32)> {
        self.roster.speakers.iter().map(|s| (s.id, s.centroid.as_slice(), s.pieces))
    }

    /// What cannot wait for the next hop.
    fn due(&self) -> Samples {
        self.end + self.settings.hop() - self.settings.latency
    }

    fn nearest(&self, voice: &[f32], taken: &[SpeakerId]) -> Option<(usize, f32)> {
        let free = self.roster.speakers.iter().enumerate().filter(|(_, s)| !taken.contains(&s.id));
        free.map(|(index, s)| (index, dot(&s.centroid, voice))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn learn(&mut self, voice: &[f32]) {
        let thresholds = self.settings.thresholds;
        let join = thresholds.join + 0.2 * (self.settings.separation - 0.5);
        let nearest = self.nearest(voice, &[]);
        let speakers = &mut self.roster.speakers;
        if let Some((index, cosine)) = nearest
            && (cosine >= join || speakers.len() == 1 && speakers[0].pieces < 4)
        {
            let speaker = &mut speakers[index];
            add(&mut speaker.centroid, 1.0 / speaker.pieces as f32, voice);
            speaker.centroid = unit(&speaker.centroid).unwrap_or_else(|| voice.to_vec());
            speaker.pieces += 1;
            speaker.last_heard = self.end.millis();
            return;
        }
        self.strays.retain(|(heard, _)| *heard + STRAY_WAIT >= self.end);
        let seconded = self.strays.iter().any(|(_, stray)| dot(stray, voice) >= thresholds.found);
        let room = speakers.len() < self.settings.max_speakers.unwrap_or(MAX_SPEAKERS);
        if speakers.is_empty() || seconded && room {
            self.roster.ids_given += 1;
            let (id, last_heard) = (SpeakerId(self.roster.ids_given), self.end.millis());
            speakers.push(Speaker { id, centroid: voice.to_vec(), pieces: 1, last_heard });
            self.strays.clear();
        } else {
            self.strays.push((self.end, voice.to_vec()));
        }
    }

    fn label(&mut self, until: Samples) -> Vec<Change> {
        let mut changes = Vec::new();
        while self.labelled.millis() < until.millis() {
            let Some(newest) = self.newest.as_ref().filter(|n| self.labelled < n.end) else {
                self.announce(Vec::new(), &mut changes);
                self.labelled = until;
                break;
            };
            let slots = newest.activity.at(WINDOW - (newest.end - self.labelled).0 as usize);
            let mut speaking = Vec::new();
            for slot in (0..SLOTS).filter(|slot| slots & 1 << slot != 0) {
                let piece = newest.pieces.iter().find(|(selection, _)| selection.slot == slot);
                let nearest = piece.and_then(|(_, voice)| self.nearest(voice, &speaking));
                speaking.extend(nearest.map(|(index, _)| self.roster.speakers[index].id));
            }
            self.announce(speaking, &mut changes);
            self.labelled = until.min(self.labelled + TICK);
        }
        changes
    }

    fn announce(&mut self, speaking: Vec<SpeakerId>, changes: &mut Vec<Change>) {
        let time = self.labelled();
        let ended = self.speaking.iter().filter(|speaker| !speaking.contains(speaker));
        changes.extend(ended.map(|&speaker| Change::SpeakerEnd { speaker, time }));
        let started = speaking.iter().filter(|speaker| !self.speaking.contains(speaker));
        changes.extend(started.map(|&speaker| Change::SpeakerStart { speaker, time }));
        self.speaking = speaking;
    }
}
