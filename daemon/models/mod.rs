//! Finds the networks' weights: in a folder, in the cache, or on their publishers' hubs.

mod cache;
mod catalog;
mod folder;
mod hub;

use std::path::{Path, PathBuf};

use kernels::checkpoint::{Checkpoint, Error};
use kernels::{Embedder, Networks, networks};

use catalog::Model;

/// Reads the networks from the folder `dir`, or else from the cache, which it fills as needed.
pub fn load(dir: Option<&Path>, embedder: Embedder) -> anyhow::Result<Networks> {
    Ok(find_all(dir, embedder, Download::IfNeeded)?.0)
}

/// Like [`load`], but downloads nothing.
pub fn load_offline(dir: Option<&Path>, embedder: Embedder) -> anyhow::Result<Networks> {
    Ok(find_all(dir, embedder, Download::Never)?.0)
}

/// Downloads and verifies as [`load`] does, and returns the files that it would use.
pub fn fetch(dir: Option<&Path>, embedder: Embedder) -> anyhow::Result<Vec<PathBuf>> {
    Ok(find_all(dir, embedder, Download::IfNeeded)?.1)
}

#[derive(Clone, Copy, PartialEq)]
enum Download {
    IfNeeded,
    Never,
}

/// Makes a network's plan, and so proves that a checkpoint holds that network.
type Planner<'a, T> = &'a dyn Fn(&Checkpoint) -> Result<T, Error>;

fn find_all(
    dir: Option<&Path>,
    embedder: Embedder,
    download: Download,
) -> anyhow::Result<(Networks, Vec<PathBuf>)> {
    let model = match embedder {
        Embedder::CamPlusPlus => &catalog::CAMPPLUS,
        Embedder::ResNet34 => &catalog::RESNET34,
    };
    let (segmentation, first) =
        find(&catalog::SEGMENTATION, dir, download, &networks::segmentation)?;
    let (embedder, second) = find(model, dir, download, &|checkpoint| embedder.plan(checkpoint))?;
    Ok((Networks { segmentation, embedder }, vec![first, second]))
}

fn find<T>(
    model: &Model,
    dir: Option<&Path>,
    download: Download,
    planner: Planner<'_, T>,
) -> anyhow::Result<(T, PathBuf)> {
    match dir {
        Some(dir) => folder::find(model, dir, planner),
        None => cache::find(model, download, planner),
    }
}
