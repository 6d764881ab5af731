//! The two promises: what was written against a release keeps working, and what it stored opens.
//!
//! A release's folder holds what its own binary wrote under `record.py`. If a test here fails, mend
//! the product or add a migration: the folder never changes.

mod its_interfaces_are_all_there;
mod what_it_stored_opens;

use std::{fs, path::PathBuf};

pub use self::what_it_stored_opens::state;
use crate::harness::*;

fn recorded(name: &str) -> PathBuf {
    checkout("tests/released/33bbed8").join(name)
}

fn recorded_text(name: &str) -> String {
    fs::read_to_string(recorded(name)).unwrap()
}

fn recorded_json(name: &str) -> Value {
    serde_json::from_str(&recorded_text(name)).unwrap()
}
