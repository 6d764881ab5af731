//! A stream's id.

use std::{
    fmt,
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

/// 1 to 128 of `A-Z a-z 0-9 . _ -`, not starting with a dot: safe as it is in a path, a log or RTTM.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(try_from = "String")]
#[schema(value_type = String, pattern = "^[A-Za-z0-9_-][A-Za-z0-9._-]{0,127}$")]
pub struct StreamId(Arc<str>);

const MAX_LEN: usize = 128;

fn allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

impl StreamId {
    /// The nearest valid id to `text`, such as a file's name.
    pub fn like(text: &str) -> Self {
        let id: String = text
            .trim_start_matches('.')
            .chars()
            .take(MAX_LEN)
            .map(|c| if allowed(c) { c } else { '_' })
            .collect();
        Self(if id.is_empty() { "_".into() } else { id.into() })
    }

    /// One that no stream has had, for a client that gives none.
    pub fn fresh(kind: &str) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        Self::like(&format!("{kind}-{now}-{}", COUNT.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for StreamId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if (1..=MAX_LEN).contains(&text.len())
            && !text.starts_with('.')
            && text.chars().all(allowed)
        {
            Ok(Self(text.into()))
        } else {
            Err("a stream's id is 1 to 128 of A-Z a-z 0-9 . _ - and does not start with a dot")
        }
    }
}

crate::text::from_text!(StreamId);

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_safe_ids_parse_and_any_text_has_a_safe_likeness() {
        assert!("Team.sync_2026-12".parse::<StreamId>().is_ok());
        for bad in ["", ".hidden", "..", "a b", "a/b", "réunion", "a\n", &"x".repeat(129)] {
            assert!(bad.parse::<StreamId>().is_err(), "{bad:?}");
            assert!(StreamId::like(bad).as_str().parse::<StreamId>().is_ok(), "{bad:?}");
        }
    }
}
