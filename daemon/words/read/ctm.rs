//! NIST's CTM, as Kaldi writes it: `recording channel start duration word`, and perhaps a confidence.

use super::{
    Found, LOST_BREAKS, Outcome, bad,
    json::{SECONDS, seconds},
    timing::Span,
};

/// NIST's fullest form adds a confidence, a type and a speaker.
const MOST_FIELDS: usize = 8;

struct Row<'a> {
    recording: &'a str,
    channel: &'a str,
    times: Span,
    word: &'a str,
}

pub fn knows(text: &str) -> bool {
    rows(text).next().and_then(row).is_some()
}

pub fn read<'a>(found: &mut Found<'a>, text: &'a str) -> Outcome<'a> {
    let mut only = None;
    for line in rows(text) {
        let Row { recording, channel, times, word } = row(line)
            .ok_or_else(|| bad(line, "expected `recording channel start duration word`"))?;
        if line.split_whitespace().nth(MOST_FIELDS).is_some() {
            return Err(bad(line, LOST_BREAKS));
        }
        if *only.get_or_insert(recording) != recording {
            return Err(bad(line, "this is another recording's word: send one recording's"));
        }
        found.push_at(line, word.into(), times)?.channel = match channel.as_bytes() {
            [letter @ b'A'..=b'Z'] => Some(letter - b'A'),
            _ => channel.parse().ok(),
        };
    }
    // Numbers count from 1, unless there is a 0. A lone channel is the recording.
    let tokens = found.since(0);
    let lowest = tokens.iter().filter_map(|token| token.channel).min().unwrap_or(0).min(1);
    let are_several = tokens.iter().any(|token| token.channel != tokens[0].channel);
    for token in tokens {
        token.channel = token.channel.filter(|_| are_several).map(|channel| channel - lowest);
    }
    Ok(())
}

fn rows(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(";;"))
}

fn row(line: &str) -> Option<Row<'_>> {
    let mut fields = line.split_whitespace();
    let (recording, channel) = (fields.next()?, fields.next()?);
    let (start, duration) = (seconds(fields.next()?, SECONDS)?, seconds(fields.next()?, SECONDS)?);
    Some(Row { recording, channel, times: (start, start + duration), word: fields.next()? })
}
