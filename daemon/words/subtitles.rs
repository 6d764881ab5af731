//! Lines as plain text, WebVTT and SRT. Names and words have no line breaks by now.

use crate::{
    diarize::Millis,
    protocol::{Line, Problem},
};

/// Parsers drop a cue that has no length, and nobody could read a shorter one.
const SHORTEST_CUE: Millis = Millis(300);
/// Shows as nothing, and keeps a player from reading what it splits as markup.
const WORD_JOINER: char = '\u{2060}';

pub(super) fn text(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}: {}\n", line.who(), line.text)).collect()
}

/// The speaker is in the voice span, for programs, and in the text, as players do not show the span.
pub(super) fn vtt(cues: &[Line]) -> String {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut file = String::from("WEBVTT\n\n");
    for (index, cue) in cues.iter().enumerate() {
        let who = escape(&cue.who());
        // ffmpeg leaks these characters from a span into the text.
        let spanned = cue.speaker.is_some() && !who.contains(['&', '{', '}', '\\']);
        // Parsers trim this space, which keeps the bracket from completing a `-->`.
        let space = if who.ends_with("--") { " " } else { "" };
        let voice = if spanned { format!("<v {who}{space}>") } else { String::new() };
        file += &format!("{}\n{voice}{who}: {}\n\n", times(cues, index, '.'), escape(&cue.text));
    }
    file
}

/// SRT has no escapes. A name that is markup by itself is refused. The rest is made harmless a whole
/// cue at a time, as a word can close what the name has opened.
pub(super) fn srt(cues: &[Line]) -> Result<String, Problem> {
    let mut file = String::new();
    for (index, cue) in cues.iter().enumerate() {
        let who = cue.who();
        if defuse(&who) != who {
            return Err(Problem::bad_request(format!(
                "SRT cannot hold the name {who:?}, as players would read markup or a time in it: \
                 use WebVTT, or rename the speaker"
            )));
        }
        let times = times(cues, index, ',');
        let text = defuse(&format!("{who}: {}", cue.text));
        file += &format!("{}\n{times}\n{text}\n\n", index + 1);
    }
    Ok(file)
}

/// Breaks up what SRT players act on: `<tags>`, `{\overrides}`, `{y:styles}`, `\N` and `-->`.
fn defuse(text: &str) -> String {
    let mut safe = String::new();
    let (last_angle, last_brace) = (text.rfind('>'), text.rfind('}'));
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        safe.push(c);
        if match c {
            '<' => last_angle > Some(at),
            '{' => last_brace > Some(at),
            '\\' => rest.starts_with(['N', 'n', 'h']),
            '-' => rest.starts_with("->"),
            _ => false,
        } {
            safe.push(WORD_JOINER);
        }
    }
    safe
}

fn times(cues: &[Line], index: usize, point: char) -> String {
    let Line { start, end, .. } = cues[index];
    let next = cues.get(index + 1).map_or(Millis::MAX, |next| next.start);
    let end = end.max(next.min(start + SHORTEST_CUE)).max(start + Millis(1));
    let clock = |Millis(time)| {
        let (hours, minutes, seconds) = (time / 3_600_000, time / 60_000 % 60, time / 1_000 % 60);
        format!("{hours:02}:{minutes:02}:{seconds:02}{point}{:03}", time % 1_000)
    };
    format!("{} --> {}", clock(start), clock(end))
}
