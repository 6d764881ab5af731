//! Amazon Transcribe: a job's `items`, or a live session's `Results`. Punctuation is an item too.

use super::{
    Found, Node, Object, Outcome, Spacing, found::Standing, json::SECONDS, timing::UNTIMED,
};

pub fn knows(object: &Object) -> bool {
    object.has("transcripts") && object.any(&["items", "channel_labels"]).is_some()
        || object.any(&["TranscriptEvent", "Transcript"]).is_some_and(Node::is_object)
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    if let Some(event) = object.get("TranscriptEvent") {
        found.value(event)
    } else if let Some(live) = object.inner("Transcript") {
        live.needs(&["Results"])?.each_object(|result| {
            let Some(best) = result.first_of("Alternatives") else { return Ok(()) };
            let is_interim = result.is("IsPartial", &["true"]);
            let standing = if is_interim { Standing::Interim } else { Standing::Final };
            found.result(channel(result.get("ChannelId")), standing, |found| {
                items(found, best.needs(&["Items"])?, best.get("Transcript"))
            })
        })
    } else if let Some(labels) = object.inner("channel_labels") {
        labels.needs(&["channels"])?.each_object(|side| {
            let read = |found: &mut Found<'a>| items(found, side.needs(&["items"])?, None);
            found.result(channel(side.get("channel_label")), Standing::Final, read)
        })
    } else {
        let text = object.first_of("transcripts").and_then(|it| it.get("transcript"));
        items(found, object.needs(&["items"])?, text)
    }
}

fn items<'a>(found: &mut Found<'a>, list: Node<'a>, text: Option<Node<'a>>) -> Outcome<'a> {
    let from = found.len();
    list.each_object(|item| {
        let is_mark = ["type", "Type"].iter().any(|key| item.is(key, &["punctuation"]));
        let (content, keys) = match item.first_of("alternatives") {
            Some(best) => (best.needs(&["content"])?, ["start_time", "end_time"]),
            None => (item.needs(&["Content"])?, ["StartTime", "EndTime"]),
        };
        let times = if is_mark { UNTIMED } else { item.needs_times(keys, SECONDS)? };
        found.push(item.node, content.text()?, times)?.spacing = is_mark.then_some(Spacing::Glued);
        Ok(())
    })?;
    found.spell(from, text);
    found.fit(from, (0.0, 0.0));
    Ok(())
}

fn channel(label: Option<Node>) -> Option<u8> {
    label?.bare().strip_prefix("ch_")?.parse().ok()
}
