//! Text as people save and type it.

use std::{borrow::Cow, path::Path};

use anyhow::{Context, anyhow};

/// Reads UTF-8, or whatever a byte-order mark announces.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = decode(&bytes).map_err(|cause| anyhow!("{} {cause}", path.display()))?;
    Ok(text.into_owned())
}

/// The same for bytes at hand. The error is a sentence without its subject.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if !malformed {
        return Ok(text);
    }
    let line = 1 + text.lines().take_while(|line| !line.contains('\u{fffd}')).count();
    Err(format!("is not UTF-8 text in line {line}: mend that, or save it as UTF-8"))
}

/// Lets serde read a type through its `FromStr`, so that a flag, a key and a field take the same text.
macro_rules! from_text {
    ($($name:ty),*) => {$(
        impl TryFrom<String> for $name {
            type Error = <Self as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    )*};
}

pub(crate) use from_text;
