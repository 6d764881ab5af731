//! A transcriber that hears a call's channels apart says on which side each word was spoken.
//!
//! Each side's words are a conversation of their own, and go only to the speakers who belong there.

use std::collections::BTreeMap;

use super::{
    JITTER, Word,
    joints::{self, Joined},
};

/// The words of each channel, in the order in which they were spoken. Most transcripts have one.
pub(super) fn of(words: &[Word]) -> Vec<Vec<Joined>> {
    let mut sides = BTreeMap::<_, Vec<usize>>::new();
    for (index, word) in words.iter().enumerate() {
        sides.entry(word.channel).or_default().push(index);
    }
    let in_order = |side| joints::of(words, by_time(steady_starts(words, side)));
    sides.into_values().map(in_order).collect()
}

/// All sides' words by time, with each side's order kept.
pub(super) fn together(words: &[Word], sides: Vec<Vec<Joined>>) -> Vec<Joined> {
    let timed = |side: Vec<Joined>| {
        side.into_iter().scan(f64::MIN, |latest, word| {
            *latest = latest.max(words[word.0].start);
            Some((*latest, word))
        })
    };
    by_time(sides.into_iter().flat_map(timed).collect())
}

/// Mere jitter does not reorder a sentence.
fn steady_starts(words: &[Word], side: Vec<usize>) -> Vec<(f64, usize)> {
    let steady = |last: &mut f64, index: usize| {
        if !(*last - JITTER..*last).contains(&words[index].start) {
            *last = words[index].start;
        }
        Some((*last, index))
    };
    side.into_iter().scan(f64::MIN, steady).collect()
}

fn by_time<T>(mut timed: Vec<(f64, T)>) -> Vec<T> {
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.into_iter().map(|(_, item)| item).collect()
}
