//! `diarized models`: downloads and verifies the models, and prints the files in use.

use std::io::{Write, stdout};

use super::args::ModelArgs;
use crate::models;

pub fn run(args: ModelArgs) -> anyhow::Result<()> {
    let engine = args.config()?.engine;
    for file in models::fetch(engine.models.as_deref(), engine.embedder)? {
        writeln!(stdout(), "{}", file.display())?;
    }
    Ok(())
}
