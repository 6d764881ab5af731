//! A person's name.

use std::{fmt, str::FromStr};

use icu_normalizer::ComposingNormalizerBorrowed;
use serde::{Deserialize, Serialize};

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
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // An accent comes composed from a keyboard, and apart from a Mac's file names.
        let text = &*ComposingNormalizerBorrowed::new_nfc().normalize(text.trim());
        if !(1..=MAX_CHARS).contains(&text.chars().count()) {
            Err("a name has 1 to 128 characters")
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
