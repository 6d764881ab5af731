//! Who there is in a stream: learns known voices, founds new speakers, and merges those that were one.
//!
//! A new voice must be labelled before it is certain that it is a new person. So it first goes *on
//! trial* under the next id. If its case holds, it keeps the id. If not, a revision takes its turns
//! away, and the id waits for the next newcomer. One voice is on trial at a time, so a noisy room
//! cannot use up id after id.

use std::mem;

use super::candidate::Candidate;
use super::observation::{Piece, Window};
use super::time::{Tick, ticks};
use super::voice::Voice;
use super::{MAX_SPEAKERS, Roster, Settings, SpeakerId};

/// A shorter piece is labelled, but teaches nothing: it is nearer to other scraps than to its speaker.
const SECONDS_TO_LEARN: f32 = 0.5;
/// Speech that makes a first speaker. More than an "mm", a cough or a door.
const SECONDS_TO_BEGIN: f32 = 0.3;
/// Speech that a trial needs, and that a speaker needs.
const SECONDS_TO_TRY: f32 = 0.8;
const SECONDS_TO_FOUND: f32 = 1.5;
/// The case that opens a trial.
const CASE_TO_TRY: f32 = 0.0;
/// The case that founds a speaker.
const CASE_TO_FOUND: f32 = 0.12;
/// By how much a second of speech must clear the threshold to join a speaker while it goes on.
/// Without this a similar newcomer drags a centroid along, piece by piece.
const MARGIN_TO_JOIN: f32 = 0.15;
/// Two candidates are both noisy, so they need this much more likeness than a candidate and a speaker.
const EXTRA_FOR_CANDIDATES: f32 = 0.05;
/// A piece shares audio with its run, so it must be this much nearer to the run than to any speaker.
const EXTRA_FOR_RUN: f32 = 0.15;
/// A candidate that is near to a second speaker too owes some of its likeness to the room or line.
const SHARED_LIKENESS: f32 = 0.2;
/// A run is over after this long without a piece.
const RUN_ENDS: Tick = ticks(1.0);
/// A trial fails after this long without a piece.
const TRIAL_ENDS: Tick = ticks(4.0);
/// How long a candidate waits for more. Over minutes, a person's odd moments would add up to a phantom.
const CANDIDATE_WAITS: Tick = ticks(30.0);
const MAX_CANDIDATES: usize = 24;
/// Under `max_speakers`, one who has said less than this yields to a candidate who has said twice as much.
const SECONDS_TO_HOLD_A_PLACE: f32 = 10.0;

#[derive(Clone, Debug)]
struct Known {
    id: SpeakerId,
    voice: Voice,
    /// The voice's seconds when the history was last reviewed.
    reviewed: f32,
}

/// What the labels must catch up with.
#[derive(Clone, Debug, Default)]
pub struct News {
    /// Pairs of `from` and `into`.
    pub merges: Vec<(SpeakerId, SpeakerId)>,
    /// Labels from this tick on may now be wrong.
    pub review_from: Option<Tick>,
}

/// The speakers of one stream, and the voices that may become one.
#[derive(Clone, Debug)]
pub struct Speakers {
    settings: Settings,
    /// By id.
    known: Vec<Known>,
    /// The candidate on trial, and the tick from which it may be given speech.
    trial: Option<(Candidate, Tick)>,
    waiting: Vec<Candidate>,
    ids_given: u32,
    news: News,
}

impl Speakers {
    pub fn restore(settings: Settings, roster: &Roster) -> Self {
        let known = roster.speakers.iter().filter_map(|speaker| {
            let voice = Voice::restore(speaker)?;
            Some(Known { id: speaker.id, reviewed: voice.seconds, voice })
        });
        Self {
            settings,
            known: known.collect(),
            trial: None,
            waiting: Vec::new(),
            ids_given: roster.ids_given,
            news: News::default(),
        }
    }

    /// The one on trial is stored as a speaker: their turns are stored too.
    pub fn roster(&self) -> Roster {
        Roster {
            ids_given: self.ids_given + u32::from(self.trial.is_some()),
            speakers: self.at(Tick::MAX).map(|(id, voice)| voice.store(id)).collect(),
        }
    }

    /// Those whose id is theirs for good.
    pub fn founded(&self) -> impl Iterator<Item = (SpeakerId, &Voice)> {
        self.known.iter().map(|known| (known.id, &known.voice))
    }

    /// Those who may be given speech that ends at a tick.
    pub fn at(&self, tick: Tick) -> impl Iterator<Item = (SpeakerId, &Voice)> {
        let trial = self.trial.iter().filter(move |(_, from)| tick > *from);
        self.founded().chain(trial.map(|(trial, _)| (self.next_id(), &trial.voice)))
    }

    /// Whether an id is of a speaker who can no longer be recognised.
    pub fn has_forgotten(&self, id: SpeakerId) -> bool {
        id < self.next_id() && self.known.binary_search_by_key(&id, |known| known.id).is_err()
    }

    /// Learns from a piece of the newest window.
    pub fn learn(&mut self, piece: &Piece, window: &Window) {
        let nobody = self.known.is_empty() && self.trial.is_none();
        let enough = if nobody { SECONDS_TO_BEGIN } else { SECONDS_TO_LEARN };
        if piece.seconds() < enough || !(piece.alone || nobody) {
            return;
        }
        let was_on_trial = self.trial.as_ref().map(|(_, from)| *from);
        let (candidate, lone) = self.gather(piece, window);
        let on_trial = was_on_trial.filter(|_| self.trial.is_none());

        let seconds = candidate.voice.seconds;
        let [(nearest, likeness), _] = self.nearest(&candidate.voice);
        let case = self.case(&candidate);
        let sustained = self.known.is_empty() || candidate.is_sustained(self.settings.thresholds);
        if (likeness - self.settings.same_voice()) * seconds.sqrt() >= MARGIN_TO_JOIN {
            let voice = &mut self.known[nearest].voice;
            let new_seconds = if lone { piece.seconds_from(voice.heard) } else { seconds };
            voice.absorb(&candidate.voice, new_seconds);
            self.review(on_trial);
            self.merge_around(nearest);
        } else if case >= CASE_TO_FOUND && seconds >= SECONDS_TO_FOUND && sustained {
            self.found(candidate);
        } else if let Some(from) = on_trial {
            self.trial = Some((candidate, from));
        } else if nobody || case >= CASE_TO_TRY && seconds >= SECONDS_TO_TRY && self.has_room() {
            self.end_trial();
            // With nobody else to give speech to, the one on trial gets it all.
            let from = if self.known.is_empty() { Tick::MIN } else { candidate.since };
            self.review(Some(from));
            self.trial = Some((candidate, from));
        } else {
            self.wait(candidate);
        }
    }

    /// Lets time pass: runs and trials end, and candidates and silent speakers are forgotten.
    pub fn age(&mut self, now: Tick) {
        if self.trial.as_ref().is_some_and(|(trial, _)| trial.voice.heard + TRIAL_ENDS < now) {
            self.close();
        }
        self.waiting.retain(|candidate| candidate.voice.heard + CANDIDATE_WAITS >= now);
        for candidate in mem::take(&mut self.waiting) {
            let voice = &candidate.voice;
            let just_ended = (RUN_ENDS + 1..=TRIAL_ENDS + RUN_ENDS).contains(&(now - voice.heard));
            match just_ended.then(|| self.nearest(voice)[0]) {
                Some((nearest, likeness)) if likeness >= self.settings.same_voice() => {
                    self.known[nearest].voice.absorb(voice, voice.seconds);
                }
                _ => self.waiting.push(candidate),
            }
        }
        if let Some(after) = self.settings.forget_after {
            self.known.retain(|known| now - known.voice.heard <= after.millis().tick());
        }
    }

    /// Ends the trial, unless there is nobody else to give its speech to.
    pub fn close(&mut self) {
        if !self.known.is_empty() {
            self.end_trial();
        }
    }

    /// Founds the speaker on trial at once, if this is their id.
    pub fn keep(&mut self, id: SpeakerId) {
        let next = self.next_id();
        if let Some((candidate, _)) = self.trial.take_if(|_| id == next) {
            self.found(candidate);
        }
    }

    /// What has happened since the last call.
    pub fn news(&mut self) -> News {
        // Doubling keeps reviews few: a voice that is well known no longer changes.
        if self.known.iter().any(|known| known.voice.seconds >= 2.0 * known.reviewed) {
            self.known.iter_mut().for_each(|known| known.reviewed = known.voice.seconds);
            self.review(Some(Tick::MIN));
        }
        mem::take(&mut self.news)
    }

    fn next_id(&self) -> SpeakerId {
        SpeakerId(self.ids_given + 1)
    }

    fn has_room(&self) -> bool {
        self.known.len() < self.settings.max_speakers.unwrap_or(MAX_SPEAKERS)
    }

    fn review(&mut self, from: Option<Tick>) {
        self.news.review_from = self.news.review_from.into_iter().chain(from).min();
    }

    /// The two speakers most like a voice, with their likeness. One who is missing is a stranger.
    fn nearest(&self, voice: &Voice) -> [(usize, f32); 2] {
        let thresholds = self.settings.thresholds;
        let mut best = [None; 2];
        for (index, known) in self.known.iter().enumerate() {
            let likeness = known.voice.likeness(voice, thresholds);
            if let Some(rank) = best.iter().position(|b| b.is_none_or(|(_, b)| likeness > b)) {
                best[rank..].rotate_right(1);
                best[rank] = Some((index, likeness));
            }
        }
        best.map(|best| best.unwrap_or((usize::MAX, thresholds.strangers)))
    }

    fn case(&self, candidate: &Candidate) -> f32 {
        let thresholds = self.settings.thresholds;
        let [(_, nearest), (_, second)] = self.nearest(&candidate.voice);
        let likeness = nearest - SHARED_LIKENESS * (second - thresholds.strangers);
        candidate.case(self.settings.same_voice() - likeness, thresholds)
    }

    /// Takes out the candidates that a piece belongs with, as one, and says if there were none.
    fn gather(&mut self, piece: &Piece, window: &Window) -> (Candidate, bool) {
        let goes_on = |candidate: &Candidate| candidate.voice.heard > piece.span.start;
        let mut candidate = Candidate::of(piece, window);
        let nearest = self.nearest(&candidate.voice)[0].1;
        let enough = self.settings.thresholds.same_run.max(nearest + EXTRA_FOR_RUN);
        let run = self.take(&candidate.voice, enough, goes_on);
        let mut lone = run.is_none();
        if let Some(mut run) = run {
            run.extend(piece, window);
            candidate = run;
        }

        let margin = EXTRA_FOR_CANDIDATES + MARGIN_TO_JOIN / candidate.voice.seconds.sqrt();
        let enough = self.nearest(&candidate.voice)[0].1.max(self.settings.same_voice() + margin);
        if let Some(earlier) = self.take(&candidate.voice, enough, |other| !goes_on(other)) {
            candidate.join(&earlier);
            lone = false;
        }
        (candidate, lone)
    }

    /// Takes out the eligible candidate most like a voice, if its likeness is `enough`.
    fn take(
        &mut self,
        voice: &Voice,
        enough: f32,
        eligible: impl Fn(&Candidate) -> bool,
    ) -> Option<Candidate> {
        let all = self.waiting.iter().chain(self.trial.iter().map(|(trial, _)| trial)).enumerate();
        let (index, _) = all
            .filter(|(_, candidate)| eligible(candidate))
            .map(|(index, other)| (index, other.voice.likeness(voice, self.settings.thresholds)))
            .filter(|&(_, likeness)| likeness >= enough)
            .max_by(|a, b| a.1.total_cmp(&b.1))?;
        if index < self.waiting.len() {
            Some(self.waiting.remove(index))
        } else {
            self.trial.take().map(|(trial, _)| trial)
        }
    }

    fn wait(&mut self, candidate: Candidate) {
        if self.waiting.len() == MAX_CANDIDATES {
            self.waiting.remove(0);
        }
        self.waiting.push(candidate);
    }

    fn end_trial(&mut self) {
        if let Some((trial, from)) = self.trial.take() {
            self.review(Some(from));
            self.wait(trial);
        }
    }

    fn found(&mut self, candidate: Candidate) {
        if !self.has_room() && self.settings.max_speakers.is_some() {
            let least = self.known.iter_mut().min_by_key(|known| known.voice.pieces());
            let most = SECONDS_TO_HOLD_A_PLACE.min(candidate.voice.seconds / 2.0);
            match least.filter(|least| least.voice.seconds < most) {
                Some(least) => (least.voice, least.reviewed) = (candidate.voice, 0.0),
                None => self.wait(candidate),
            }
            return;
        }
        if !self.has_room() {
            let longest_silent = (0..self.known.len()).min_by_key(|&i| self.known[i].voice.heard);
            longest_silent.map(|index| self.known.remove(index));
        }
        self.end_trial();
        self.known.push(Known { id: self.next_id(), voice: candidate.voice, reviewed: 0.0 });
        self.ids_given += 1;
    }

    /// Merges a speaker who has just learnt with one whom they have come to match.
    fn merge_around(&mut self, index: usize) {
        let [first, second] = self.nearest(&self.known[index].voice);
        let (other, likeness) = if first.0 == index { second } else { first };
        if likeness >= self.settings.same_voice() {
            let from = self.known.remove(index.max(other));
            let into = &mut self.known[index.min(other)];
            into.voice.absorb(&from.voice, from.voice.seconds);
            into.reviewed = 0.0;
            self.news.merges.push((from.id, into.id));
        }
    }
}
