//! The two promises: what was written against a release keeps working, and what it stored opens.
//!
//! A release's folder holds what its own binary wrote under `record.py`. If a test here fails, mend
//! the product or add a migration: the folder never changes.

mod its_interfaces_are_all_there;
mod its_transcripts_go_on;
mod what_it_stored_opens;

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use crate::harness::*;

/// The oldest first.
pub const RELEASES: [Release; 2] = [Release("33bbed8"), Release("2a71e11")];

/// The commit that its binary was built from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Release(&'static str);

impl Release {
    fn path(self, name: &str) -> PathBuf {
        checkout("tests/released").join(self.0).join(name)
    }

    fn text(self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// Its state directory, as if it had stopped just now.
    pub fn state(self) -> TempDir {
        let folder = TempDir::new().unwrap();
        for name in ["streams.db", "voices.db"] {
            fs::copy(self.path(name), folder.path().join(name)).unwrap();
        }
        // Only the first counted a stream's age by the calendar.
        if self == RELEASES[0] {
            let file = rusqlite::Connection::open(folder.path().join("streams.db")).unwrap();
            let now = "UPDATE streams SET head = json_set(head, '$.active_at', unixepoch())";
            assert_eq!(file.execute(now, []).unwrap(), 2);
        }
        folder
    }
}

/// Checks each of them, and says which for a failure's output.
fn each(releases: &[Release], check: impl Fn(Release)) {
    for &release in releases {
        println!("{release:?}");
        check(release);
    }
}

/// Whether `now` is `then`, with perhaps more fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}
