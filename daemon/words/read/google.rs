//! Google Cloud Speech-to-Text: one of a response's `results`, whose times are like `"2.700s"`. Its
//! JSON leaves out whatever is zero or false.

use super::{
    Found, Node, Object, Outcome,
    found::Standing,
    json::{self, SECONDS},
};

const START: [&str; 4] = ["startTime", "startOffset", "start_time", "start_offset"];
const END: [&str; 4] = ["endTime", "endOffset", "end_time", "end_offset"];
const RESULT_END: [&str; 4] =
    ["resultEndTime", "resultEndOffset", "result_end_time", "result_end_offset"];

pub fn knows(object: &Object) -> bool {
    let word = || object.first_of("alternatives")?.first_of("words");
    object.any(&RESULT_END).is_some()
        || word().is_some_and(|word| word.any(&END).is_some() && !word.has("end"))
}

pub fn read<'a>(found: &mut Found<'a>, result: &Object<'a>) -> Outcome<'a> {
    let Some(best) = result.first_of("alternatives") else { return Ok(()) };
    let text = best.get("transcript").filter(|text| !text.bare().trim().is_empty());
    let is_final = ["isFinal", "is_final"].iter().any(|key| result.is(key, &["true"]));
    let is_interim = result.has("stability") && !is_final;
    let Some(words) = best.get("words").filter(|words| !words.is_empty_list()) else {
        let remedy = "this result has no word times: ask for them with enableWordTimeOffsets";
        return if text.is_none() || is_interim { Ok(()) } else { Err(result.node.bad(remedy)) };
    };
    // With its own diarization, a last result without text has all the words again.
    if text.is_none() && found.len() > 0 {
        return Ok(());
    }
    let tag = result.number::<u8>("channelTag").or(result.number("channel_tag"));
    let standing = if is_interim { Standing::Interim } else { Standing::Final };
    found.result(tag.and_then(|from_one| from_one.checked_sub(1)), standing, |found| {
        let from = found.len();
        words.each_object(|word| {
            let times = (time(word.any(&START))?, time(word.any(&END))?);
            found.push(word.node, word.needs(&["word"])?.text()?, times).map(drop)
        })?;
        found.spell(from, text);
        Ok(())
    })
}

fn time(time: Option<Node<'_>>) -> Outcome<'_, f64> {
    let Some(time) = time else { return Ok(0.0) };
    if time.is_object() {
        let parts = time.object()?;
        let part = |key, unit| parts.get(key).map_or(Ok(0.0), |part| part.time(unit));
        return Ok(part("seconds", SECONDS)? + part("nanos", 1e9)?);
    }
    let seconds = json::seconds(time.bare().trim_end_matches('s'), SECONDS);
    seconds.ok_or_else(|| time.bad(r#"expected a time such as "2.700s""#))
}
