//! How likely it is that a word has the right speaker.
//!
//! Two things must hold: that the word belongs to the turn that it was put in, and that this turn's
//! label is right. Both are judged from the turns within a few seconds, so a live word, which has
//! nothing after it yet, is less sure by itself. `benches/words.py` measures the result.

use super::{Word, assign::Talks};
use crate::diarize::{Millis, SpeakerId};

/// A line marks the words below this as unsure.
pub(super) const SURE: f64 = 0.8;

/// About the error of a transcriber's times: whoever speaks this near to a word may have said it.
const MARGIN: Millis = Millis(250);
/// How often the nearest speaker said a word in a pause, and for how many seconds of speech that counts.
const IN_A_PAUSE: (f64, f64) = (0.75, 0.02);
/// The speech this near to a word is about what its label was decided on.
const NEAR: Millis = Millis(2_000);
/// With this many seconds of a speaker near, a label is wrong one time in four. Without any, every other time.
const LITTLE_SPEECH: f64 = 0.6;

/// From 0 to 1, in hundredths.
pub(super) fn of(word: &Word, speaker: SpeakerId, talks: &Talks) -> f64 {
    // Seconds of speech by this speaker, and by all.
    let speech_within = |margin: Millis| {
        talks.iter().fold((0.0, 0.0), |(own, all), &(id, talk)| {
            let seconds = talk.during(word.start - margin, word.end + margin);
            (if id == speaker { seconds } else { own }, all + seconds)
        })
    };
    let ((own, all), (chance, weight)) = (speech_within(MARGIN), IN_A_PAUSE);
    let belongs = (own + chance * weight) / (all + weight);

    // A voice is told less well from little of it, and among other voices.
    let (own, all) = speech_within(NEAR);
    let is_heard = 1.0 - 0.5 / (1.0 + (own / LITTLE_SPEECH).powi(2));
    let is_clear = 1.0 - 0.5 * ((all - own) / all.max(weight)).powi(2);
    (100.0 * belongs * is_heard * is_clear).floor() / 100.0
}
