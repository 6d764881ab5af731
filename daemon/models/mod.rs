//! Finds the networks' weights: in a folder, in the cache, or on the hubs.

mod cache;
mod catalog;
mod folder;
mod hub;

use std::path::{Path, PathBuf};
use std::time::Duration;

use kernels::{Embedder, Networks};

pub use self::hub::{Download, Progress};
use self::{catalog::Model, hub::Client};
use crate::config::EmbedderChoice;

/// The embeddings that CAM++ gives for a piece: one for each of so many equal parts.
const PARTS: usize = 3;

/// How long a hub may be silent. A slow download takes as long as it needs.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same, where the start can do without the file. Behind a firewall every start pays this.
const SHORT_PATIENCE: Duration = Duration::from_secs(5);

/// What an engine is to run.
pub struct Models {
    pub networks: Networks,
    pub embedder: Embedder,
    /// With the builtin embedder: that labels are rough, why, and what cures it.
    pub rough: Option<String>,
    /// Where the weights were read from.
    pub files: Vec<PathBuf>,
}

/// Reads the models from the folder `dir`, or else from the cache, which it fills as needed.
pub fn load(
    dir: Option<&Path>,
    choice: EmbedderChoice,
    progress: &Progress,
) -> anyhow::Result<Models> {
    Ok(find_all(dir, choice, Some(Client { patience: PATIENCE, progress }))?)
}

/// Like [`load`], but downloads nothing.
pub fn load_offline(dir: Option<&Path>, choice: EmbedderChoice) -> anyhow::Result<Models> {
    Ok(find_all(dir, choice, None)?)
}

/// Why there are no weights for a network.
#[derive(Debug, thiserror::Error)]
#[error("{cause}\n  {remedy}")]
struct Missing {
    cause: String,
    remedy: String,
}

fn find_all(
    dir: Option<&Path>,
    choice: EmbedderChoice,
    client: Option<Client<'_>>,
) -> Result<Models, Missing> {
    let (segmentation, file) = find(&catalog::SEGMENTATION, dir, client)?;
    let mut models = Models {
        networks: Networks { segmentation, embedder: None },
        embedder: Embedder::Builtin,
        rough: None,
        files: vec![file],
    };
    let model = match choice.preferred() {
        Embedder::CamPlusPlus => &catalog::CAMPPLUS,
        Embedder::ResNet34 => &catalog::RESNET34,
        Embedder::Builtin => {
            let remedy = "For good ones, start again with `--embedder campplus`.";
            return Ok(Models { rough: Some(rough("it was asked for", remedy)), ..models });
        }
    };
    let optional = choice == EmbedderChoice::Auto && dir.is_none();
    let patience = if optional { SHORT_PATIENCE } else { PATIENCE };
    match find(model, dir, client.map(|client| Client { patience, ..client })) {
        Ok((plan, file)) => {
            (models.networks.embedder, models.embedder) =
                (Some(plan.in_parts(PARTS)), choice.preferred());
            models.files.push(file);
        }
        Err(Missing { cause, remedy }) if optional => models.rough = Some(rough(&cause, &remedy)),
        Err(missing) => return Err(missing),
    }
    Ok(models)
}

fn rough(cause: &str, remedy: &str) -> String {
    format!(
        "labels are rough: the builtin embedder is in use, because {cause}. It neither recognises \
         nor stores voices. {remedy}"
    )
}

fn find<P>(
    model: &Model<P>,
    dir: Option<&Path>,
    client: Option<Client<'_>>,
) -> Result<(P, PathBuf), Missing> {
    match dir {
        Some(dir) => folder::find(model, dir),
        None => cache::find(model, client),
    }
}
