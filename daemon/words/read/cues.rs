//! SRT, WebVTT, and the `[start --> end] text` that Whisper's commands print. A cue is a segment.

use super::{Found, LOST_BREAKS, Outcome, Spacing, bad, timing::Span};

const EXPECTED: &str = "expected a cue's times, as in 00:00:02,700 --> 00:00:05,700";

pub fn read<'a>(found: &mut Found<'a>, body: &'a str) -> Outcome<'a> {
    let is_vtt = body.trim_start().starts_with("WEBVTT");
    let mut lines = body.lines().flat_map(|line| line.split('\r')).map(str::trim).peekable();
    let (is_number, mut in_srt) = (|row: &str| row.bytes().all(|it| it.is_ascii_digit()), false);
    while let Some(line) = lines.next() {
        if !line.contains("-->") {
            // Between cues SRT has only numbers. The others have headers, notes and logs too.
            let is_timed = line.split_whitespace().next().and_then(clock).is_some();
            let is_named = lines.peek().is_some_and(|next| next.contains("-->"));
            if !is_named && (is_timed || in_srt && !is_number(line)) {
                return Err(bad(line, EXPECTED));
            }
            continue;
        }
        let printed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (clocks, first) = printed.unwrap_or((line, ""));
        if clocks.matches("-->").nth(1).is_some() {
            return Err(bad(line, LOST_BREAKS));
        }
        let times = times(clocks).ok_or_else(|| bad(line, EXPECTED))?;
        in_srt = !is_vtt && printed.is_none();

        let mut text = String::from(first);
        while lines.next_if(|row| in_srt && row.is_empty()).is_some() {}
        let is_text = |row: &&str| printed.is_none() && !row.is_empty() && !row.contains("-->");
        while let Some(row) = lines.next_if(is_text) {
            if !(is_number(row) && lines.peek().is_some_and(|next| next.contains("-->"))) {
                text.extend([" ", row]);
            }
        }
        let text = without_markup(&text);
        let text = if is_vtt { unescaped(&text) } else { text };
        found.push_at(line, text.trim().into(), times)?.spacing = Some(Spacing::Spaced);
    }
    Ok(())
}

/// WebVTT's settings may follow them.
fn times(line: &str) -> Option<Span> {
    let (start, end) = line.split_once("-->")?;
    Some((clock(start.trim())?, clock(end.split_whitespace().next()?)?))
}

/// `01:02:03,004`, or `02:03.004`.
fn clock(text: &str) -> Option<f64> {
    let (whole, fraction) = text.split_once([',', '.']).unwrap_or((text, "0"));
    let mut seconds = 0.0;
    for part in whole.splitn(3, ':') {
        seconds = 60.0 * seconds + f64::from(part.parse::<u32>().ok()?);
    }
    let fraction = f64::from(fraction.parse::<u32>().ok()?) / 10_f64.powi(fraction.len() as i32);
    whole.contains(':').then_some(seconds + fraction)
}

/// Without `<tags>` and `{\overrides}`.
fn without_markup(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['<', '{']) {
        let (opener, inside) = rest[at..].split_at(1);
        let (is_markup, closer) = match opener {
            "<" => (inside.starts_with(|c: char| c == '/' || c.is_ascii_alphanumeric()), '>'),
            _ => (inside.starts_with('\\'), '}'),
        };
        let end = inside.find(['<', '{', closer]).filter(|&end| inside[end..].starts_with(closer));
        plain += &rest[..at];
        rest = match end.filter(|_| is_markup) {
            Some(end) => &inside[end + 1..],
            None => {
                plain += opener;
                inside
            }
        };
    }
    plain + rest
}

fn unescaped(text: &str) -> String {
    let escapes = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&nbsp;", " "),
        ("&lrm;", ""),
        ("&rlm;", ""),
        ("&amp;", "&"),
    ];
    escapes.iter().fold(text.into(), |text: String, (escape, c)| text.replace(escape, c))
}
