//! JSON that is looked into only as far as a reader asks. No tree is built, so memory grows with
//! the words alone, and each level that is entered reads its text once more.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer as _,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Deserializer, value::RawValue};

use super::{Fault, Outcome, bad};

/// Far more than any transcriber's objects have.
const MOST_KEYS: usize = 1_000;
/// Times since 1970 fit, and a millisecond is still exact.
const MAX_SECONDS: f64 = 1e12;

/// A unit of time, as how many of it make a second.
pub type Unit = f64;
pub const SECONDS: Unit = 1.0;
pub const MILLISECONDS: Unit = 1e3;

/// Whether text begins as transcribers' JSON does. whisper.cpp's `[00:00:01.000 --> …` does not.
pub fn begins(text: &str) -> bool {
    let mut chars = text.trim_start().chars();
    match chars.next() {
        Some('[') => !chars.next().is_some_and(|c| c.is_ascii_digit()),
        first => first == Some('{'),
    }
}

/// Python writes `NaN` and `Infinity`, which are not JSON. They become null.
pub fn without_nan(json: Cow<'_, str>) -> Cow<'_, str> {
    let (mut mended, mut copied) = (String::new(), 0);
    let (mut in_string, mut escaped) = (false, false);
    for (at, byte) in json.bytes().enumerate() {
        if in_string {
            (in_string, escaped) = (escaped || byte != b'"', !escaped && byte == b'\\');
        } else if byte == b'"' {
            in_string = true;
        } else if at >= copied
            && matches!(byte, b'N' | b'I' | b'-')
            && let Some(word) =
                ["NaN", "Infinity", "-Infinity"].iter().find(|word| json[at..].starts_with(*word))
        {
            mended.extend([&json[copied..at], "null"]);
            copied = at + word.len();
        }
    }
    if copied == 0 { json } else { Cow::Owned(mended + &json[copied..]) }
}

/// One value, or several in a row, as the log of a live transcriber has them.
pub fn values(json: &str) -> impl Iterator<Item = serde_json::Result<Node<'_>>> {
    Deserializer::from_str(json).into_iter().map(|value| value.map(Node))
}

/// Any value.
#[derive(Clone, Copy)]
pub struct Node<'a>(&'a RawValue);

impl<'a> Node<'a> {
    pub fn source(self) -> &'a str {
        self.0.get()
    }

    pub fn bad(self, cause: impl Into<String>) -> Fault<'a> {
        bad(self.source(), cause)
    }

    pub fn is_list(self) -> bool {
        self.source().starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.source().starts_with('{')
    }

    pub fn is_empty_list(self) -> bool {
        self.source().strip_prefix('[').is_some_and(|rest| rest.trim_start() == "]")
    }

    /// A number, a truth value or a plain string, without quotes.
    pub fn bare(self) -> &'a str {
        self.source().trim_matches('"')
    }

    pub fn parsed<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.source()).ok()
    }

    pub fn text(self) -> Outcome<'a, String> {
        self.parsed().ok_or_else(|| self.bad("a word is a string of valid text"))
    }

    /// In seconds. The number may be in quotes.
    pub fn time(self, unit: Unit) -> Outcome<'a, f64> {
        seconds(self.bare(), unit).ok_or_else(|| self.bad("a time is a number, such as 12.5"))
    }

    pub fn object(self) -> Outcome<'a, Object<'a>> {
        let too_odd =
            |_| self.bad("expected an object, whose keys are valid text and not too many");
        let mut fields = self.0.deserialize_map(Fields).map_err(too_odd)?;
        fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if fields.array_windows().any(|[one, next]| one.0 == next.0) {
            return Err(self.bad("a key is given twice"));
        }
        Ok(Object { node: self, fields })
    }

    /// Visits a list's items, without collecting them.
    pub fn each(self, mut visit: impl FnMut(Node<'a>) -> Outcome<'a>) -> Outcome<'a> {
        let mut outcome = Ok(());
        let read = self.0.deserialize_seq(Items(|item| {
            outcome = visit(item);
            outcome.is_ok()
        }));
        outcome.and(read.map_err(|_| self.bad("expected a list")))
    }

    pub fn each_object(self, mut visit: impl FnMut(Object<'a>) -> Outcome<'a>) -> Outcome<'a> {
        self.each(|item| visit(item.object()?))
    }

    /// A list's first item.
    pub fn first(self) -> Option<Node<'a>> {
        let mut first = None;
        let _ = self.0.deserialize_seq(Items(|item| {
            first = Some(item);
            false
        }));
        first
    }
}

pub fn seconds(number: &str, unit: Unit) -> Option<f64> {
    number.parse().ok().map(|time: f64| time / unit).filter(|time| time.abs() <= MAX_SECONDS)
}

/// An object's own fields. One that is null counts as missing.
pub struct Object<'a> {
    pub node: Node<'a>,
    /// By key.
    fields: Vec<(Cow<'a, str>, Node<'a>)>,
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let index = self.fields.binary_search_by(|field| (*field.0).cmp(key)).ok()?;
        Some(self.fields[index].1).filter(|value| value.source() != "null")
    }

    /// The first of these that it has.
    pub fn any(&self, keys: &[&str]) -> Option<Node<'a>> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn needs(&self, keys: &[&str]) -> Outcome<'a, Node<'a>> {
        self.any(keys).ok_or_else(|| self.node.bad(format!("it has no `{}`", keys[0])))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Whether a field is one of these strings or truth values.
    pub fn is(&self, key: &str, values: &[&str]) -> bool {
        self.get(key).is_some_and(|value| values.contains(&value.bare()))
    }

    pub fn list(&self, key: &str) -> Option<Node<'a>> {
        self.get(key).filter(|value| value.is_list())
    }

    /// A whole number, perhaps in quotes.
    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.bare().parse().ok()
    }

    /// The object under a key.
    pub fn inner(&self, key: &str) -> Option<Object<'a>> {
        self.get(key).filter(|value| value.is_object())?.object().ok()
    }

    /// The object that begins the list under a key.
    pub fn first_of(&self, key: &str) -> Option<Object<'a>> {
        self.get(key)?.first()?.object().ok()
    }

    /// The times under two keys, if it has both.
    pub fn times(&self, keys: [&str; 2], unit: Unit) -> Outcome<'a, Option<(f64, f64)>> {
        let Some((start, end)) = self.get(keys[0]).zip(self.get(keys[1])) else { return Ok(None) };
        Ok(Some((start.time(unit)?, end.time(unit)?)))
    }

    pub fn needs_times(&self, keys: [&str; 2], unit: Unit) -> Outcome<'a, (f64, f64)> {
        let missing = || self.node.bad(format!("a word needs `{}` and `{}`", keys[0], keys[1]));
        self.times(keys, unit)?.ok_or_else(missing)
    }
}

struct Items<F>(F);

impl<'a, F: FnMut(Node<'a>) -> bool> Visitor<'a> for Items<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while items.next_element()?.map(Node).is_some_and(&mut self.0) {}
        Ok(())
    }
}

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(Cow<'a, str>, Node<'a>)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut fields = Vec::new();
        while let Some((Key(key), value)) = map.next_entry()? {
            if fields.len() == MOST_KEYS {
                return Err(de::Error::custom("too many keys"));
            }
            fields.push((key, Node(value)));
        }
        Ok(fields)
    }
}
