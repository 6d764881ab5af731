//! Finds the timed tokens in a transcriber's output.
//!
//! Each format has a reader, which knows its keys, its unit of time and which results are interim.
//! `plain` reads the lists that most transcribers have in common. What they have `found` takes its
//! `spelling` from the transcriber's own text, and its `timing` from its segments where it must.

mod assemblyai;
mod aws;
mod azure;
mod ctm;
mod cues;
mod deepgram;
mod found;
mod google;
mod json;
mod nemo;
mod plain;
mod sherpa;
mod speechmatics;
mod spelling;
#[cfg(test)]
mod tests;
mod timing;
mod transformers;
mod vosk;
mod whisper_cpp;
mod whisper_live;

use std::{borrow::Cow, ops::Range};

use self::{
    found::Found,
    json::{Node, Object},
};
use super::word::one_line;
use crate::protocol::{Code, Problem};

/// A word, a part of one, or a segment that came without words.
#[derive(Debug)]
pub(super) struct Token {
    /// Where its object stands in the JSON, if it has one.
    pub source: Option<Range<usize>>,
    pub text: String,
    /// Seconds on the transcriber's clock. They are NaN while a segment has yet to supply them.
    pub start: f64,
    pub end: f64,
    /// From 0, if the transcriber told channels apart.
    pub channel: Option<u8>,
    /// If the format or the transcriber's own text says.
    pub spacing: Option<Spacing>,
    /// How many came before it.
    number: usize,
}

/// What stands between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spacing {
    Spaced,
    Glued,
}

/// What cannot be read, and why.
struct Fault<'a> {
    /// A part of the body.
    at: &'a str,
    code: Code,
    cause: String,
}

const LOST_BREAKS: &str = "several lines are run together, as by `curl -d`: use --data-binary";

type Outcome<'a, T = ()> = Result<T, Fault<'a>>;

fn bad<'a>(at: &'a str, cause: impl Into<String>) -> Fault<'a> {
    Fault { at, code: Code::BadRequest, cause: cause.into() }
}

/// Whether an object is a format's, and how to read it if so.
type Reader = (fn(&Object) -> bool, for<'a> fn(&mut Found<'a>, &Object<'a>) -> Outcome<'a>);

/// The first that knows an object reads it, and `plain` if none does.
const READERS: [Reader; 12] = [
    (nemo::knows, nemo::read),
    (whisper_cpp::knows, whisper_cpp::read),
    (whisper_live::knows, whisper_live::read),
    (transformers::knows, transformers::read),
    (sherpa::knows, sherpa::read),
    (vosk::knows, vosk::read),
    (assemblyai::knows, assemblyai::read),
    (deepgram::knows, deepgram::read),
    (speechmatics::knows, speechmatics::read),
    (aws::knows, aws::read),
    (azure::knows, azure::read),
    (google::knows, google::read),
];

/// The body as text, and its tokens in the order in which they stand there. Text without any times
/// is refused, unless `untimed` says from when to when it was said.
pub(super) fn tokens(
    body: &[u8],
    max_words: usize,
    untimed: Option<(f64, f64)>,
) -> Result<(String, Vec<Token>), Problem> {
    let not_text = |cause| Problem::bad_request(format!("the transcript {cause}"));
    // whisper.cpp cuts tokens in the middle of a character. Its segments' text is whole, and mends them.
    let (text, damage) = match crate::text::decode(body) {
        Ok(text) => (text, None),
        Err(cause) => (String::from_utf8_lossy(body), Some(cause)),
    };
    let is_json = json::begins(&text);
    let text = if is_json { json::without_nan(text) } else { text };

    let mut found = Found::new(&text, max_words, untimed);
    let read = match is_json {
        true => json::values(&text).try_for_each(|value| Ok(found.value(value?)?)),
        false if text.contains("-->") => cues::read(&mut found, &text).map_err(Refusal::from),
        false if ctm::knows(&text) => ctm::read(&mut found, &text).map_err(Refusal::from),
        false if text.trim().is_empty() => Err(Refusal::Whole("are missing".into())),
        false => Err(Refusal::Whole("are not JSON, SRT, WebVTT or CTM".into())),
    };
    if let Err(refusal) = read {
        let problem = refusal.explained(&text, found.len());
        return Err(damage.filter(|_| !is_json).map_or(problem, not_text));
    }
    let mut tokens = found.finish()?;
    if let Some(cause) = damage.filter(|_| tokens.iter().any(Token::is_broken)) {
        return Err(not_text(cause));
    }
    timing::check(&mut tokens).map_err(Problem::bad_request)?;
    Ok((Cow::into_owned(text), tokens))
}

enum Refusal<'a> {
    /// A sentence without its subject.
    Whole(String),
    Part(Fault<'a>),
}

impl<'a> From<Fault<'a>> for Refusal<'a> {
    fn from(fault: Fault<'a>) -> Self {
        Self::Part(fault)
    }
}

impl From<serde_json::Error> for Refusal<'_> {
    fn from(error: serde_json::Error) -> Self {
        Self::Whole(format!("are not JSON: {error}"))
    }
}

impl Refusal<'_> {
    fn explained(self, body: &str, words_before: usize) -> Problem {
        match self {
            Self::Whole(cause) => Problem::bad_request(format!("the words {cause}")),
            Self::Part(Fault { at, code, cause }) => {
                let (word, line) =
                    (words_before + 1, 1 + body[..place(body, at)].matches('\n').count());
                let excerpt = one_line(&at[..at.floor_char_boundary(80)]);
                Problem::new(code, format!("word {word}, in line {line} at `{excerpt}`: {cause}"))
            }
        }
    }
}

/// Where a part of the body begins.
fn place(body: &str, part: &str) -> usize {
    part.as_ptr().addr() - body.as_ptr().addr()
}

impl Token {
    /// Whether it holds part of a character.
    fn is_broken(&self) -> bool {
        self.text.contains(char::REPLACEMENT_CHARACTER)
    }

    fn has_letters(&self) -> bool {
        self.text.contains(char::is_alphanumeric)
    }
}
