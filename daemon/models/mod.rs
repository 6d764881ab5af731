//! The networks' weights.

use std::path::Path;

use anyhow::{Context, anyhow};
use kernels::checkpoint::{Checkpoint, Error};
use kernels::{Embedder, Networks, networks};

/// Reads the networks from a folder.
pub fn load(dir: Option<&Path>, embedder: Embedder) -> anyhow::Result<Networks> {
    let dir = dir.context("give the folder of the models with --models")?;
    let name = match embedder {
        Embedder::CamPlusPlus => "campplus_cn_en_common.pt",
        Embedder::ResNet34 => "wespeaker-voxceleb-resnet34-LM/pytorch_model.bin",
    };
    Ok(Networks {
        segmentation: read(
            &dir.join("segmentation-3.0/pytorch_model.bin"),
            networks::segmentation,
        )?,
        embedder: read(&dir.join(name), |checkpoint| embedder.plan(checkpoint))?,
    })
}

fn read<T>(path: &Path, plan: impl Fn(&Checkpoint) -> Result<T, Error>) -> anyhow::Result<T> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Checkpoint::parse(&bytes).and_then(|c| plan(&c)).map_err(|e| anyhow!("{} {e}", path.display()))
}
