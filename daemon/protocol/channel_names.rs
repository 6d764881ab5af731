//! Names that a stream's channels are given in advance.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Name;

/// By channel, up to the last that has one. An empty text leaves a channel without.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct ChannelNames(Vec<Option<Name>>);

impl ChannelNames {
    pub fn of(&self, channel: u8) -> Option<&Name> {
        self.0.get(usize::from(channel))?.as_ref()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<Vec<String>> for ChannelNames {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        let name = |text: &String| match text.trim() {
            "" => Ok(None),
            text => text.parse::<Name>().map_err(String::from).and_then(|name| {
                name.check_new(None)?;
                Ok(Some(name))
            }),
        };
        let mut names = texts.iter().map(name).collect::<Result<Vec<_>, _>>()?;
        while names.pop_if(|name| name.is_none()).is_some() {}
        Ok(Self(names))
    }
}

impl From<ChannelNames> for Vec<String> {
    fn from(names: ChannelNames) -> Self {
        names.0.iter().map(|name| name.as_ref().map_or("", Name::as_str).into()).collect()
    }
}

impl FromStr for ChannelNames {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Vec::from_iter(text.split(',').map(String::from)).try_into()
    }
}

/// A query has no lists, so there they are one text with commas.
pub(super) mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use super::ChannelNames;

    pub fn serialize<S: Serializer>(names: &ChannelNames, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&Vec::from(names.clone()).join(","))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<ChannelNames, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}
