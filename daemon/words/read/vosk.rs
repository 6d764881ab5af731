//! Vosk: a recognizer's `partial` results, and the `monologues` of `vosk-transcriber`. A final result
//! is a plain list under `result`.

use super::{Found, Object, Outcome, found::Standing, plain, spelling::spell};

pub fn knows(object: &Object) -> bool {
    object.any(&["partial", "partial_result", "monologues"]).is_some()
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let Some(monologues) = object.get("monologues") else {
        let words = object.any(&["partial_result", "words"]);
        let read = |found: &mut Found<'a>| words.map_or(Ok(()), |words| found.value(words));
        let is_final = object.is("partial", &["false"]);
        let standing = if is_final { Standing::Final } else { Standing::Interim };
        return found.result(object.number("channel"), standing, read);
    };
    let from = found.len();
    monologues.each_object(|it| plain::words(found, it.needs(&["terms"])?, None, None))?;
    let mut text = String::new();
    if let Some(sentences) = object.list("text") {
        sentences.each(|sentence| sentence.text().map(|it| text.extend([&it, " "])))?;
    }
    spell(found.since(from), &text);
    Ok(())
}
