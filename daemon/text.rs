//! Text as people save and type it.

use std::{borrow::Cow, path::Path};

use anyhow::Context;

/// Reads UTF-8, or whatever a byte-order mark announces.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let malformed = || format!("{} is not UTF-8 text: save it as UTF-8", path.display());
    Ok(decode(&bytes).with_context(malformed)?.into_owned())
}

/// The same for bytes at hand, or `None` if they are malformed.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then_some(text)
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
