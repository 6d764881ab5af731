//! A person's name.

use std::{fmt, str::FromStr};

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};
use serde::{Deserialize, Serialize};

use crate::diarize::SpeakerId;

/// 1 to 128 characters on one line, in Unicode NFC, without space at either end.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(try_from = "String")]
#[schema(min_length = 1, max_length = 128)]
pub struct Name(String);

const MAX_CHARS: usize = 128;

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Checks a name that is being given, to `speaker` or else to a stored voice. Parsing is more
    /// lenient, as it must take every name that any release has stored.
    pub fn check_new(&self, speaker: Option<SpeakerId>) -> Result<(), String> {
        const BLANK_BRAILLE: char = '\u{2800}';
        let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
        let shown = self.0.replace(|c| ignorable.contains(c) || c == BLANK_BRAILLE, "");
        match shown.trim().parse::<SpeakerId>() {
            Ok(id) if Some(id) != speaker => {
                Err(format!("a name cannot be {id}, which would be read as another speaker's id"))
            }
            _ if shown.trim().is_empty() => {
                Err("a name needs a visible character, and this one has only invisible ones".into())
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // An accent comes composed from a keyboard, and apart from a Mac's file names.
        let text = &*ComposingNormalizerBorrowed::new_nfc().normalize(text.trim());
        if text.is_empty() {
            Err("a name cannot be empty or only spaces")
        } else if text.chars().count() > MAX_CHARS {
            Err("a name can have 128 characters at most")
        } else if text.chars().any(|c| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
            Err("a name has no line breaks or control characters")
        } else if text.contains(|c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
        {
            // One of these would turn around the words that follow the name.
            Err("a name has no invisible characters that set the direction of text: type it afresh")
        } else if matches!(text, "." | "..") {
            Err("a name is not `.` or `..`, which no URL can hold")
        } else {
            Ok(Self(text.into()))
        }
    }
}

crate::text::from_text!(Name);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
