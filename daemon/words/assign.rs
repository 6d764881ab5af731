//! Gives each word one speaker.
//!
//! A word goes to whoever speaks for most of it, or in a pause to whoever speaks nearest. Where
//! that is close (in overlap, across a change, in mid-pause) the words around it decide: the
//! cheapest path through all the words is taken, on which a change of speaker costs more inside a
//! sentence than after one. Costs are in seconds of speech.
//!
//! Each channel's words are a conversation of their own, and go only to the speakers who belong there.
//! A correction can put a speaker on several channels. Any of their turns may then be another channel's,
//! so it counts for less, and somebody who is only here keeps their words in double talk.

use std::collections::BTreeMap;

use super::{OVERSHOOT, PAUSE, Word, confidence, talk::Talk};
use crate::{
    diarize::{Millis, SpeakerId, Turn},
    protocol::Turns,
};

/// What a change of speaker costs inside a sentence: about the error of a transcriber's times.
const CHANGE_IN_SENTENCE: f64 = 0.3;
/// What it costs after a sentence or a pause: just enough to settle a tie.
const CHANGE_AT_BREAK: f64 = 0.002;
/// Settles what is still tied, as a lone word in overlap is, for the speaker with the longer turn.
const PER_SECOND_OF_TURN: f64 = 1e-8;
/// No more than this many speak at once.
const CANDIDATES: usize = 3;
/// A speaker is not on a side whose words meet their turns less than this, beside another side's.
const ON_A_SIDE: f64 = 0.5;
/// A long segment has a speaker once this much of it is labelled.
pub(super) const ENOUGH: Millis = Millis(30_000);

/// Who said a word.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    pub speaker: SpeakerId,
    pub confidence: f64,
}

/// Those who may have said a side's words.
pub(super) type Talks<'a> = Vec<(SpeakerId, &'a Talk)>;
/// For each channel, the indices of its words.
type Sides = BTreeMap<Option<u8>, Vec<usize>>;

#[derive(Clone, Copy)]
struct Candidate {
    speaker: SpeakerId,
    speaks: bool,
    /// Of the cheapest path that ends with them saying this word.
    cost: f64,
    /// That path's candidate for the word before.
    previous: usize,
}

/// For each of `words`, which are by start. `None` where there are no labels to go by. `turns` are
/// those of the `stream` that are to count.
pub(super) fn labels(words: &[&Word], turns: &[Turn], stream: &Turns) -> Vec<Option<Label>> {
    let mut talks = BTreeMap::<SpeakerId, Talk>::new();
    for turn in turns {
        talks.entry(turn.speaker).or_default().push(turn.start, turn.end);
    }
    let mut sides = Sides::new();
    for (index, word) in words.iter().enumerate() {
        let side = sides.entry(word.channel).or_default();
        side.extend(is_labelled(word, stream).then_some(index));
    }
    let everybody = Vec::from_iter(talks.iter().map(|(&speaker, talk)| (speaker, talk)));
    let by_side = match stream.heard_on.is_empty() {
        true => guess_sides(words, &sides, &everybody),
        false => Vec::from_iter(sides.keys().map(|&side| heard_on(side, &everybody, stream))),
    };
    let mut labels = vec![None; words.len()];
    for ((channel, side), talks) in sides.iter().zip(by_side).filter(|(_, talks)| !talks.is_empty())
    {
        let share = |speaker| channel.map_or(1.0, |_| 1.0 / channels_of(speaker, stream) as f64);
        let speakers = cheapest_path(side.iter().map(|&index| words[index]), &talks, share);
        for (&index, speaker) in side.iter().zip(speakers) {
            let confidence = confidence::of(words[index], speaker, &talks);
            labels[index] = Some(Label { speaker, confidence });
        }
    }
    labels
}

/// Whether the labels cover most of the word, or as much of it as they ever will.
fn is_labelled(word: &Word, stream: &Turns) -> bool {
    let reached = match stream.ended {
        true => word.start <= stream.labelled + OVERSHOOT,
        false => word.middle().min(word.start + ENOUGH) <= stream.labelled,
    };
    reached && word.end >= stream.kept_from
}

fn heard_on<'a>(side: Option<u8>, everybody: &Talks<'a>, stream: &Turns) -> Talks<'a> {
    let is_there = |speaker| side.is_none_or(|side| stream.heard_on.contains(&(speaker, side)));
    everybody.iter().copied().filter(|&(speaker, _)| is_there(speaker)).collect()
}

fn channels_of(speaker: SpeakerId, stream: &Turns) -> usize {
    stream.heard_on.range((speaker, 0)..=(speaker, u8::MAX)).count().max(1)
}

/// Who may have spoken on each side of a stream that was mixed: everybody, if the labels put nobody there.
fn guess_sides<'a>(words: &[&Word], sides: &Sides, everybody: &Talks<'a>) -> Vec<Talks<'a>> {
    let mut by_side = vec![Vec::new(); sides.len()];
    for &(speaker, talk) in everybody.iter().filter(|_| sides.len() > 1) {
        let met = |&index: &usize| talk.during(words[index].start, words[index].end);
        let seconds = Vec::from_iter(sides.values().map(|side| side.iter().map(met).sum::<f64>()));
        let most = seconds.iter().copied().fold(0.0, f64::max);
        for (talks, _) in by_side.iter_mut().zip(seconds).filter(|(_, it)| *it >= ON_A_SIDE * most)
        {
            talks.push((speaker, talk));
        }
    }
    for nobody in by_side.iter_mut().filter(|talks| talks.is_empty()) {
        nobody.clone_from(everybody);
    }
    by_side
}

/// The speaker of each of one side's words. `share` says for how much a speaker's speech counts there.
fn cheapest_path<'a>(
    words: impl Iterator<Item = &'a Word>,
    talks: &Talks,
    share: impl Fn(SpeakerId) -> f64,
) -> Vec<SpeakerId> {
    let mut steps: Vec<(&Word, Vec<Candidate>)> = Vec::new();
    let mut scratch = Vec::new();
    for word in words {
        let mut candidates = candidates(word, talks, &share, &mut scratch);
        if let Some((before, earlier)) = steps.last() {
            let change = cost_of_change(before, word);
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
    let mut speakers = Vec::from_iter(steps.iter().rev().map(|(_, candidates)| {
        let Candidate { speaker, previous, .. } = candidates[chosen];
        chosen = previous;
        speaker
    }));
    speakers.reverse();
    speakers
}

/// Those who speak during the word or, if nobody does, nearest to it. Not empty.
fn candidates(
    word: &Word,
    talks: &Talks,
    share: impl Fn(SpeakerId) -> f64,
    all: &mut Vec<Candidate>,
) -> Vec<Candidate> {
    // An instant is given the shortest length, so that it can lie inside a turn.
    let end = word.end.max(word.start + Millis(1));
    all.clear();
    all.extend(talks.iter().map(|&(speaker, talk)| {
        let fit = talk.fit(word.start, end);
        let speaks = fit.seconds > 0.0;
        let seconds = if speaks { fit.seconds * share(speaker) } else { fit.seconds };
        let cost = -seconds - PER_SECOND_OF_TURN * fit.turn.seconds();
        Candidate { speaker, speaks, cost, previous: 0 }
    }));
    if all.len() > CANDIDATES {
        all.select_nth_unstable_by(CANDIDATES, |a, b| a.cost.total_cmp(&b.cost));
        all.truncate(CANDIDATES);
    }
    let somebody_speaks = all.iter().any(|candidate| candidate.speaks);
    all.iter().filter(|candidate| candidate.speaks || !somebody_speaks).copied().collect()
}

fn cost_of_change(before: &Word, word: &Word) -> f64 {
    if word.start - before.end >= PAUSE || before.ends_sentence() {
        CHANGE_AT_BREAK
    } else {
        CHANGE_IN_SENTENCE
    }
}

fn cheapest(candidates: &[Candidate], cost: impl Fn(&Candidate) -> f64) -> usize {
    let by_cost = |&a: &usize, &b: &usize| cost(&candidates[a]).total_cmp(&cost(&candidates[b]));
    (0..candidates.len()).min_by(by_cost).unwrap_or_default()
}
