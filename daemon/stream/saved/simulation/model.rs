//! What must exist. Each id goes through versions; a restart may take it back to an earlier one,
//! but never past an acknowledgement. Time is that for which a daemon has run.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use crate::{
    diarize::{SpeakerId, Turn},
    protocol::{EndReason, Name},
};

pub const IDS: usize = 4;
pub const IDLE_SECONDS: f64 = 30.0;
pub const RETURN_SECONDS: f64 = 6.0;
pub const ENDED_SECONDS: f64 = 10.0;
/// How far the model's count of time and the daemon's may differ, with its sweep once a second.
const EARLY: f64 = 0.7;
const LATE: f64 = 2.5;

/// A stream as its clients see it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    /// Tells it from other streams that had its id.
    pub generation: usize,
    /// Who speaks in each second.
    pub turns: BTreeMap<u64, SpeakerId>,
    pub names: BTreeMap<SpeakerId, Name>,
    /// The seconds that a user has corrected.
    pub fixed: BTreeSet<u64>,
    /// The word that is kept for each minute.
    pub words: BTreeMap<u64, String>,
    pub end: Option<EndReason>,
}

impl View {
    pub fn name(&mut self, speaker: SpeakerId, name: Option<Name>) {
        self.names.remove(&speaker);
        self.names.extend(name.map(|name| (speaker, name)));
    }

    pub fn merge(&mut self, from: SpeakerId, into: SpeakerId) {
        self.turns.values_mut().filter(|speaker| **speaker == from).for_each(|it| *it = into);
        if let Some(name) = self.names.remove(&from) {
            self.names.entry(into).or_insert(name);
        }
    }
}

/// Who speaks in each second.
pub fn seconds(turns: &[Turn]) -> BTreeMap<u64, SpeakerId> {
    let seconds = |&Turn { speaker, start, end }: &Turn| {
        (start.0 / 1_000..end.0.div_ceil(1_000)).map(move |second| (second, speaker))
    };
    turns.iter().flat_map(seconds).collect()
}

#[derive(Clone, Debug)]
struct Version {
    view: Option<View>,
    /// When its limit runs out.
    due: RangeInclusive<f64>,
}

impl Version {
    const NONE: Self = Self { view: None, due: f64::INFINITY..=f64::INFINITY };

    /// The version that is seen at `now`, if `seen` is this one or what its limit makes of it.
    fn becomes(&self, seen: &Option<View>, now: f64) -> Option<Self> {
        if *seen == self.view {
            return (now <= self.due.end() + LATE).then(|| self.clone());
        }
        let view = self.view.clone().filter(|_| now >= self.due.start() - EARLY)?;
        let due = self.due.start() + ENDED_SECONDS..=now + ENDED_SECONDS;
        let next = match view.end {
            Some(_) => Self::NONE,
            None => Self { view: Some(View { end: Some(EndReason::Timeout), ..view }), due },
        };
        (*seen == next.view).then_some(next)
    }

    fn generation(&self) -> Option<usize> {
        self.view.as_ref().map(|view| view.generation)
    }
}

/// One id.
#[derive(Debug)]
pub struct History {
    /// What the disk may hold. The last is what the daemon holds, unless `dormant`.
    versions: Vec<Version>,
    /// Whether the daemon has yet to read it from the disk.
    dormant: bool,
    pub generations: usize,
    pub changed_at: f64,
    /// A generation, and the furthest `saved` that it has announced.
    saved: (usize, f64),
}

impl Default for History {
    fn default() -> Self {
        let versions = vec![Version::NONE];
        Self { versions, dormant: true, generations: 0, changed_at: 0.0, saved: (0, 0.0) }
    }
}

#[derive(Default)]
pub struct Model {
    pub now: f64,
    pub ids: [History; IDS],
}

impl History {
    pub fn view(&self) -> Option<&View> {
        self.last().view.as_ref().filter(|_| !self.dormant)
    }

    /// A request is about to change the stream, and leaves its limit running.
    pub fn change(&mut self, now: f64, change: impl FnOnce(&mut View)) {
        let mut version = self.last().clone();
        change(version.view.as_mut().unwrap());
        self.push(version, now);
    }

    pub fn begin(&mut self, now: f64) {
        self.forget(now);
        self.generations += 1;
        let view = Some(View { generation: self.generations, ..View::default() });
        self.push(Version { view, ..Version::NONE }, now);
    }

    pub fn forget(&mut self, now: f64) {
        self.dormant = false;
        self.push(Version::NONE, now);
    }

    /// The stream's limit begins anew.
    pub fn allow(&mut self, now: f64, seconds: f64) {
        self.versions.last_mut().unwrap().due = now + seconds..=now + seconds;
    }

    /// The daemon says that the disk holds what it holds.
    pub fn acknowledge(&mut self) {
        if !self.dormant {
            self.versions = vec![self.last().clone()];
        }
    }

    /// It says that the disk holds no earlier stream of this id.
    pub fn acknowledge_erasures(&mut self) {
        let current = self.last().generation();
        if !self.dormant {
            self.versions.retain(|version| [None, current].contains(&version.generation()));
        }
    }

    /// Its sender is told that the audio before `saved` need not be sent again.
    pub fn acknowledge_audio(&mut self, saved: f64, received: f64) {
        let current = self.last().generation().unwrap();
        let before = if self.saved.0 == current { self.saved.1 } else { 0.0 };
        assert!(received >= before, "it stands at {received} s, but {before} s were saved");
        if saved > before {
            self.versions.retain(|version| version.generation() == Some(current));
            self.saved = (current, saved);
        }
    }

    /// Someone has destroyed the file.
    pub fn may_be_lost(&mut self) {
        self.versions.insert(0, Version::NONE);
    }

    /// A daemon starts. Unless the last one saved as it stopped, it may have lost count of time.
    pub fn restart(&mut self, time_was_saved: bool) {
        for version in self.versions.iter_mut().filter(|_| !time_was_saved) {
            version.due = *version.due.start()..=f64::INFINITY;
        }
        self.dormant = true;
    }

    /// Checks what the daemon holds `now`. If it has read the disk, that was after `before`.
    pub fn check(&mut self, seen: Option<View>, has_read: bool, before: f64, now: f64) {
        if self.dormant && !has_read {
            // The daemon cannot count time against what it has not read.
            self.restart(false);
            return assert_eq!(seen, None);
        }
        if std::mem::take(&mut self.dormant) {
            for Version { view, due } in &mut self.versions {
                *due = match view {
                    Some(View { end: None, .. }) => before + RETURN_SECONDS..=now + RETURN_SECONDS,
                    Some(_) => *due.start()..=due.end().min(now + ENDED_SECONDS).max(now),
                    None => due.clone(),
                };
            }
            let all = self.versions.clone();
            self.versions.retain(|version| version.becomes(&seen, now).is_some());
            assert!(!self.versions.is_empty(), "the start gave {seen:?}, and not one of {all:?}");
        }
        let last = self.last();
        let next = last.becomes(&seen, now);
        let next = next.unwrap_or_else(|| panic!("at {now:.2} s, {last:?} has become {seen:?}"));
        if next.view != last.view {
            self.push(next, now);
        }
    }

    fn push(&mut self, version: Version, now: f64) {
        self.versions.push(version);
        self.changed_at = now;
    }

    fn last(&self) -> &Version {
        self.versions.last().unwrap()
    }
}
