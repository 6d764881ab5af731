//! AssemblyAI, in milliseconds: a transcript, or a live session's messages, which send each turn again
//! as it grows.

use super::{Found, Object, Outcome, found::Standing, json::MILLISECONDS};

pub fn knows(object: &Object) -> bool {
    // Another service's finished job may have `words` too, but not in whole numbers under these keys.
    let is_their_word = |word: Object| {
        let is_whole = |key| word.number::<u64>(key).is_some();
        word.has("text") && word.has("confidence") && is_whole("start") && is_whole("end")
    };
    let is_job = object.is("status", &["completed"]) || object.has("audio_url");
    object.is("type", &["Begin", "Turn", "Termination"])
        || object.is(
            "message_type",
            &["SessionBegins", "PartialTranscript", "FinalTranscript", "SessionTerminated"],
        )
        || is_job && object.first_of("words").is_some_and(is_their_word)
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let Some(words) = object.get("words") else { return Ok(()) };
    let standing = match object.number("turn_order") {
        Some(turn) => Standing::Turn(turn),
        None if object.is("message_type", &["PartialTranscript"]) => Standing::Interim,
        None => Standing::Final,
    };
    found.result(None, standing, |found| {
        let from = found.len();
        words.each_object(|word| {
            let times = word.needs_times(["start", "end"], MILLISECONDS)?;
            let token = found.push(word.node, word.needs(&["text"])?.text()?, times)?;
            token.channel =
                word.number::<u8>("channel").and_then(|from_one| from_one.checked_sub(1));
            Ok(())
        })?;
        found.spell(from, object.any(&["text", "transcript"]));
        Ok(())
    })
}
