//! Text files as people save them.

use std::path::Path;

use anyhow::{Context, ensure};

/// Reads UTF-8, or whatever a byte-order mark announces.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not UTF-8 text: save it as UTF-8", path.display());
    Ok(text.into_owned())
}
