//! `--models DIR`: weights that the user brings. Nothing is written, and no network is used.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use kernels::checkpoint::{Checkpoint, MAX_BYTES};
use tracing::warn;

use super::Missing;
use super::catalog::Model;

/// Takes the first file that exists: the model's safetensors, or else one of its sources.
pub fn find<P>(model: &Model<P>, dir: &Path) -> Result<(P, PathBuf), Missing> {
    if dir.is_file() {
        let remedy = "Give --models the folder that holds it.".into();
        return Err(Missing { cause: format!("{} is a file", dir.display()), remedy });
    }
    for name in model.names() {
        let path = dir.join(name);
        let refuse = |why: String| missing(format!("{} {why}", path.display()), model, name, dir);
        let bytes = match File::open(&path).and_then(read_bounded) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(refuse(format!("cannot be read: {error}"))),
        };
        let plan = Checkpoint::parse(&bytes).and_then(|checkpoint| (model.plan)(&checkpoint));
        let plan = plan.map_err(|error| refuse(error.to_string()))?;
        match (model.original_of(name).map(|source| source.verify(&bytes)), model.known_answer) {
            (Some(Ok(())), _) | (None, None) => {}
            (Some(Err(error)), Some(_)) => return Err(refuse(error.to_string())),
            (Some(Err(error)), None) => warn!("{} {error}", path.display()),
            (None, Some(check)) => {
                check(&plan).unwrap_or_else(|error| warn!("{} {error}", path.display()))
            }
        }
        return Ok((plan, path));
    }
    let lack = if dir.is_dir() { "has no" } else { "does not exist, so there is no" };
    let name = model.sources[0].name;
    Err(missing(format!("the model folder {} {lack} {name}", dir.display()), model, name, dir))
}

/// Reads one byte more than a checkpoint may have, at most, so that the parser can refuse it.
pub fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn missing<P>(cause: String, model: &Model<P>, name: &str, dir: &Path) -> Missing {
    let save = model.source(name).unwrap_or(&model.sources[0]).save_in(dir);
    Missing { cause, remedy: format!("Save {save}, or leave out --models to have it downloaded.") }
}
