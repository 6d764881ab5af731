//! `diarized manual DIR`, a hidden command for packagers: the man pages and the shells' completions,
//! made from the same definition as `--help`.

use std::{fs, path::Path};

use anyhow::Context;
use clap_complete::Shell;

/// Writes them into `share`, laid out as under `/usr/share`.
pub fn run(mut command: clap::Command, share: &Path) -> anyhow::Result<()> {
    let folder = |name: &str| {
        let path = share.join(name);
        fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}", path.display()))
            .map(|()| path)
    };
    clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
    for (shell, place, name) in [
        (Shell::Bash, "bash-completion/completions", "diarized"),
        (Shell::Fish, "fish/vendor_completions.d", "diarized.fish"),
        (Shell::Zsh, "zsh/vendor-completions", "_diarized"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "diarized", &mut script);
        fs::write(folder(place)?.join(name), script)?;
    }
    Ok(())
}
