//! How each word is joined to the one before. Transcribers give words, parts of words or characters.

use super::Word;

/// Parts of one word are no further apart than this, in seconds.
const WITHIN_A_WORD: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joint {
    Space,
    /// No space, but a word of its own.
    Close,
    /// The rest of a word, or its punctuation.
    Suffix,
}

/// A word's index in the transcript, and its joint to the one spoken before it.
pub(super) type Joined = (usize, Joint);

/// For the words in that order.
pub(super) fn of(words: &[Word], order: Vec<usize>) -> Vec<Joined> {
    let brings_spaces = bring_spaces(words);
    let (mut before, mut ended) = (' ', f64::MIN);
    let joined = order.into_iter().map(|index| {
        let word = &words[index];
        let first = word.text.chars().next().unwrap_or(' ');
        let joint = if before.is_whitespace() || first.is_whitespace() {
            Joint::Space
        } else if !brings_spaces {
            if is_unspaced(before) && is_unspaced(first) { Joint::Close } else { Joint::Space }
        } else if word.text.trim_end().contains(' ')
            || is_unspaced(first)
            || word.text.contains(char::is_alphanumeric)
                && (is_unspaced(before) || word.start - ended > WITHIN_A_WORD)
        {
            Joint::Close
        } else {
            Joint::Suffix
        };
        (before, ended) = (word.text.chars().next_back().unwrap_or(before), word.end);
        (index, joint)
    });
    joined.collect()
}

/// Whisper's words and tokens begin with their spaces. WhisperX gives Chinese and Japanese one
/// character at a time, Latin letters and digits too.
fn bring_spaces(words: &[Word]) -> bool {
    let spaced = words.iter().skip(1).filter(|word| word.text.starts_with(' ')).count();
    8 * spaced > words.len()
        || words.iter().all(|word| word.text.chars().nth(1).is_none())
            && words.iter().any(|word| word.text.starts_with(is_unspaced))
}

/// Whether its script puts no spaces between words: Thai, Lao, Burmese, Khmer, Japanese or Chinese.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff9f}')
}
