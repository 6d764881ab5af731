//! Deepgram: a recording's `channels`, live results, and Flux, which sends each turn again as it grows.

use super::{Found, Node, Object, Outcome, found::Standing, json::SECONDS, plain};

/// Messages that hold no words.
const NOTICES: [&str; 4] = ["Connected", "Metadata", "SpeechStarted", "UtteranceEnd"];

pub fn knows(object: &Object) -> bool {
    let has_parts = object.any(&["words", "segments", "text", "results"]).is_some();
    object.is("type", &NOTICES)
        || object.is("type", &["TurnInfo"])
        || object.has("channel_index")
        || !has_parts
            && (object.list("channels").is_some()
                || object.get("channel").is_some_and(Node::is_object))
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    if object.is("type", &NOTICES) {
        return Ok(());
    } else if let Some(channels) = object.list("channels") {
        return recording(found, channels);
    }
    // A live result says which channel it is, and how many there are.
    let index = object.get("channel_index").and_then(Node::parsed::<(u8, u32)>);
    let channel = index.filter(|&(_, count)| count > 1).map(|(channel, _)| channel);
    let standing = match object.number("turn_index") {
        Some(turn) => Standing::Turn(turn),
        None if object.is("is_final", &["false"]) => Standing::Interim,
        None => Standing::Final,
    };
    // Flux may time only the turn.
    let window = object.times(["audio_window_start", "audio_window_end"], SECONDS)?;
    let is_untimed = object.first_of("words").is_some_and(|word| !word.has("start"));
    found.result(channel, standing, |found| {
        match object.get("channel").filter(|it| it.is_object()) {
            Some(result) => found.value(result),
            None if is_untimed => {
                plain::words(found, object.needs(&["words"])?, object.get("transcript"), window)
            }
            None => plain::content(found, object),
        }
    })
}

fn recording<'a>(found: &mut Found<'a>, channels: Node<'a>) -> Outcome<'a> {
    let (mut count, mut numbers) = (0, 0..=u8::MAX);
    channels.each(|_| {
        count += 1;
        Ok(())
    })?;
    channels.each(|result| {
        let channel = numbers.next().ok_or_else(|| channels.bad("it has over 256 channels"))?;
        found.result((count > 1).then_some(channel), Standing::Final, |found| found.value(result))
    })
}
