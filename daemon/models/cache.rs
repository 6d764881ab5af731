//! Downloaded weights, kept as safetensors. A file appears there whole and verified, or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use kernels::checkpoint::Checkpoint;

use super::catalog::{Model, Source};
use super::folder::read_bounded;
use super::{Download, Planner, hub};
use crate::config::cache_directory;

/// The format version. Other revisions of the weights, or another layout, take another folder.
const FOLDER: &str = "models-v1";

pub fn find<T>(
    model: &Model,
    download: Download,
    planner: Planner<'_, T>,
) -> anyhow::Result<(T, PathBuf)> {
    let cache = cache_directory().context(
        "there is no home folder to keep the models in\n  \
         Set CACHE_DIRECTORY, or give a folder with --models DIR.",
    )?;
    let dir = cache.join(FOLDER);
    let path = dir.join(model.safetensors);
    let read = || -> anyhow::Result<T> {
        let bytes = File::open(&path)
            .and_then(read_bounded)
            .map_err(|error| anyhow!("cannot be read: {error}"))?;
        Ok(planner(&Checkpoint::parse(&bytes)?)?)
    };
    match read() {
        Ok(plan) => return Ok((plan, path)),
        Err(error) if download == Download::Never => {
            let why =
                if path.exists() { error.to_string() } else { "is not downloaded yet".into() };
            bail!(
                "{} {why}\n  Run `diarized models`, or give a folder with --models DIR.",
                path.display()
            )
        }
        Err(error) if path.exists() => tracing::warn!("{} {error}", path.display()),
        Err(_) => {}
    }

    let unwritable = |error: io::Error| {
        anyhow!(
            "cannot save {} in {}: {error}\n  Name another cache with CACHE_DIRECTORY. {}",
            model.safetensors,
            dir.display(),
            by_hand(&model.sources[0])
        )
    };
    let _lock = lock(&dir).map_err(unwritable)?;
    // Another process may have held the lock to download this very file.
    if let Ok(plan) = read() {
        return Ok((plan, path));
    }
    let (plan, checkpoint) = download_any(model, planner)?;
    replace(&path, &checkpoint.to_safetensors()?).map_err(unwritable)?;
    Ok((plan, path))
}

/// Held until the file is dropped or the process dies.
fn lock(dir: &Path) -> io::Result<File> {
    fs::create_dir_all(dir)?;
    let file = File::create(dir.join(".lock"))?;
    if file.try_lock().is_err() {
        tracing::info!("waiting for another process that downloads into {}", dir.display());
        file.lock()?;
    }
    Ok(file)
}

/// Needs the lock, since the temporary name is fixed: that way, crashes leave no growing litter.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_file_name(".partial");
    let written = File::create(&partial).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&partial, path)
    });
    written.inspect_err(|_| _ = fs::remove_file(&partial))
}

/// Falls back on the other sources, and reports the preferred one's failure if none works.
fn download_any<T>(model: &Model, planner: Planner<'_, T>) -> anyhow::Result<(T, Checkpoint)> {
    let attempt = |source: &Source| -> anyhow::Result<_> {
        let bytes = hub::download(source)?;
        let check = || -> anyhow::Result<_> {
            let checkpoint = Checkpoint::parse(&bytes)?;
            source.verify(&bytes)?;
            Ok((planner(&checkpoint)?, checkpoint))
        };
        check().map_err(|error| anyhow!("what arrived {error}"))
    };
    let preferred = &model.sources[0];
    attempt(preferred).or_else(|error| {
        let mut others =
            model.sources[1..].iter().filter(|source| !source.gated || hub::token().is_some());
        let found = others.find_map(|source| {
            attempt(source).inspect_err(|error| tracing::debug!("{}: {error}", source.name)).ok()
        });
        found.with_context(|| {
            format!(
                "cannot download {} from {}: {error}\n  Try again, or name a mirror with {}. {}",
                preferred.name,
                hub::shown_endpoint(preferred.hub),
                preferred.hub.variable(),
                by_hand(preferred)
            )
        })
    })
}

fn by_hand(source: &Source) -> String {
    format!(
        "To use a folder instead, save {} as DIR/{} and give --models DIR.",
        source.home(),
        source.name
    )
}
