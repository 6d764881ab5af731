//! Finds the timed words in a transcriber's JSON.
//!
//! Every transcriber nests lists of `{word or text, start, end}` under a few well-known keys, so
//! one walk reads them all. It builds no tree: memory grows with the words alone.

use std::collections::BTreeMap;

use serde::{
    Deserialize, Deserializer as _,
    de::{SeqAccess, Visitor},
};
use serde_json::{Deserializer, value::RawValue};

use super::{JITTER, Word};
use crate::protocol::{Code, Problem};

/// A list of Deepgram's replies nests deepest, to 8. Each level reads its text once more.
const MAX_DEPTH: usize = 10;
/// Seconds. Times since 1970 fit, and a millisecond is still exact.
const MAX_TIME: f64 = 1e12;

/// Bytes of text for each word that is allowed, and at the least: ten times what speech needs.
/// Escapes make a text up to five times as long.
const TEXT_A_WORD: usize = 64;
const LEAST_TEXT: usize = 1 << 20;

/// Brisk speech, for guessing an end that is missing.
const CHARS_A_SECOND: f64 = 20.0;

const EXPECTED: &str = r#"expected a list of {"word" or "text","start","end"}, or the JSON of Whisper, Deepgram or Vosk"#;

/// A field that is there and not null.
type Field<'a> = Option<&'a RawValue>;

/// The keys that matter, of any object at any level.
#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow)]
    word: Field<'a>,
    text: Field<'a>,
    start: Field<'a>,
    end: Field<'a>,
    words: Field<'a>,
    segments: Field<'a>,
    // Whisper in Transformers, and whisper.cpp.
    chunks: Field<'a>,
    timestamp: Field<'a>,
    transcription: Field<'a>,
    offsets: Field<'a>,
    // Deepgram.
    punctuated_word: Field<'a>,
    results: Field<'a>,
    channels: Field<'a>,
    channel: Field<'a>,
    channel_index: Field<'a>,
    alternatives: Field<'a>,
    transcript: Field<'a>,
    is_final: Field<'a>,
    r#type: Field<'a>,
    // Vosk.
    result: Field<'a>,
    partial: Field<'a>,
    partial_result: Field<'a>,
}

impl Object<'_> {
    /// A number under `channel`, or a live result's `channel_index`: its channel, and how many there are.
    fn channel(&self) -> Option<u8> {
        let of_several = parsed::<(u8, u32)>(self.channel_index).filter(|&(_, count)| count > 1);
        let number = || self.channel?.get().trim_matches('"').parse().ok();
        of_several.map(|(channel, _)| channel).or_else(number)
    }
}

/// The words of one JSON value, or of several in a row, as a log of a live transcriber has them.
pub(super) fn words_in(json: &str, max_words: usize) -> Result<Vec<Word>, Problem> {
    let mut walk = Walk { json, max_words, ..Walk::default() };
    let mut values = Deserializer::from_str(json).into_iter::<&RawValue>().peekable();
    if values.peek().is_none() {
        return Err(Problem::bad_request(format!("the words are missing: {EXPECTED}")));
    }
    for value in values {
        let malformed = |error| Problem::bad_request(format!("the words are not JSON: {error}"));
        walk.value(value.map_err(malformed)?, None, 0)?;
    }
    let mut words = walk.words;
    words.extend(walk.interim.into_values().flatten());
    words.sort_by_key(|word| word.source.start);
    // whisper.cpp has the odd word that ends before it starts.
    if 2 * words.iter().filter(|word| word.end < word.start - JITTER).count() > words.len() {
        let message = "most words end before their start: `end` is a time, not a length";
        return Err(Problem::bad_request(message));
    }
    words.iter_mut().for_each(|word| word.end = word.end.max(word.start));
    if words.len() > 1 && words.iter().all(|word| word.start == word.end) {
        let message = "no word has a length: each needs `start` and `end`, in seconds";
        return Err(Problem::bad_request(message));
    }
    if look_like_milliseconds(&words) {
        let message = "the words' times look like milliseconds: give them in seconds";
        return Err(Problem::bad_request(message));
    }
    Ok(words)
}

/// Whether most follow each other, and would each take far longer than anyone needs to say it.
fn look_like_milliseconds(words: &[Word]) -> bool {
    let slow = |[word, next]: &&[Word; 2]| {
        let too_long = 10.0 * word.text.trim().chars().count().max(4) as f64;
        word.end - word.start >= too_long && next.start >= word.end
    };
    2 * words.array_windows().filter(slow).count() >= words.len().max(1)
}

#[derive(Default)]
struct Walk<'a> {
    json: &'a str,
    max_words: usize,
    words: Vec<Word>,
    /// The words of each channel's last result, if that was an interim one.
    interim: BTreeMap<Option<u8>, Vec<Word>>,
    /// How many words both hold, and how many bytes of text.
    held: (usize, usize),
    /// Of the result that is being read.
    channel: Option<u8>,
}

impl<'a> Walk<'a> {
    /// `segment` is the start of the segment whose words these are.
    fn value(
        &mut self,
        value: &'a RawValue,
        segment: Option<f64>,
        depth: usize,
    ) -> Result<(), Problem> {
        match value.get().as_bytes()[0] {
            _ if depth > MAX_DEPTH => Err(self.bad(value, "it is nested too deeply")),
            b'[' => each(value, |_, item| self.value(item, segment, depth + 1)),
            b'{' => self.object(value, segment, depth + 1),
            _ => Err(self.bad(value, EXPECTED)),
        }
    }

    fn object(
        &mut self,
        value: &'a RawValue,
        segment: Option<f64>,
        depth: usize,
    ) -> Result<(), Problem> {
        let object: Object = serde_json::from_str(value.get())
            .map_err(|_| self.bad(value, "a key is given twice, or is not valid text"))?;
        if object.word.is_some() {
            return self.word(value, &object, segment);
        }
        let kind = object.r#type.map(RawValue::get);
        if matches!(kind, Some(r#""Metadata""# | r#""SpeechStarted""# | r#""UtteranceEnd""#)) {
            return Ok(());
        }
        let outer = self.channel;
        self.channel = object.channel().or(outer);
        // An interim result stands only until its channel's next, which says the same words again.
        for word in self.interim.remove(&self.channel).into_iter().flatten() {
            self.held = (self.held.0 - 1, self.held.1 - word.text.len());
        }
        let from = self.words.len();
        self.result(value, &object, segment, depth)?;
        if object.partial.is_some() || object.is_final.map(RawValue::get) == Some("false") {
            self.interim.entry(self.channel).or_default().extend(self.words.drain(from..));
        }
        self.channel = outer;
        Ok(())
    }

    /// A recording's results, one for each channel.
    fn channels(&mut self, list: &'a RawValue, depth: usize) -> Result<(), Problem> {
        let mut count = 0;
        each(list, |index, _| {
            count = index + 1;
            Ok(())
        })?;
        each(list, |index, results| {
            let channel =
                u8::try_from(index).map_err(|_| self.bad(list, "it has over 256 channels"));
            self.channel = Some(channel?).filter(|_| count > 1);
            self.value(results, None, depth)
        })
    }

    /// An object that is more than a word.
    fn result(
        &mut self,
        value: &'a RawValue,
        object: &Object<'a>,
        segment: Option<f64>,
        depth: usize,
    ) -> Result<(), Problem> {
        if let Some(words) = object.words.filter(|words| !is_empty(words)) {
            let start = object.start.map(|start| self.time(start)).transpose()?;
            return self.value(words, start, depth);
        }
        let parts = object.segments.or(object.chunks).or(object.transcription);
        if let Some(parts) = parts.filter(|parts| !is_empty(parts) || object.text.is_none()) {
            return self.value(parts, None, depth);
        }
        let timed = object.start.or(object.end).or(object.timestamp).or(object.offsets).is_some();
        if object.text.is_some() && (timed || segment.is_some()) {
            return self.word(value, object, segment);
        }

        let inner = [object.results, object.channels, object.channel, object.result];
        if let (None, Some(list)) = (object.results, object.channels)
            && list.get().starts_with('[')
        {
            self.channels(list, depth)?;
        } else if let Some(inner) = inner.into_iter().flatten().next().or(object.partial_result) {
            self.value(inner, None, depth)?;
        } else if let Some(ranked) = object.alternatives.filter(|list| list.get().starts_with('['))
        {
            each(
                ranked,
                |rank, best| if rank == 0 { self.value(best, None, depth) } else { Ok(()) },
            )?;
        } else if let Some(text) = object.text.or(object.transcript) {
            if !self.text(text)?.trim().is_empty() {
                let remedy = "this text has no `start` and `end`: ask the transcriber for word times \
                              (Whisper: verbose_json or word_timestamps; Vosk: SetWords)";
                return Err(self.bad(value, remedy));
            }
        } else if object.words.or(object.partial).is_none() {
            return Err(self.bad(value, EXPECTED));
        }
        Ok(())
    }

    fn word(
        &mut self,
        value: &'a RawValue,
        object: &Object<'a>,
        segment: Option<f64>,
    ) -> Result<(), Problem> {
        if self.held.0 == self.max_words {
            let message = format!("more than {} words (limits.words): send parts", self.max_words);
            return Err(Problem::new(Code::TooLarge, message));
        }
        let text = object.punctuated_word.or(object.word).or(object.text);
        let text: Box<str> = self.text(text.unwrap_or(value))?.into();
        self.held = (self.held.0 + 1, self.held.1 + text.len());
        let most = self.max_words.saturating_mul(TEXT_A_WORD).max(LEAST_TEXT);
        if self.held.1 > most {
            let message =
                format!("the words have over {most} bytes of text (limits.words): send parts");
            return Err(Problem::new(Code::TooLarge, message));
        }
        let (start, end) = self.times(value, object, segment)?;
        let end = end.unwrap_or_else(|| start + text.chars().count() as f64 / CHARS_A_SECOND);
        let from = self.place(value);
        let source = from..from + value.get().len();
        let channel = object.channel().or(self.channel);
        self.words.push(Word { source, text, start, end, channel });
        Ok(())
    }

    fn times(
        &self,
        value: &RawValue,
        object: &Object,
        segment: Option<f64>,
    ) -> Result<(f64, Option<f64>), Problem> {
        #[derive(Deserialize)]
        struct Offsets {
            from: i32,
            to: i32,
        }
        if let (Some(start), Some(end)) = (object.start, object.end) {
            Ok((self.time(start)?, Some(self.time(end)?)))
        } else if let Some((start, end)) = parsed::<(&RawValue, Field)>(object.timestamp) {
            // The end is null when the audio stops inside the chunk.
            Ok((self.time(start)?, end.map(|end| self.time(end)).transpose()?))
        } else if let Some(Offsets { from, to }) = parsed(object.offsets) {
            Ok((f64::from(from) / 1e3, Some(f64::from(to) / 1e3)))
        } else if let (Some(segment), None) = (segment, object.start.or(object.end)) {
            // WhisperX leaves numerals untimed. They follow the word before.
            let time = self
                .words
                .last()
                .map_or(segment, |before| before.end.max(before.start).max(segment));
            Ok((time, Some(time)))
        } else {
            Err(self.bad(value, "a word needs `start` and `end`, in seconds"))
        }
    }

    fn time(&self, value: &RawValue) -> Result<f64, Problem> {
        let time = value.get().trim_matches('"').parse::<f64>().ok();
        time.filter(|time| time.abs() <= MAX_TIME)
            .ok_or_else(|| self.bad(value, "a time is a number of seconds, such as 12.5"))
    }

    fn text(&self, value: &RawValue) -> Result<String, Problem> {
        parsed(Some(value)).ok_or_else(|| self.bad(value, "a word is a string of valid text"))
    }

    fn place(&self, value: &RawValue) -> usize {
        value.get().as_ptr().addr() - self.json.as_ptr().addr()
    }

    fn bad(&self, value: &RawValue, cause: &str) -> Problem {
        let line = 1 + self.json[..self.place(value)].matches('\n').count();
        let beginning = &value.get()[..value.get().floor_char_boundary(80)];
        let excerpt = super::lines::one_line(beginning);
        let word = self.words.len() + 1;
        Problem::bad_request(format!("word {word}, in line {line} at `{excerpt}`: {cause}"))
    }
}

fn parsed<'a, T: Deserialize<'a>>(field: Field<'a>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

fn is_empty(list: &RawValue) -> bool {
    list.get().strip_prefix('[').is_some_and(|rest| rest.trim_start() == "]")
}

/// Visits a list's items with their indices, without collecting them.
fn each<'a>(
    list: &'a RawValue,
    mut visit: impl FnMut(usize, &'a RawValue) -> Result<(), Problem>,
) -> Result<(), Problem> {
    struct Items<F>(F);

    impl<'a, F: FnMut(&'a RawValue) -> bool> Visitor<'a> for Items<F> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
            while items.next_element()?.is_some_and(&mut self.0) {}
            Ok(())
        }
    }

    let (mut index, mut outcome) = (0, Ok(()));
    let read = list.deserialize_seq(Items(|item| {
        outcome = visit(index, item);
        index += 1;
        outcome.is_ok()
    }));
    outcome.and(read.map_err(Problem::bad_request))
}
