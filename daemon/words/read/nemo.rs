//! NVIDIA NeMo: a hypothesis's `timestamp`, which has the same speech as `char`, `word` and `segment`.

use super::{Found, Object, Outcome, plain};

pub fn knows(object: &Object) -> bool {
    object.list("word").is_some() || object.inner("timestamp").is_some_and(|it| it.has("word"))
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let timestamp = object.inner("timestamp");
    let words = timestamp.as_ref().unwrap_or(object).needs(&["word"])?;
    plain::words(found, words, object.get("text"), None)
}
