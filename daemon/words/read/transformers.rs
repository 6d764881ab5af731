//! Whisper in Hugging Face's Transformers: `chunks`, each with a `timestamp` of two seconds.

use serde_json::value::RawValue;

use super::{
    Found, Object, Outcome,
    json::{self, SECONDS},
    plain,
    timing::guess_end,
};

const TEXT: [&str; 2] = ["text", "word"];
const STARTS_AGAIN: &str = "the times start again here, as Transformers' do after each 30 s, so the \
                            order is unknown: ask for return_timestamps=\"word\", or add the lost time";

pub fn knows(object: &Object) -> bool {
    object.list("chunks").is_some() && !object.has("words")
        || object.list("timestamp").is_some() && object.any(&TEXT).is_some() && !object.has("start")
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let Some(chunks) = object.list("chunks") else { return chunk(found, object) };
    if let Some(text) = object.get("text").filter(|_| chunks.is_empty_list()) {
        return plain::untimed(found, object, text);
    }
    let (from, mut latest) = (found.len(), 0.0);
    chunks.each(|chunk| {
        let before = found.len();
        found.value(chunk)?;
        let Some(start) = found.since(before).first().map(|token| token.start) else {
            return Ok(());
        };
        // Windows that overlap step back a little. A clock that starts again steps back most of the way.
        if start + 1.0 < std::mem::replace(&mut latest, start) / 2.0 {
            found.truncate(before);
            return Err(chunk.bad(STARTS_AGAIN));
        }
        Ok(())
    })?;
    found.spell(from, object.get("text"));
    Ok(())
}

fn chunk<'a>(found: &mut Found<'a>, chunk: &Object<'a>) -> Outcome<'a> {
    let (text, timestamp) = (chunk.needs(&TEXT)?.text()?, chunk.needs(&["timestamp"])?);
    let seconds = |time: &RawValue| json::seconds(time.get(), SECONDS);
    // The end is null when the audio stops inside the chunk.
    let times = timestamp.parsed::<(_, Option<_>)>().and_then(|(start, end)| {
        let start = seconds(start)?;
        Some((start, end.map_or(Some(guess_end(start, &text)), seconds)?))
    });
    let times = times.ok_or_else(|| timestamp.bad("expected a start and an end, in seconds"))?;
    found.push(chunk.node, text, times).map(drop)
}
