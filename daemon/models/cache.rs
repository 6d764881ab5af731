//! Downloaded weights, kept as safetensors. A file appears there whole and verified, or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use kernels::checkpoint::Checkpoint;
use tracing::warn;

use super::Missing;
use super::catalog::{Model, Source};
use super::folder::read_bounded;
use super::hub::{self, Client, NoAnswer};
use crate::config::cache_directory;

/// The format version. Other revisions of the weights, or another layout, take another folder.
const FOLDER: &str = "models-v1";

/// Downloads with `client`, if there is one and the cache has no sound file.
pub fn find<P>(model: &Model<P>, client: Option<Client<'_>>) -> Result<(P, PathBuf), Missing> {
    let dir = cache_directory().ok_or_else(|| Missing {
        cause: "there is no home folder to keep the models in".into(),
        remedy: "Set CACHE_DIRECTORY, or give a folder with --models DIR.".into(),
    })?;
    let (dir, title) = (dir.join(FOLDER), model.title);
    let damage = match read_any(model, &dir) {
        Ok(found) => return Ok(found),
        Err(damage) => damage,
    };
    let by_hand = model.sources[0].save_in(&dir);
    let Some(client) = client else {
        return Err(Missing {
            cause: damage.unwrap_or_else(|| format!("{title} is not downloaded yet")),
            remedy: format!("Run `diarized models` once a hub can be reached, or save {by_hand}."),
        });
    };
    damage.inspect(|damage| warn!("{damage}"));

    let unwritable = |error: io::Error| Missing {
        cause: format!("{title} cannot be saved in {}: {error}", dir.display()),
        remedy: "Name another cache with CACHE_DIRECTORY, or give a folder with --models DIR."
            .into(),
    };
    let _lock = lock(&dir).map_err(unwritable)?;
    // Another process may have held the lock to download this very file.
    if let Ok(found) = read_any(model, &dir) {
        return Ok(found);
    }
    let (plan, checkpoint) = download_any(model, client).map_err(|causes| Missing {
        cause: format!("{title} cannot be downloaded ({})", causes.join("; ")),
        remedy: format!("Start again once a hub can be reached, or after saving {by_hand}."),
    })?;
    let path = dir.join(model.safetensors);
    let bytes = checkpoint.to_safetensors().map_err(io::Error::other);
    bytes.and_then(|bytes| replace(&path, &bytes)).map_err(unwritable)?;
    Ok((plan, path))
}

/// The cache's own file, or a published one that was saved there by hand. The error says what is
/// wrong with the last of those that exists.
fn read_any<P>(model: &Model<P>, dir: &Path) -> Result<(P, PathBuf), Option<String>> {
    let mut damage = None;
    for name in model.names() {
        let path = dir.join(name);
        let read = || -> anyhow::Result<P> {
            let bytes = File::open(&path).and_then(read_bounded);
            let bytes = bytes.map_err(|error| anyhow!("cannot be read: {error}"))?;
            Ok(verified(model, model.original_of(name), &bytes)?.0)
        };
        match path.exists().then(read) {
            Some(Ok(plan)) => return Ok((plan, path)),
            Some(Err(error)) => damage = Some(format!("{} {error}", path.display())),
            None => {}
        }
    }
    Err(damage)
}

/// The error reads on from the file's name.
fn verified<P>(
    model: &Model<P>,
    source: Option<&Source>,
    bytes: &[u8],
) -> anyhow::Result<(P, Checkpoint)> {
    source.map_or(Ok(()), |source| source.verify(bytes))?;
    let checkpoint = Checkpoint::parse(bytes)?;
    Ok((model.checked_plan(&checkpoint)?, checkpoint))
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

/// Tries the sources in turn. The error has each different cause once.
fn download_any<P>(model: &Model<P>, client: Client<'_>) -> Result<(P, Checkpoint), Vec<String>> {
    let (mut causes, mut silent) = (Vec::new(), None);
    for source in model.sources {
        if silent == Some(source.hub) || source.gated && hub::token().is_none() {
            continue;
        }
        let attempt = client.download(source).and_then(|bytes| {
            verified(model, Some(source), &bytes).map_err(|error| anyhow!("what arrived {error}"))
        });
        let error = match attempt {
            Ok(found) => {
                causes.iter().for_each(|cause| warn!("took another source, after {cause}"));
                return Ok(found);
            }
            Err(error) => error,
        };
        silent = error.is::<NoAnswer>().then_some(source.hub);
        let cause = format!("{}: {error}", hub::shown_endpoint(source.hub));
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }
    Err(causes)
}
