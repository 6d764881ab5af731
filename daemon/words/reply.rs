//! The words as JSON: each as it came, with its speaker.

use std::fmt;

use serde::{
    Deserializer, Serialize, Serializer,
    de::{self, MapAccess, Visitor},
    ser::{self, SerializeMap},
};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Transcript, lines::Said, read::Token};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::{Line, Name, Turns},
};

/// Words with their speakers.
#[derive(Serialize, ToSchema)]
pub struct Attributed<'a> {
    /// In the order in which they were sent.
    words: Vec<AttributedWord<'a>>,
    /// By time.
    lines: Vec<Line>,
    /// The last event that the speakers reflect.
    seq: u64,
    /// Words after this have no speaker yet.
    labelled: Millis,
    /// Whether the speakers are final.
    ended: bool,
}

/// A word with every field that it came with, times included, but for these. One that did not come
/// as an object has `word`, `start` and `end`.
#[derive(ToSchema)]
struct AttributedWord<'a> {
    #[schema(ignore)]
    body: &'a str,
    #[schema(ignore, value_type = Object)]
    token: &'a Token,
    /// Null if it is not labelled.
    #[schema(required)]
    speaker: Option<SpeakerId>,
    /// Null unless the speaker has a name.
    #[schema(required)]
    name: Option<&'a Name>,
    /// How likely it is that the speaker is right. 0 without one.
    #[schema(minimum = 0, maximum = 1)]
    speaker_confidence: f64,
    /// Added if the transcriber gave the channel for the word's result, and not for the word.
    channel: Option<u8>,
}

/// `said` has the transcript's whole words.
pub(super) fn json(
    Transcript { body, tokens, wholes }: &Transcript,
    said: &[Said],
    lines: Vec<Line>,
    turns: &Turns,
) -> String {
    let words = tokens.iter().zip(&wholes.of_token).map(|(token, whole)| {
        let said = whole.map(|index| &said[index]);
        let speaker = said.and_then(Said::speaker);
        let name = speaker.and_then(|speaker| turns.names.get(&speaker));
        let speaker_confidence = said.map_or(0.0, Said::confidence);
        AttributedWord { body, token, speaker, name, speaker_confidence, channel: token.channel }
    });
    let Turns { seq, labelled, ended, .. } = *turns;
    let reply = Attributed { words: words.collect(), lines, seq, labelled, ended };
    serde_json::to_string(&reply).expect("each word's object was parsed before") + "\n"
}

impl Serialize for AttributedWord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let mut has_channel = false;
        if let Some(source) = self.token.source.clone() {
            let mut object = serde_json::Deserializer::from_str(&self.body[source]);
            has_channel =
                object.deserialize_map(CopyFields(&mut map)).map_err(ser::Error::custom)?;
        } else {
            map.serialize_entry("word", &self.token.text)?;
            map.serialize_entry("start", &Millis::from_seconds(self.token.start))?;
            map.serialize_entry("end", &Millis::from_seconds(self.token.end))?;
        }
        if let (Some(channel), false) = (self.channel, has_channel) {
            map.serialize_entry("channel", &channel)?;
        }
        map.serialize_entry("speaker", &self.speaker)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("speaker_confidence", &self.speaker_confidence)?;
        map.end()
    }
}

/// Copies values as they were written, so that no number is rounded. Gives whether one is `channel`.
struct CopyFields<'m, M>(&'m mut M);

impl<'de, M: SerializeMap> Visitor<'de> for CopyFields<'_, M> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<bool, A::Error> {
        let mut has_channel = false;
        while let Some((key, value)) = fields.next_entry::<String, &RawValue>()? {
            has_channel |= key == "channel";
            if !["speaker", "name", "speaker_confidence"].contains(&key.as_str()) {
                self.0.serialize_entry(&key, value).map_err(de::Error::custom)?;
            }
        }
        Ok(has_channel)
    }
}
