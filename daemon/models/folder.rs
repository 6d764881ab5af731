//! `--models DIR`: weights that the user brings. Nothing is written, and no network is used.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use kernels::checkpoint::{Checkpoint, MAX_BYTES};

use super::Planner;
use super::catalog::{Model, Source};

/// Takes the first file that exists: the model's safetensors, or else one of its sources.
pub fn find<T>(model: &Model, dir: &Path, planner: Planner<'_, T>) -> anyhow::Result<(T, PathBuf)> {
    ensure!(
        !dir.is_file(),
        "{} is a file\n  Give --models the folder that holds it.",
        dir.display()
    );
    let preferred = &model.sources[0];
    let published = model.sources.iter().map(|source| (source.name, Some(source)));
    for (name, source) in [(model.safetensors, None)].into_iter().chain(published) {
        let path = dir.join(name);
        let origin = source.unwrap_or(preferred);
        let refuse = |why: String| anyhow!("{} {why}\n  {}", path.display(), remedy(origin, dir));
        let bytes = match File::open(&path).and_then(read_bounded) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(refuse(format!("cannot be read: {error}"))),
        };
        let plan = Checkpoint::parse(&bytes).and_then(|checkpoint| planner(&checkpoint));
        let plan = plan.map_err(|error| refuse(error.to_string()))?;
        match source.map_or(Ok(()), |source| source.verify(&bytes)) {
            Err(error) if model.calibrated => return Err(refuse(error.to_string())),
            Err(error) => tracing::warn!("{} {error}", path.display()),
            Ok(()) => {}
        }
        return Ok((plan, path));
    }
    let lack = if dir.is_dir() { "has no" } else { "does not exist, so there is no" };
    bail!(
        "the model folder {} {lack} {}\n  {}",
        dir.display(),
        preferred.name,
        remedy(preferred, dir)
    )
}

/// Reads one byte more than a checkpoint may have, at most, so that the parser can refuse it.
pub fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn remedy(source: &Source, dir: &Path) -> String {
    format!(
        "Save {} as {}, or leave out --models to have it downloaded.",
        source.home(),
        dir.join(source.name).display()
    )
}
