//! Gives each word one speaker.
//!
//! A word goes to whoever speaks for most of it, or in a pause to whoever speaks nearest. Where
//! that is close (in overlap, across a change, in mid-pause) the words around it decide: the
//! cheapest path through all the words is taken, on which a change of speaker costs more inside a
//! sentence than after one. Costs are in seconds of speech.

use std::collections::BTreeMap;

use super::{
    PAUSE, Word,
    joints::{Joined, Joint},
};
use crate::{
    diarize::{Millis, SpeakerId},
    stream::Turns,
};

/// What a change of speaker costs inside a sentence: about the error of a transcriber's times.
const CHANGE_IN_SENTENCE: f64 = 0.3;
/// What it costs after a sentence or a pause: just enough to settle a tie.
const CHANGE_AT_BREAK: f64 = 0.002;
/// Settles what is still tied, as a lone word in overlap is, for the speaker with the longer turn.
const PER_SECOND_OF_TURN: f64 = 1e-8;
/// No more than this many speak at once.
const CANDIDATES: usize = 3;
/// Seconds by which a transcriber's words may lie outside the audio.
const OVERSHOOT: f64 = 0.5;

/// A speaker is not on a side whose words meet their turns less than this, beside another side's.
const ON_A_SIDE: f64 = 0.5;

/// One speaker's turns, in order.
#[derive(Default)]
struct Talk(Vec<Span>);

struct Span {
    start: Millis,
    end: Millis,
    /// The length of all earlier turns.
    before: Millis,
}

#[derive(Clone, Copy)]
struct Candidate {
    speaker: SpeakerId,
    /// Seconds that they speak during the word, or else minus the seconds to their nearest turn.
    fit: f64,
    /// Of the cheapest path that ends with them saying this word.
    cost: f64,
    /// That path's candidate for the word before.
    previous: usize,
}

/// A word with its suffixes, which get one speaker.
struct Whole<'a> {
    parts: &'a [Joined],
    start: f64,
    end: f64,
    ends_sentence: bool,
}

impl<'a> Whole<'a> {
    fn of(parts: &'a [Joined], words: &[Word]) -> Self {
        let mut words = parts.iter().map(|&(index, _)| &words[index]);
        let first = words.clone().next().expect("a chunk is not empty");
        // Punctuation's times say nothing of who speaks.
        let spoken = words.clone().filter(|word| word.text.contains(char::is_alphanumeric));
        let end = spoken.fold(first.end, |end, word| end.max(word.end));
        let ends_sentence = words.any(|word| super::lines::ends_sentence(&word.text));
        Self { parts, start: first.start, end, ends_sentence }
    }
}

/// By index into `words`. `None` where there are no labels to go by.
pub(super) fn speakers(
    words: &[Word],
    sides: &[Vec<Joined>],
    turns: &Turns,
) -> Vec<Option<SpeakerId>> {
    let mut talks = BTreeMap::<SpeakerId, Talk>::new();
    for turn in &turns.turns {
        talks.entry(turn.speaker).or_default().push(turn.start, turn.end);
    }
    let mut speakers = vec![None; words.len()];
    for (side, talks) in sides.iter().zip(talks_by_side(words, sides, &talks)) {
        assign(words, side, &talks, turns, &mut speakers);
    }
    speakers
}

type Talks<'a> = Vec<(SpeakerId, &'a Talk)>;

/// Who may have spoken on each side: everybody, if the labels put nobody there.
fn talks_by_side<'a>(
    words: &[Word],
    sides: &[Vec<Joined>],
    talks: &'a BTreeMap<SpeakerId, Talk>,
) -> Vec<Talks<'a>> {
    let mut by_side = vec![Vec::new(); sides.len()];
    for (&speaker, talk) in talks.iter().filter(|_| sides.len() > 1) {
        let met = |&(index, _): &Joined| {
            let (start, end) = words[index].span();
            talk.fit(start, end).0.max(0.0)
        };
        let seconds = Vec::from_iter(sides.iter().map(|side| side.iter().map(met).sum::<f64>()));
        let most = seconds.iter().copied().fold(0.0, f64::max);
        for (talks, _) in by_side.iter_mut().zip(seconds).filter(|(_, it)| *it >= ON_A_SIDE * most)
        {
            talks.push((speaker, talk));
        }
    }
    for nobody in by_side.iter_mut().filter(|talks| talks.is_empty()) {
        nobody.extend(talks.iter().map(|(&speaker, talk)| (speaker, talk)));
    }
    by_side
}

/// Takes the cheapest path through one side's words.
fn assign(
    words: &[Word],
    order: &[Joined],
    talks: &Talks,
    turns: &Turns,
    speakers: &mut [Option<SpeakerId>],
) {
    let mut steps: Vec<(Whole, Vec<Candidate>)> = Vec::new();
    let mut scratch = Vec::new();
    let wholes = order.chunk_by(|_, next| next.1 == Joint::Suffix).map(|p| Whole::of(p, words));
    for word in wholes.filter(|word| !talks.is_empty() && is_labelled(word, turns)) {
        let mut candidates = candidates(&word, talks, &mut scratch);
        if let Some((before, earlier)) = steps.last() {
            let change = cost_of_change(before, &word);
            let floor = earlier[cheapest(earlier, |from| from.cost)].cost;
            for to in &mut candidates {
                let speaker = to.speaker;
                let via = |from: &Candidate| {
                    from.cost - floor + if from.speaker == speaker { 0.0 } else { change }
                };
                to.previous = cheapest(earlier, via);
                to.cost += via(&earlier[to.previous]);
            }
        }
        steps.push((word, candidates));
    }

    let mut chosen = steps.last().map_or(0, |(_, last)| cheapest(last, |end| end.cost));
    for (word, candidates) in steps.iter().rev() {
        for &(index, _) in word.parts {
            speakers[index] = Some(candidates[chosen].speaker);
        }
        chosen = candidates[chosen].previous;
    }
}

/// Whether the labels cover most of the word, or as much of it as they ever will.
fn is_labelled(word: &Whole, turns: &Turns) -> bool {
    let labelled = turns.labelled.seconds();
    let reached = if turns.ended {
        word.start <= labelled + OVERSHOOT
    } else {
        word.start.midpoint(word.end) <= labelled
    };
    let slack = if turns.kept_from == Millis(0) { OVERSHOOT } else { 0.0 };
    reached && word.end >= turns.kept_from.seconds() - slack
}

/// Those who speak during the word or, if nobody does, nearest to it. Not empty.
fn candidates(word: &Whole, talks: &Talks, all: &mut Vec<Candidate>) -> Vec<Candidate> {
    // An instant is given the shortest length, so that it can lie inside a turn.
    let start = Millis::from_seconds(word.start);
    let end = Millis::from_seconds(word.end).max(start + Millis(1));
    all.clear();
    all.extend(talks.iter().map(|&(speaker, talk)| {
        let (fit, turn) = talk.fit(start, end);
        let cost = -fit - PER_SECOND_OF_TURN * turn.seconds();
        Candidate { speaker, fit, cost, previous: 0 }
    }));
    if all.len() > CANDIDATES {
        all.select_nth_unstable_by(CANDIDATES, |a, b| a.cost.total_cmp(&b.cost));
        all.truncate(CANDIDATES);
    }
    let somebody_speaks = all.iter().any(|candidate| candidate.fit > 0.0);
    all.iter().filter(|candidate| candidate.fit > 0.0 || !somebody_speaks).copied().collect()
}

fn cost_of_change(before: &Whole, word: &Whole) -> f64 {
    if word.start - before.end >= PAUSE || before.ends_sentence {
        CHANGE_AT_BREAK
    } else {
        CHANGE_IN_SENTENCE
    }
}

fn cheapest(candidates: &[Candidate], cost: impl Fn(&Candidate) -> f64) -> usize {
    let by_cost = |&a: &usize, &b: &usize| cost(&candidates[a]).total_cmp(&cost(&candidates[b]));
    (0..candidates.len()).min_by(by_cost).unwrap_or_default()
}

impl Talk {
    fn push(&mut self, start: Millis, end: Millis) {
        let before = self.0.last().map(|last| last.before + (last.end - last.start));
        self.0.push(Span { start, end, before: before.unwrap_or_default() });
    }

    /// A candidate's `fit`, and the length of the turn that it comes from.
    fn fit(&self, start: Millis, end: Millis) -> (f64, Millis) {
        let first = self.0.partition_point(|turn| turn.end <= start);
        let after = self.0.partition_point(|turn| turn.start < end);
        let length = |turn: &Span| turn.end - turn.start;
        if first < after {
            let (first, last) = (&self.0[first], &self.0[after - 1]);
            let until_start = first.before + (start - first.start);
            let until_end = last.before + (end.min(last.end) - last.start);
            return ((until_end - until_start).seconds(), length(first));
        }
        let earlier = self.0[..first].last().map(|turn| (start - turn.end, length(turn)));
        let later = self.0.get(first).map(|turn| (turn.start - end, length(turn)));
        let (distance, turn) = earlier.into_iter().chain(later).min().unwrap_or_default();
        (-distance.seconds(), turn)
    }
}
