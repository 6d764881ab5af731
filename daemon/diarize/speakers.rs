//! Decides what each piece is: a known speaker, a new one, or too little to say yet.
//!
//! A new voice must be labelled before it is certain that it is a new person. So it first goes *on
//! trial* under the next id. If its case holds, it keeps the id. If not, a revision takes its turns
//! away, and the id waits for the next newcomer. One voice is on trial at a time, so a noisy room
//! cannot use up id after id.

use std::mem;

use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::founded::{Founded, Match};
use super::observation::{Piece, Window};
use super::time::{Tick, ticks};
use super::voice::Voice;
use super::{Roster, Settings, SpeakerId};

/// A shorter piece is labelled, but teaches nothing: it is nearer to other scraps than to its speaker.
const SECONDS_TO_LEARN: f32 = 0.5;
/// Speech that makes a first speaker: more than an "mm", a cough or a door.
const SECONDS_TO_BEGIN: f32 = 0.3;
/// The speech and the case that open a trial.
const SECONDS_TO_TRY: f32 = 0.8;
const CASE_TO_TRY: f32 = -0.1;
/// The speech and the case that found a speaker.
const SECONDS_TO_FOUND: f32 = 1.5;
const CASE_TO_FOUND: f32 = 0.02;
/// By how much a second of speech must clear the threshold to join a voice before its run is over.
/// Without this a similar newcomer drags a centroid along, piece by piece.
const MARGIN_TO_JOIN: f32 = 0.15;
/// Two candidates are both noisy, so they need this much more likeness than a candidate and a speaker.
const EXTRA_FOR_CANDIDATES: f32 = 0.05;
/// A piece shares audio with its run, so it must be this much nearer to the run than to any speaker.
const EXTRA_FOR_RUN: f32 = 0.25;
/// A run is over after this long without a piece.
const RUN_ENDS: Tick = ticks(1.0);
/// A trial fails after this long without a piece.
const TRIAL_ENDS: Tick = ticks(4.0);
/// How long a candidate waits for more. Over minutes, a person's odd moments would add up to a phantom.
const CANDIDATE_WAITS: Tick = ticks(30.0);
/// More than those seconds bring in the noisiest recording tried.
const MAX_CANDIDATES: usize = 24;

/// What the labels must catch up with.
#[derive(Clone, Debug, Default)]
pub struct News {
    /// Pairs of `from` and `into`.
    pub merges: Vec<(SpeakerId, SpeakerId)>,
    /// Labels from this tick on may now be wrong.
    pub review_from: Option<Tick>,
}

/// The speakers of one stream, and the voices that may become one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Speakers {
    #[serde(skip)]
    settings: Settings,
    founded: Founded,
    /// The candidate on trial, and the tick from which it may be given speech.
    trial: Option<(Candidate, Tick)>,
    waiting: Vec<Candidate>,
    #[serde(skip)]
    news: News,
}

impl Speakers {
    pub fn restore(settings: Settings, roster: &Roster) -> Self {
        let founded = Founded::restore(settings, roster);
        Self { settings, founded, trial: None, waiting: Vec::new(), news: News::default() }
    }

    pub fn configure(&mut self, settings: Settings) {
        (self.settings, self.founded.settings) = (settings, settings);
    }

    pub fn take_centroids(&mut self, roster: &Roster) -> Option<()> {
        self.founded.take_centroids(roster)
    }

    /// The one on trial is stored as a speaker: their turns are stored too.
    pub fn roster(&self) -> Roster {
        Roster {
            ids_given: self.founded.next_id().0 - u32::from(self.trial.is_none()),
            speakers: self.at(Tick::MAX).map(|(id, voice)| voice.store(id)).collect(),
        }
    }

    pub fn founded(&self) -> &Founded {
        &self.founded
    }

    /// Those who may be given speech that ends at a tick.
    pub fn at(&self, tick: Tick) -> impl Iterator<Item = (SpeakerId, &Voice)> {
        let trial = self.trial.iter().filter(move |(_, from)| tick > *from);
        self.founded.voices().chain(trial.map(|(trial, _)| (self.founded.next_id(), &trial.voice)))
    }

    /// Learns from a piece of the newest window.
    pub fn learn(&mut self, piece: &Piece, window: &Window) {
        if piece.seconds() >= SECONDS_TO_BEGIN && self.begin(piece, window) {
            return;
        }
        if piece.seconds() < SECONDS_TO_LEARN || !piece.alone {
            return;
        }
        let trial_from = self.trial.as_ref().map(|(_, from)| *from);
        let (candidate, lone) = self.gather(piece, window);
        let on_trial = trial_from.filter(|_| self.trial.is_none());

        let seconds = candidate.voice.seconds;
        let [nearest, _] = self.founded.nearest(&candidate.voice);
        let case = candidate.case(&self.founded, &self.settings);
        let sustained = self.founded.is_empty() || candidate.is_sustained(self.settings.thresholds);
        if (nearest.likeness - self.settings.same_voice()) * seconds.sqrt() >= MARGIN_TO_JOIN {
            let new_seconds = |heard| if lone { piece.seconds_from(heard) } else { seconds };
            self.teach(nearest, &candidate.voice, new_seconds);
            self.review(on_trial);
        } else if case >= CASE_TO_FOUND && seconds >= SECONDS_TO_FOUND && sustained {
            if !self.found(&candidate.voice) {
                self.wait(candidate);
            }
        } else if let Some(from) = on_trial {
            self.trial = Some((candidate, from));
        } else if case >= CASE_TO_TRY && seconds >= SECONDS_TO_TRY && self.founded.has_room() {
            self.open_trial(candidate);
        } else {
            self.wait(candidate);
        }
    }

    /// If there is nobody yet to give speech to, puts this piece on trial, whatever its case.
    pub fn begin(&mut self, piece: &Piece, window: &Window) -> bool {
        let nobody = self.founded.is_empty() && self.trial.is_none();
        if nobody {
            self.open_trial(Candidate::of(piece, window));
        }
        nobody
    }

    /// Lets time pass: runs and trials end, and candidates and silent speakers are forgotten.
    pub fn age(&mut self, now: Tick) {
        if self.trial.as_ref().is_some_and(|(trial, _)| trial.voice.heard + TRIAL_ENDS < now) {
            self.close();
        }
        self.waiting.retain(|candidate| candidate.voice.heard + CANDIDATE_WAITS >= now);
        for candidate in mem::take(&mut self.waiting) {
            let voice = &candidate.voice;
            let just_over = (RUN_ENDS + 1..=RUN_ENDS + TRIAL_ENDS).contains(&(now - voice.heard));
            match just_over.then(|| self.founded.nearest(voice)[0]) {
                Some(nearest) if nearest.likeness >= self.settings.same_voice() => {
                    self.teach(nearest, voice, |_| voice.seconds);
                }
                _ => self.waiting.push(candidate),
            }
        }
        self.founded.forget(now);
    }

    /// Ends the trial, unless there is nobody else to give its speech to.
    pub fn close(&mut self) {
        if !self.founded.is_empty() {
            self.end_trial();
        }
    }

    /// Gives an id to its speaker for good, founding them at once if they are on trial.
    pub fn keep(&mut self, id: SpeakerId) {
        if let Some((candidate, _)) = self.trial.take_if(|_| id == self.founded.next_id()) {
            self.found(&candidate.voice);
        }
        self.founded.mark_named(id);
    }

    /// What has happened since the last call. `speech_of` gives what a speaker has been labelled with.
    pub fn news(&mut self, speech_of: impl Fn(SpeakerId) -> Vec<Voice>) -> News {
        if let Some(second) = self.founded.split(speech_of) {
            self.found(&second);
        }
        let grown = self.founded.take_growth();
        self.review(grown.then_some(Tick::MIN));
        mem::take(&mut self.news)
    }

    fn review(&mut self, from: Option<Tick>) {
        self.news.review_from = self.news.review_from.into_iter().chain(from).min();
    }

    fn teach(&mut self, speaker: Match, speech: &Voice, new_seconds: impl Fn(Tick) -> f32) {
        self.news.merges.extend(self.founded.teach(speaker, speech, new_seconds));
    }

    fn found(&mut self, voice: &Voice) -> bool {
        self.end_trial();
        self.founded.add(voice)
    }

    fn open_trial(&mut self, candidate: Candidate) {
        self.end_trial();
        // With nobody else to give speech to, the one on trial gets it all.
        let from = if self.founded.is_empty() { Tick::MIN } else { candidate.since };
        self.review(Some(from));
        self.trial = Some((candidate, from));
    }

    fn end_trial(&mut self) {
        if let Some((candidate, from)) = self.trial.take() {
            self.review(Some(from));
            self.wait(candidate);
        }
    }

    fn wait(&mut self, candidate: Candidate) {
        if self.waiting.len() == MAX_CANDIDATES {
            self.waiting.remove(0);
        }
        self.waiting.push(candidate);
    }

    /// Takes out the candidates that a piece belongs with, as one, and says if there were none.
    fn gather(&mut self, piece: &Piece, window: &Window) -> (Candidate, bool) {
        let goes_on = |candidate: &Candidate| candidate.voice.heard > piece.span.start;
        let mut candidate = Candidate::of(piece, window);
        let [nearest, _] = self.founded.nearest(&candidate.voice);
        let enough = self.settings.thresholds.same_run.max(nearest.likeness + EXTRA_FOR_RUN);
        let run = self.take(&candidate.voice, enough, goes_on);
        let mut lone = run.is_none();
        if let Some(mut run) = run {
            run.extend(piece, window);
            candidate = run;
        }

        let [nearest, _] = if lone { [nearest; 2] } else { self.founded.nearest(&candidate.voice) };
        let margin = EXTRA_FOR_CANDIDATES + MARGIN_TO_JOIN / candidate.voice.seconds.sqrt();
        let enough = nearest.likeness.max(self.settings.same_voice() + margin);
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
}
