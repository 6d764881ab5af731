//! Times that are missing, on another clock than their segment's, or in the wrong unit.

use super::Token;
use crate::words::JITTER;

/// A start and an end, in seconds.
pub type Span = (f64, f64);

/// For a token that is to get its times from its segment.
pub const UNTIMED: Span = (f64::NAN, f64::NAN);

/// Brisk speech, for guessing an end that is missing.
const CHARS_A_SECOND: f64 = 20.0;
/// Seconds by which words may begin and end outside their segment, and still be on its clock.
const SAME_CLOCK: f64 = 0.3;

pub fn guess_end(start: f64, text: &str) -> f64 {
    start + text.chars().count() as f64 / CHARS_A_SECOND
}

/// Brings a segment's tokens in line with it.
pub fn fit(tokens: &mut [Token], (start, end): Span) {
    let timed = || tokens.iter().filter(|token| token.has_letters() && !token.start.is_nan());
    if end > start && !timed().any(|token| token.end > token.start) {
        return spread(tokens, (start, end));
    }
    // whisper.cpp times its words on a clock without the silences that its detector has cut out.
    if let Some((first, last)) = timed().next().zip(timed().next_back()) {
        let (from, to) = (first.start, last.end);
        let is_early = from < start - SAME_CLOCK && to < end - SAME_CLOCK;
        if is_early && from < to && start < end {
            let moved =
                |time: f64| start + (end - start) * ((time - from) / (to - from)).clamp(0.0, 1.0);
            tokens.iter_mut().for_each(|it| (it.start, it.end) = (moved(it.start), moved(it.end)));
        }
    }
    // WhisperX leaves numerals untimed. They follow the word before.
    let mut time = start;
    for token in tokens {
        if token.start.is_nan() {
            (token.start, token.end) = (time, time);
        }
        time = token.start.max(token.end).max(start);
    }
}

/// Gives each token its share of a stretch, by its characters.
fn spread(tokens: &mut [Token], (start, end): Span) {
    let chars = |token: &Token| token.text.trim().chars().count() as f64;
    let a_char = (end - start) / tokens.iter().map(chars).sum::<f64>().max(1.0);
    let mut time = start;
    for token in tokens {
        (token.start, token.end) = (time, time + a_char * chars(token));
        time = token.end;
    }
}

/// Refuses times that cannot be meant as they would be read, and mends the odd stray.
pub fn check(tokens: &mut [Token]) -> Result<(), &'static str> {
    // whisper.cpp has the odd word that ends before it starts.
    if 2 * tokens.iter().filter(|token| token.end < token.start - JITTER).count() > tokens.len() {
        return Err("most words end before their start: `end` is a time, not a length");
    }
    tokens.iter_mut().for_each(|token| token.end = token.end.max(token.start));
    if tokens.len() > 1 && tokens.iter().all(|token| token.start == token.end) {
        return Err("no word has a length: each needs `start` and `end`, in seconds");
    }
    // Most follow each other, and would each take far longer than anyone needs to say them.
    let slow = |[token, next]: &&[Token; 2]| {
        let too_long = 10.0 * token.text.trim().chars().count().max(4) as f64;
        token.end - token.start >= too_long && next.start >= token.end
    };
    if 2 * tokens.array_windows().filter(slow).count() >= tokens.len().max(1) {
        return Err("the words' times look like milliseconds: give them in seconds");
    }
    Ok(())
}
