//! `diarized devices`: what `--capture` and `--device` can name.

use std::io::{Write, stdout};

use crate::audio::capture::{self, Listed};

/// A list that cannot be made gives its reason in its place, as the other may still be wanted.
pub fn run() -> anyhow::Result<()> {
    let inputs = capture::inputs().map(|inputs| inputs.iter().map(input).collect());
    let gpus = kernels::cuda::gpus().map(|gpus| gpus.iter().map(ToString::to_string).collect());
    section("Audio inputs, for --capture", inputs)?;
    writeln!(stdout())?;
    section("GPUs, for --device", gpus.map_err(Into::into))
}

fn input(Listed { name, description, aliases }: &Listed) -> String {
    let aliases: String = aliases.iter().map(|alias| format!("  [{alias}]")).collect();
    format!("{}{aliases}\n      {description}", name.escape_debug())
}

fn section(title: &str, entries: anyhow::Result<Vec<String>>) -> anyhow::Result<()> {
    let text = match entries {
        Ok(entries) if entries.is_empty() => "none".into(),
        Ok(entries) => entries.join("\n  "),
        Err(error) => format!("none: {error:#}"),
    };
    Ok(writeln!(stdout(), "{title}:\n  {text}")?)
}
