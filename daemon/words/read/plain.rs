//! `{word or text, start, end}` in seconds, in lists under a few well-known keys: Whisper in most of
//! its forms, OpenAI, ElevenLabs, and the inner parts of several other formats.

use super::{
    Found, Node, Object, Outcome,
    found::Standing,
    json::SECONDS,
    timing::{Span, UNTIMED},
};

pub const EXPECTED: &str =
    r#"expected a list of {"word" or "text","start","end"}, or a transcriber's JSON"#;
const NEEDS_TIMES: &str = "this text has no `start` and `end`: ask the transcriber for word times \
                           (Whisper: verbose_json or word_timestamps; Vosk: SetWords)";

const TIMES: [&str; 2] = ["start", "end"];
const TEXT: [&str; 2] = ["text", "transcript"];

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    if object.has("word") {
        return word(found, object, false);
    }
    let is_interim = object.is("is_final", &["false"]);
    let standing = if is_interim { Standing::Interim } else { Standing::Final };
    found.result(object.number("channel"), standing, |found| content(found, object))
}

/// An object that is more than a word.
pub fn content<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let text = object.any(&TEXT);
    if let Some(list) = object.get("words").filter(|list| !list.is_empty_list()) {
        let start = object.get("start").map(|start| start.time(SECONDS)).transpose()?;
        let segment = object.times(TIMES, SECONDS)?.or(start.map(|start| (start, start)));
        return words(found, list, text, segment);
    }
    if let Some(list) = object.get("segments").filter(|it| !it.is_empty_list() || text.is_none()) {
        return found.value(list);
    }
    if object.has("text") && object.any(&TIMES).is_some() {
        word(found, object, false)
    } else if let Some(inner) = object.any(&["results", "result", "transcription"]) {
        found.value(inner)
    } else if let Some(ranked) = object.list("alternatives") {
        ranked.first().map_or(Ok(()), |best| found.value(best))
    } else if let Some(text) = text {
        untimed(found, object, text)
    } else if object.has("words") {
        Ok(())
    } else {
        Err(object.node.bad(EXPECTED))
    }
}

/// A list of words that make up `text`. In a `segment` they need no times of their own.
pub fn words<'a>(
    found: &mut Found<'a>,
    list: Node<'a>,
    text: Option<Node<'a>>,
    segment: Option<Span>,
) -> Outcome<'a> {
    let from = found.len();
    let is_plain = |object: &Object| {
        let has_other_times =
            !object.has("start") && object.any(&["timestamp", "offsets"]).is_some();
        object.any(&["word", "text"]).is_some() && !object.has("words") && !has_other_times
    };
    let mut item = |item: Node<'a>| match item.object() {
        Ok(object) if is_plain(&object) => word(found, &object, segment.is_some()),
        _ => found.value(item),
    };
    if list.is_list() { list.each(item) } else { item(list) }?;
    found.spell(from, text);
    segment.into_iter().for_each(|segment| found.fit(from, segment));
    Ok(())
}

/// Text that came without any times. Silence needs none.
pub fn untimed<'a>(found: &mut Found<'a>, object: &Object<'a>, text: Node<'a>) -> Outcome<'a> {
    let text = text.text()?;
    match found.untimed {
        _ if text.trim().is_empty() => Ok(()),
        Some(times) => found.push(object.node, text, times).map(drop),
        None => Err(object.node.bad(NEEDS_TIMES)),
    }
}

fn word<'a>(found: &mut Found<'a>, object: &Object<'a>, in_segment: bool) -> Outcome<'a> {
    let text = object.needs(&["punctuated_word", "word", "text"])?.text()?;
    let times = match object.any(&TIMES) {
        None if in_segment => UNTIMED,
        _ => object.needs_times(TIMES, SECONDS)?,
    };
    let token = found.push(object.node, text, times)?;
    token.channel = object.number("channel").or(token.channel);
    Ok(())
}
