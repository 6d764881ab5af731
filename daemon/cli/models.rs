//! `diarized models`: downloads and verifies the models, and prints the files in use.

use std::io::{Write, stdout};

use super::args::ModelArgs;
use crate::{config::EmbedderChoice, models};

pub fn run(args: ModelArgs) -> anyhow::Result<()> {
    let engine = args.config()?.engine;
    // It is asked to download, so it must not fall back and call that a success.
    let embedder = EmbedderChoice::Named(engine.embedder.preferred());
    for file in models::load(engine.models.as_deref(), embedder, &Default::default())?.files {
        writeln!(stdout(), "{}", file.display())?;
    }
    Ok(())
}
