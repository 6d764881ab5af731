//! Azure Speech: a detailed result, or the phrases of a batch or fast transcription. Each has an
//! offset and a duration, in ticks of 100 ns or in milliseconds.

use super::{
    Found, Object, Outcome,
    found::Standing,
    json::{MILLISECONDS, Unit},
    timing::Span,
};

const TICKS: Unit = 1e7;
const TIMES: [([&str; 2], Unit); 4] = [
    (["offsetInTicks", "durationInTicks"], TICKS),
    (["OffsetInTicks", "DurationInTicks"], TICKS),
    (["offsetMilliseconds", "durationMilliseconds"], MILLISECONDS),
    (["Offset", "Duration"], TICKS),
];
const PHRASES: [&str; 3] = ["recognizedPhrases", "RecognizedPhrases", "phrases"];

pub fn knows(object: &Object) -> bool {
    object
        .any(&[
            "RecognitionStatus",
            "NBest",
            "combinedPhrases",
            "recognizedPhrases",
            "RecognizedPhrases",
        ])
        .is_some()
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    match object.any(&PHRASES) {
        Some(phrases) => phrases.each_object(|it| phrase(found, &it)),
        None => phrase(found, object),
    }
}

fn phrase<'a>(found: &mut Found<'a>, phrase: &Object<'a>) -> Outcome<'a> {
    let ranked = phrase.first_of("NBest").or_else(|| phrase.first_of("nBest"));
    let best = ranked.as_ref().unwrap_or(phrase);
    let text = best.any(&["Display", "display", "text"]).or(phrase.get("DisplayText"));
    let words = best.any(&["DisplayWords", "displayWords", "Words", "words"]);
    let channel = phrase.number("channel").or(phrase.number("Channel"));
    found.result(channel, Standing::Final, |found| {
        let from = found.len();
        match (words.filter(|list| !list.is_empty_list()), text) {
            (Some(words), _) => words.each_object(|word| {
                let text = word.needs(&["Word", "word", "displayText", "text"])?.text()?;
                found.push(word.node, text, times(&word)?).map(drop)
            })?,
            (None, Some(text)) => _ = found.push(phrase.node, text.text()?, times(phrase)?)?,
            (None, None) => {}
        }
        found.spell(from, text);
        Ok(())
    })
}

fn times<'a>(object: &Object<'a>) -> Outcome<'a, Span> {
    let known = TIMES.into_iter().find(|(keys, _)| object.has(keys[0]));
    let (keys, unit) = known.unwrap_or(TIMES[0]);
    object.needs_times(keys, unit).map(|(offset, duration)| (offset, offset + duration))
}
