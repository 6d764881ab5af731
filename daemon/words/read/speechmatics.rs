//! Speechmatics: `results` of words and punctuation, in a transcript or in a live session's messages.

use super::{Found, Object, Outcome, Spacing, found::Standing, json::SECONDS};

const NOTICES: [&str; 6] =
    ["RecognitionStarted", "AudioAdded", "EndOfUtterance", "EndOfTranscript", "Info", "Warning"];

pub fn knows(object: &Object) -> bool {
    object.is("message", &NOTICES)
        || object.is("message", &["AddTranscript", "AddPartialTranscript"])
        || object.first_of("results").is_some_and(|item| item.has("start_time") && item.has("type"))
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let Some(items) = object.get("results") else { return Ok(()) };
    let is_interim = object.is("message", &["AddPartialTranscript"]);
    let standing = if is_interim { Standing::Interim } else { Standing::Final };
    let mut holds_next = false;
    found.result(None, standing, |found| {
        items.each_object(|item| {
            let Some(best) = item.first_of("alternatives") else { return Ok(()) };
            let times = item.needs_times(["start_time", "end_time"], SECONDS)?;
            let token = found.push(item.node, best.needs(&["content"])?.text()?, times)?;
            let is_glued = holds_next || item.is("attaches_to", &["previous", "both"]);
            token.spacing = is_glued.then_some(Spacing::Glued);
            holds_next = item.is("attaches_to", &["next", "both"]);
            let label = item.get("channel").and_then(|it| it.bare().strip_prefix("channel_"));
            token.channel = label.and_then(|from_one| from_one.parse::<u8>().ok()?.checked_sub(1));
            Ok(())
        })
    })
}
