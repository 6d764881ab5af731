//! WhisperLive: every message has the last few segments again, and the last may not be `completed`.

use super::{Found, Object, Outcome, found::Standing, json::SECONDS, plain};

pub fn knows(object: &Object) -> bool {
    let is_notice = || object.any(&["message", "language", "status"]).is_some();
    object.has("uid") && (object.has("segments") || is_notice() && !object.has("words"))
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let Some(segments) = object.get("segments") else { return Ok(()) };
    if let Some(first) = object.first_of("segments") {
        found.rewind(first.needs(&["start"])?.time(SECONDS)?);
    }
    segments.each_object(|segment| {
        let is_interim = segment.is("completed", &["false"]);
        let standing = if is_interim { Standing::Interim } else { Standing::Final };
        found.result(None, standing, |found| plain::content(found, &segment))
    })
}
