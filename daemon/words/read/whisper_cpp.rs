//! whisper.cpp's command line: segments with `offsets` in milliseconds, and with `-ojf` their tokens.
//! Both begin with their own spaces. Its server answers as OpenAI does.

use super::{
    Found, Object, Outcome, Spacing,
    json::MILLISECONDS,
    timing::{Span, UNTIMED},
};

pub fn knows(object: &Object) -> bool {
    object.list("transcription").is_some()
        || object.has("offsets") && object.has("text") && !object.has("start")
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    match object.list("transcription") {
        Some(segments) => {
            let from = found.len();
            segments.each(|segment| found.value(segment))?;
            // With `-ml 1` the segments are parts of words. Some builds trim whole words.
            let tokens = found.since(from);
            if tokens.iter().any(|token| token.text.starts_with(' ')) {
                for token in tokens.iter_mut().filter(|token| !token.text.starts_with(' ')) {
                    token.spacing.get_or_insert(Spacing::Glued);
                }
            }
            Ok(())
        }
        None => segment(found, object),
    }
}

fn segment<'a>(found: &mut Found<'a>, segment: &Object<'a>) -> Outcome<'a> {
    let (from, times) = (found.len(), offsets(segment)?);
    if let Some(tokens) = segment.list("tokens").filter(|_| segment.first_of("tokens").is_some()) {
        tokens.each_object(|token| {
            let text = token.needs(&["text"])?.text()?;
            let is_special = text.starts_with("[_") || text.starts_with("<|");
            let times = if token.has("offsets") { offsets(&token)? } else { UNTIMED };
            if is_special { Ok(()) } else { found.push(token.node, text, times).map(drop) }
        })?;
    }
    if found.len() == from {
        return found.push(segment.node, segment.needs(&["text"])?.text()?, times).map(drop);
    }
    found.spell(from, segment.get("text"));
    found.fit(from, times);
    Ok(())
}

fn offsets<'a>(object: &Object<'a>) -> Outcome<'a, Span> {
    object.needs(&["offsets"])?.object()?.needs_times(["from", "to"], MILLISECONDS)
}
