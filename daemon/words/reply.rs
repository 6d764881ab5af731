//! The words as JSON: each as it came, with its speaker.

use std::fmt;

use serde::{
    Deserializer, Serialize, Serializer,
    de::{self, MapAccess, Visitor},
    ser::{self, SerializeMap},
};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Transcript, lines::Line};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::Name,
    stream::Turns,
};

/// Words with their speakers.
#[derive(Serialize, ToSchema)]
pub struct Attributed<'a> {
    /// In the order in which they were sent.
    words: Vec<AttributedWord<'a>>,
    /// By time.
    lines: Vec<Line<'a>>,
    /// The last event that the speakers reflect.
    seq: u64,
    /// Words after this have no speaker yet.
    labelled: Millis,
    /// Whether the speakers are final.
    ended: bool,
}

/// A word with every field that it came with, times included, but for these.
#[derive(ToSchema)]
struct AttributedWord<'a> {
    #[schema(ignore)]
    object: &'a str,
    /// Null if it is not labelled.
    #[schema(required)]
    speaker: Option<SpeakerId>,
    /// Null unless the speaker has a name.
    #[schema(required)]
    name: Option<&'a Name>,
    /// Added if the transcriber gave the channel for the word's result, and not for the word.
    channel: Option<u8>,
}

pub(super) fn json<'a>(
    transcript: &'a Transcript,
    speakers: &[Option<SpeakerId>],
    lines: Vec<Line<'a>>,
    turns: &'a Turns,
) -> String {
    let words = transcript.words.iter().zip(speakers).map(|(word, &speaker)| AttributedWord {
        object: &transcript.json[word.source.clone()],
        speaker,
        name: speaker.and_then(|speaker| turns.names.get(&speaker)),
        channel: word.channel,
    });
    let Turns { seq, labelled, ended, .. } = *turns;
    let reply = Attributed { words: words.collect(), lines, seq, labelled, ended };
    serde_json::to_string(&reply).expect("each word's object was parsed before") + "\n"
}

impl Serialize for AttributedWord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let mut object = serde_json::Deserializer::from_str(self.object);
        let has_channel =
            object.deserialize_map(CopyFields(&mut map)).map_err(ser::Error::custom)?;
        if let (Some(channel), false) = (self.channel, has_channel) {
            map.serialize_entry("channel", &channel)?;
        }
        map.serialize_entry("speaker", &self.speaker)?;
        map.serialize_entry("name", &self.name)?;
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
            if key != "speaker" && key != "name" {
                self.0.serialize_entry(&key, value).map_err(de::Error::custom)?;
            }
        }
        Ok(has_channel)
    }
}
