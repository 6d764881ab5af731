//! What users put right: two speakers who are one person, and a stretch that is another's.
//!
//! A correction is made on the ledger's turns, to the millisecond, whether the stream is live,
//! waiting or ended. The tracker learns of it before its next step, if it takes one.

use std::{collections::BTreeSet, ops::Range};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Stream, ledger::Ledger};
use crate::{
    diarize::{Change, Constraint, Millis, Spans, SpeakerId, Timeline, Tracker, Turn},
    protocol::{Code, Problem},
};

/// Of separate corrected stretches, and of corrections that wait for audio. Every save writes them.
const MOST_CORRECTIONS: usize = 10_000;

/// One correction, as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Correction {
    Merge { from: SpeakerId, into: SpeakerId },
    Move { start: Millis, end: Millis, from: Option<SpeakerId>, to: SpeakerId },
}

/// Teaches a tracker what the ledger has applied already, and returns the hindsight that follows.
pub(super) fn teach(tracker: &mut Tracker, corrections: Vec<Correction>) -> Vec<Change> {
    let mut changes = Vec::new();
    for correction in corrections {
        let constraint = match correction {
            Correction::Move { start, end, from, to } => {
                Constraint::Said { during: start..end, from, by: to }
            }
            Correction::Merge { from, into } => {
                // Clients have had the merge, so what followed from an earlier correction must too.
                for change in &mut changes {
                    let Change::Revision { turns, .. } = change else { continue };
                    let theirs = turns.iter_mut().filter(|turn| turn.speaker == from);
                    theirs.for_each(|turn| turn.speaker = into);
                }
                Constraint::Same { from, into }
            }
        };
        changes.extend(tracker.constrain(constraint));
    }
    changes
}

/// What a stream's corrections leave behind.
#[derive(Default)]
pub(super) struct Corrections {
    /// The stretches that hindsight no longer revises.
    pub fixed: Spans,
    /// Those that the tracker has not seen, in order.
    pub unlearnt: Vec<Correction>,
}

impl Corrections {
    /// What is left of a revision outside the fixed stretches.
    pub fn cut(&self, start: Millis, end: Millis, turns: &[Turn]) -> Vec<Change> {
        let mut free = Spans::default();
        free.insert(start, end);
        self.fixed.within(start, end).for_each(|(start, end)| free.erase(start, end));
        let part = |(start, end): (Millis, Millis)| {
            let turns = turns.iter().map(|turn| Turn {
                start: turn.start.max(start),
                end: turn.end.min(end),
                ..*turn
            });
            Change::Revision { start, end, turns: joined(turns) }
        };
        free.within(start, end).map(part).collect()
    }

    /// Whether a user has merged this speaker away, and the tracker does not know yet.
    pub fn merges_away(&self, speaker: SpeakerId) -> bool {
        self.unlearnt
            .iter()
            .any(|it| matches!(*it, Correction::Merge { from, .. } if from == speaker))
    }
}

/// A stretch that has been given to a speaker.
#[derive(Debug, Serialize, ToSchema)]
pub struct Moved {
    /// For `new`, the id that they got.
    pub speaker: SpeakerId,
    /// No earlier than the turns are kept.
    pub start: Millis,
    /// No later than the labels reach.
    pub end: Millis,
    /// The last event that the turns now reflect.
    pub seq: u64,
}

impl Stream {
    /// Makes two speakers one, whatever their names. Returns `seq`.
    pub fn merge(&self, from: SpeakerId, into: SpeakerId) -> Result<u64, Problem> {
        let _naming = self.naming.lock();
        let mut ledger = self.ledger.lock();
        [from, into].into_iter().try_for_each(|speaker| self.check_has(&ledger, speaker))?;
        if from == into {
            return Err(Problem::bad_request(format!("{from} cannot be merged into {from}")));
        }
        ledger.check_room(0)?;
        if ledger.timeline.speaking().any(|(speaker, _)| speaker == from) {
            let time = ledger.labelled;
            ledger.apply(Change::SpeakerEnd { speaker: from, time });
        }
        ledger.apply(Change::Merge { from, into });
        ledger.corrections.unlearnt.push(Correction::Merge { from, into });
        Ok(ledger.seq)
    }

    /// Gives the speech of a stretch to a speaker, or with `None` to a new one. With `from`, only
    /// that speaker's part of it.
    pub fn reassign(
        &self,
        during: Range<Millis>,
        from: Option<SpeakerId>,
        to: Option<SpeakerId>,
    ) -> Result<Moved, Problem> {
        self.give(during, from, to, false)
    }

    /// The same, but those who had the speech keep it, so that it becomes overlap.
    pub fn share(
        &self,
        during: Range<Millis>,
        from: Option<SpeakerId>,
        to: Option<SpeakerId>,
    ) -> Result<Moved, Problem> {
        self.give(during, from, to, true)
    }

    fn give(
        &self,
        during: Range<Millis>,
        from: Option<SpeakerId>,
        to: Option<SpeakerId>,
        shared: bool,
    ) -> Result<Moved, Problem> {
        let _naming = self.naming.lock();
        let mut ledger = self.ledger.lock();
        from.into_iter().chain(to).try_for_each(|speaker| self.check_has(&ledger, speaker))?;
        let (start, end) = ledger.labelled_part(during)?;
        let turns = ledger.timeline.turns(start, end, ledger.labelled);
        let losers = ledger.losers(&turns, from, to)?;
        let speaker = match (to, losers.first()) {
            (Some(speaker), None) => return Ok(Moved { speaker, start, end, seq: ledger.seq }),
            (None, None) => {
                let who = from.map_or("nobody speaks".into(), |id| format!("{id} does not speak"));
                let message = format!("{who} in that stretch, so a new speaker would have no turn");
                return Err(Problem::bad_request(message));
            }
            (to, Some(&loser)) => {
                ledger.check_room(usize::from(
                    ledger.corrections.fixed.within(start, end).count() == 0,
                ))?;
                to.unwrap_or_else(|| ledger.add_speaker_beside(loser))
            }
        };
        let moved = |turn: &Turn| match losers.contains(&turn.speaker) {
            true => Turn { speaker, ..*turn },
            false => *turn,
        };
        let kept = turns.iter().copied().filter(|_| shared);
        let turns = joined(turns.iter().map(moved).chain(kept));
        ledger.apply(Change::Revision { start, end, turns });
        losers.iter().filter(|_| !shared).for_each(|&loser| ledger.share_channels(loser, speaker));

        let (kept_from, is_open) = (ledger.timeline.kept_from(), ledger.end.is_none());
        // The tracker has to be told whose speech it was, to leave the other channels alone.
        let whose = match from.is_some() || ledger.options.multichannel {
            // Two voices at once teach it nothing about either.
            _ if shared => Vec::new(),
            true => Vec::from_iter(losers.into_iter().map(Some)),
            false => vec![None],
        };
        if is_open {
            let Corrections { fixed, unlearnt } = &mut ledger.corrections;
            fixed.erase(Millis(0), kept_from);
            fixed.insert(start, end);
            unlearnt.extend(whose.iter().map(|&from| Correction::Move {
                start,
                end,
                from,
                to: speaker,
            }));
        }
        Ok(Moved { speaker, start, end, seq: ledger.seq })
    }
}

impl Ledger {
    /// The part of a stretch that there are turns for.
    fn labelled_part(&self, during: Range<Millis>) -> Result<(Millis, Millis), Problem> {
        let (first, last) = (self.timeline.kept_from(), self.labelled);
        let (start, end) = (during.start.max(first), during.end.min(last));
        (start < end).then_some((start, end)).ok_or_else(|| {
            let (first, last) = (first.seconds(), last.seconds());
            Problem::bad_request(format!(
                "the stretch is outside the labels, from {first} to {last} s"
            ))
        })
    }

    /// Whose turns are meant: those of `from`, or else all on the channel of `to`, or else all.
    fn losers(
        &self,
        turns: &[Turn],
        from: Option<SpeakerId>,
        to: Option<SpeakerId>,
    ) -> Result<BTreeSet<SpeakerId>, Problem> {
        let mut there = BTreeSet::from_iter(turns.iter().map(|turn| turn.speaker));
        there.retain(|&speaker| from.is_none_or(|from| speaker == from));
        let Some(&first) = there.first() else { return Ok(there) };
        let channel = self.channels.get(&to.unwrap_or(first));
        let (near, far): (BTreeSet<_>, BTreeSet<_>) =
            there.iter().partition(|speaker| self.channels.get(speaker) == channel);
        match (to, far.first()) {
            _ if near.is_empty() => Ok(far),
            (None, Some(other)) => Err(Problem::bad_request(format!(
                "{first} and {other} speak in that stretch, on different channels: say with `from` \
                 whose speech is a new speaker's"
            ))),
            _ => Ok(near),
        }
    }

    fn check_room(&self, more_stretches: usize) -> Result<(), Problem> {
        let Corrections { fixed, unlearnt } = &self.corrections;
        let full =
            fixed.len() + more_stretches > MOST_CORRECTIONS || unlearnt.len() >= MOST_CORRECTIONS;
        if full && self.end.is_none() {
            let message =
                format!("a stream takes {MOST_CORRECTIONS} corrections until it has ended");
            return Err(Problem::new(Code::TooLarge, message));
        }
        Ok(())
    }

    /// Gives out the next id, on another speaker's channel.
    fn add_speaker_beside(&mut self, other: SpeakerId) -> SpeakerId {
        self.roster.ids_given += 1;
        let speaker = SpeakerId(self.roster.ids_given);
        self.channels.extend(self.channels.get(&other).map(|&channel| (speaker, channel)));
        speaker
    }
}

/// By start, without empty ones, and with those of a speaker that touch as one.
fn joined(turns: impl Iterator<Item = Turn>) -> Vec<Turn> {
    Timeline::restore(turns, Millis(0), usize::MAX).closed_turns()
}

#[cfg(test)]
mod tests;
