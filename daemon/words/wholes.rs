//! Makes whole words, in the order in which they were spoken. Transcribers give words, parts of words
//! or characters, and those that hear a call's channels apart give each side's by itself.

use std::collections::BTreeMap;

use super::{
    JITTER, Kind, OVERSHOOT, Word,
    read::{Spacing, Token},
    word::one_line,
};
use crate::diarize::Millis;

/// Parts of one word are no further apart than this, in seconds.
const WITHIN_A_WORD: f64 = 0.5;

#[derive(Debug)]
pub(super) struct Wholes {
    /// By start, but for jitter. None is blank.
    pub words: Vec<Word>,
    /// For each token, the word that it is part of. A blank one goes with its neighbour, if it has one.
    pub of_token: Vec<Option<usize>>,
    /// How many of the first words are from before the stream began.
    early: usize,
}

/// A word that may get more parts.
struct Draft {
    /// Its start, unless jitter has put that before the last word's.
    rank: f64,
    start: f64,
    end: f64,
    channel: Option<u8>,
    text: String,
    kind: Kind,
    /// Where its tokens are in the spoken order.
    first: usize,
    count: usize,
}

impl Wholes {
    /// `offset` brings the tokens' times to the stream's clock.
    pub fn of(tokens: &[Token], offset: f64) -> Self {
        let (order, brings_spaces) = (spoken_order(tokens), bring_spaces(tokens));
        let (mut drafts, mut place) = (Vec::<Draft>::new(), 0);
        for side in order.chunk_by(|a, b| tokens[a.1].channel == tokens[b.1].channel) {
            let (side_begins, earlier) = (place, drafts.len());
            let (mut before, mut ended) = (' ', f64::MIN);
            for &(rank, index) in side {
                let token @ Token { text, start, end, channel, .. } = &tokens[index];
                let kind = kind(token, before, ended, brings_spaces);
                match drafts[earlier..].last_mut() {
                    Some(word) if kind.is_none() => {
                        word.text += text;
                        word.count += 1;
                        // Punctuation's times say nothing of who speaks.
                        if text.contains(char::is_alphanumeric) {
                            word.end = word.end.max(*end);
                        }
                    }
                    None if is_blank(text) => {}
                    last => {
                        let first = if last.is_some() { place } else { side_begins };
                        drafts.push(Draft {
                            rank,
                            start: *start,
                            end: *end,
                            channel: *channel,
                            text: text.clone(),
                            kind: kind.unwrap_or(Kind::Spaced),
                            first,
                            count: place + 1 - first,
                        });
                    }
                }
                (before, ended) = (text.chars().next_back().unwrap_or(before), *end);
                place += 1;
            }
        }

        let is_early = |word: &Draft| word.end + offset < -OVERSHOOT.seconds();
        drafts.sort_by(|a, b| is_early(b).cmp(&is_early(a)).then(a.rank.total_cmp(&b.rank)));
        let mut of_token = vec![None; tokens.len()];
        for (word, draft) in drafts.iter().enumerate() {
            order[draft.first..][..draft.count].iter().for_each(|it| of_token[it.1] = Some(word));
        }
        let early = drafts.partition_point(is_early);
        let word = |Draft { start, end, channel, text, kind, .. }| {
            let [start, end] = [start, end].map(|time| Millis::from_seconds(time + offset));
            Word { start, end, channel, text: one_line(&text).into(), kind }
        };
        Self { words: drafts.into_iter().map(word).collect(), of_token, early }
    }

    /// The last of `words`: those that are not from before the stream began.
    pub fn in_stream(&self) -> &[Word] {
        &self.words[self.early..]
    }
}

/// Each token's rank in time and its index, by channel and then by time. Mere jitter does not reorder a
/// sentence, and nothing reorders the parts of a word.
fn spoken_order(tokens: &[Token]) -> Vec<(f64, usize)> {
    let mut latest = BTreeMap::new();
    let mut order = Vec::from_iter(tokens.iter().enumerate().map(|(index, token)| {
        let last = latest.entry(token.channel).or_insert(f64::MIN);
        let is_bound = token.spacing == Some(Spacing::Glued) || token.start >= *last - JITTER;
        if is_blank(&token.text) {
            return (*last, index);
        }
        *last = if is_bound { token.start.max(*last) } else { token.start };
        (*last, index)
    }));
    order.sort_by(|a, b| tokens[a.1].channel.cmp(&tokens[b.1].channel).then(a.0.total_cmp(&b.0)));
    order
}

/// The kind of the word that a token begins. `None` for the rest of a word, or its punctuation.
/// `before` is the character before it, whose token `ended` then.
fn kind(token: &Token, before: char, ended: f64, brings_spaces: bool) -> Option<Kind> {
    let text = &*token.text;
    let first = text.chars().next().filter(|_| !is_blank(text))?;
    let is_glued = match token.spacing {
        _ if before.is_whitespace() || first.is_whitespace() => false,
        Some(spacing) => spacing == Spacing::Glued,
        None => {
            brings_spaces
                || is_unspaced(before) && is_unspaced(first)
                || text.chars().all(|c| ".,?!;:".contains(c))
        }
    };
    let stands_alone = text.trim_end().contains(' ')
        || text.contains(char::is_alphanumeric)
            && (is_unspaced(first) || is_unspaced(before) || token.start - ended > WITHIN_A_WORD);
    if is_glued { stands_alone.then_some(Kind::Close) } else { Some(Kind::Spaced) }
}

/// The guess for tokens whose spacing nothing says. Whisper's begin with their spaces. WhisperX's do
/// not, but it gives Chinese and Japanese one character at a time, Latin letters and digits too.
fn bring_spaces(tokens: &[Token]) -> bool {
    let has_space = |token: &&Token| token.text.starts_with(' ') && !is_blank(&token.text);
    let lacks_space = |token: &&Token| token.spacing == Some(Spacing::Spaced) && !has_space(token);
    let spaced = tokens.iter().skip(1).filter(has_space).count();
    8 * spaced > tokens.len() && spaced > tokens.iter().filter(lacks_space).count()
        || tokens.iter().all(|token| token.text.chars().nth(1).is_none())
            && tokens.iter().any(|token| token.text.starts_with(is_unspaced))
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c.is_control())
}

/// Whether its script puts no spaces between words: Thai, Lao, Burmese, Khmer, Japanese or Chinese.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff9f}')
}
