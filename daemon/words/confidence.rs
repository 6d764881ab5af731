//! How likely it is that a word has the right speaker.

use super::{Word, assign::Talks};
use crate::diarize::{Millis, SpeakerId};

/// A line marks the words below this as unsure.
pub(super) const SURE: f64 = 0.8;
const MARGIN: Millis = Millis(250);

/// From 0 to 1, in hundredths.
pub(super) fn of(word: &Word, speaker: SpeakerId, talks: &Talks) -> f64 {
    let (start, end) = (word.start - MARGIN, word.end + MARGIN);
    let (mut own, mut all) = (0.0, 0.01);
    for &(id, talk) in talks {
        let seconds = talk.during(start, end);
        all += seconds;
        if id == speaker {
            own = seconds;
        }
    }
    (100.0 * own / all).floor() / 100.0
}
