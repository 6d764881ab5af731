//! sherpa-onnx: a list of `tokens`, and one of the `timestamps` at which they begin.

use super::{Found, Object, Outcome, found::Standing, json::SECONDS, plain, timing::UNTIMED};

/// A token lasts until the next, but no longer than these seconds.
const LONGEST: f64 = 0.4;

pub fn knows(object: &Object) -> bool {
    object.list("tokens").is_some() && object.list("timestamps").is_some()
}

pub fn read<'a>(found: &mut Found<'a>, object: &Object<'a>) -> Outcome<'a> {
    let standing = object.number("segment").map_or(Standing::Final, Standing::Turn);
    let timestamps = object.needs(&["timestamps"])?;
    found.result(None, standing, |found| {
        let Some(first) = timestamps.first() else {
            return object.get("text").map_or(Ok(()), |text| plain::untimed(found, object, text));
        };
        // A live result's may count from its segment's start.
        let began = object.get("start_time").map_or(Ok(0.0), |time| time.time(SECONDS))?;
        let origin = if first.time(SECONDS)? < began { began } else { 0.0 };

        let from = found.len();
        object.needs(&["tokens"])?.each(|token| {
            found.push_at(token.source(), token.text()?.replace('▁', " "), UNTIMED).map(drop)
        })?;
        let (tokens, mut timed) = (found.since(from), 0);
        timestamps.each(|time| {
            let start = origin + time.time(SECONDS)?;
            if let Some([.., token]) = tokens.get_mut(..=timed) {
                (token.start, token.end) = (start, start + LONGEST);
            }
            if let Some([.., before]) = tokens.get_mut(..timed) {
                before.end = before.end.min(start);
            }
            timed += 1;
            Ok(())
        })?;
        if timed != tokens.len() {
            return Err(timestamps.bad(format!("{timed} times are for {} tokens", tokens.len())));
        }
        found.spell(from, object.get("text"));
        Ok(())
    })
}
