//! Which variant of each kernel runs: as `diarized tune` measured it, as built in, or by rule.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::mode::{Mode, Tier};
use super::program::{Stage, Variant};
use super::ptx;

const FORMAT_VERSION: u32 = 1;
/// What `diarized tune` measured on an H100 or H200, for the sm_80 tier and both embedders.
const H100: &str = include_str!("h100.json");

/// For each kind of stage, the kernel for 1, 2, 4, … items.
pub type Table = BTreeMap<String, Vec<String>>;

#[derive(Clone)]
pub enum Choices {
    Measured(Table),
    /// That variant of every stage, counting round again where there are fewer.
    Forced(usize),
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    /// By the GPU's name and the tier.
    gpus: BTreeMap<String, Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    build: String,
    kernels: Table,
}

impl Choices {
    /// The choices for a GPU. Whatever is wrong with the file is logged, and never stops the start.
    pub fn load(gpu: &str, mode: Mode, path: Option<&Path>) -> Self {
        let Mode::Fast(tier) = mode else { return Self::Measured(Table::new()) };
        // The H200 is the same chip, with other memory.
        let is_known =
            tier.tuned_as() == Tier::Sm80 && ["H100", "H200"].iter().any(|it| gpu.contains(it));
        let mut table = if is_known { built_in() } else { Table::new() };
        if let Some(path) = path {
            match stored(path, gpu, tier) {
                Ok(Entry { build, kernels }) if kernels.is_empty() || build == ptx::build() => {
                    table.extend(kernels)
                }
                Ok(Entry { kernels, .. }) => {
                    tracing::info!(
                        "{} is from another release; `diarized tune` may find faster kernels",
                        path.display()
                    );
                    table = kernels.into_iter().chain(table).collect();
                }
                Err(why) => {
                    tracing::warn!(
                        "ignoring {}: {why}. `diarized tune` writes it anew.",
                        path.display()
                    );
                    return Self::Measured(table);
                }
            }
        }
        if table.is_empty() {
            tracing::info!(
                "the {gpu} runs the default kernels; `diarized tune` may find faster ones"
            );
        }
        Self::Measured(table)
    }

    /// The variant for a stage and a batch class.
    pub fn variant(&self, stage: &Stage, class: usize, multiprocessors: usize) -> Variant {
        let variants = || stage.variants.iter().copied();
        let table = match self {
            Self::Measured(table) => table,
            Self::Forced(index) => return stage.variants[index % stage.variants.len()],
        };
        let measured =
            table.get(&stage.kind).and_then(|kernels| kernels.get(class.ilog2() as usize));
        // Failing a measurement, the largest tile that keeps half the GPU busy, or else the one that comes nearest.
        let blocks = |variant: &Variant| variant.grid.blocks(class * stage.runs_per_item);
        variants()
            .find(|variant| measured.is_some_and(|kernel| kernel == variant.kernel))
            .or_else(|| variants().find(|variant| 2 * blocks(variant) >= multiprocessors))
            .or_else(|| variants().max_by_key(blocks))
            .expect("a stage has a kernel")
    }
}

pub fn built_in() -> Table {
    serde_json::from_str(H100).expect("a test reads it")
}

fn key(gpu: &str, tier: Tier) -> String {
    format!("{gpu}, {}", tier.tuned_as())
}

/// The file's entries; none if there is no file.
fn read(path: &Path) -> Result<BTreeMap<String, Entry>, String> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        other => other.map_err(|error| format!("it cannot be read ({error})"))?,
    };
    match serde_json::from_slice(&bytes).map_err(|error| format!("it is damaged ({error})"))? {
        File { version: FORMAT_VERSION, gpus } => Ok(gpus),
        File { version, .. } => Err(format!("it has format {version}, from another release")),
    }
}

fn stored(path: &Path, gpu: &str, tier: Tier) -> Result<Entry, String> {
    Ok(read(path)?.remove(&key(gpu, tier)).unwrap_or_default())
}

/// Adds measurements to the file. Those of other GPUs and of the other embedder stay.
pub fn save(path: &Path, gpu: &str, tier: Tier, measured: &Table) -> io::Result<()> {
    let mut kernels = stored(path, gpu, tier).unwrap_or_default().kernels;
    kernels.extend(measured.clone());
    let mut gpus = read(path).unwrap_or_default();
    gpus.insert(key(gpu, tier), Entry { build: ptx::build().into(), kernels });
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // Renamed into place, so that a daemon that starts meanwhile never reads half of it.
    let partial = path.with_extension(format!("{}.partial", std::process::id()));
    fs::write(&partial, serde_json::to_vec_pretty(&File { version: FORMAT_VERSION, gpus })?)?;
    fs::rename(partial, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(kind: &str, kernel: &str) -> Table {
        Table::from([(kind.into(), vec![kernel.into()])])
    }

    fn loaded(gpu: &str, tier: Tier, path: &Path) -> Table {
        let Choices::Measured(table) = Choices::load(gpu, Mode::Fast(tier), Some(path)) else {
            panic!()
        };
        table
    }

    #[test]
    fn choices_are_kept_by_gpu_and_tier_and_add_up() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/tuning.json");
        assert_eq!(stored(&path, "T4", Tier::Sm75).unwrap().kernels, Table::new());
        save(&path, "T4", Tier::Sm75, &table("lstm", "lstm_8")).unwrap();
        save(&path, "L4", Tier::Sm80, &table("lstm", "lstm_4")).unwrap();
        save(&path, "T4", Tier::Sm75, &table("conv", "patch_32")).unwrap();
        assert_eq!(loaded("L4", Tier::Sm80, &path), table("lstm", "lstm_4"));
        assert_eq!(loaded("L4", Tier::Sm75, &path), Table::new());
        assert_eq!(
            loaded("T4", Tier::Sm75, &path).into_values().flatten().collect::<Vec<_>>(),
            ["patch_32", "lstm_8"]
        );
    }

    #[test]
    fn the_file_of_release_33bbed8_opens_whole_and_outlasts_tuning_another_gpu() {
        let released = include_str!("../../../tests/released/33bbed8/tuning.json");
        let entry = &serde_json::from_str::<serde_json::Value>(released).unwrap()["gpus"]["NVIDIA L4, sm_80"];
        let choices: Table = serde_json::from_value(entry["kernels"].clone()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tuning.json");
        fs::write(&path, released).unwrap();
        save(&path, "T4", Tier::Sm75, &table("lstm", "lstm_8")).unwrap();
        assert_eq!(loaded("NVIDIA L4", Tier::Sm80, &path), choices);
    }

    #[test]
    fn another_releases_choices_yield_to_those_built_in() {
        let folder = tempfile::tempdir().unwrap();
        let (path, gpu) = (folder.path().join("tuning.json"), "NVIDIA H100 PCIe");
        save(&path, gpu, Tier::Sm80, &table("lstm", "lstm_8")).unwrap();
        assert_eq!(loaded(gpu, Tier::Sm90, &path)["lstm"], ["lstm_8"]);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(ptx::build(), "0123")).unwrap();
        assert_eq!(loaded(gpu, Tier::Sm80, &path), built_in());
    }

    #[test]
    fn a_newer_or_damaged_file_is_ignored_and_can_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (path, gpu) = (folder.path().join("tuning.json"), "NVIDIA H100 PCIe");
        save(&path, gpu, Tier::Sm80, &table("old", "old")).unwrap();
        let good = fs::read_to_string(&path).unwrap();
        for (text, why) in [
            (good.replace("\"version\": 1", "\"version\": 2"), "format 2"),
            (good[..good.len() / 2].into(), "damaged"),
            (String::new(), "damaged"),
        ] {
            fs::write(&path, text).unwrap();
            assert!(stored(&path, gpu, Tier::Sm80).unwrap_err().contains(why), "{why}");
            assert_eq!(loaded(gpu, Tier::Sm80, &path), built_in());
            save(&path, gpu, Tier::Sm80, &table("new", "new")).unwrap();
            assert_eq!(stored(&path, gpu, Tier::Sm80).unwrap().kernels, table("new", "new"));
        }
    }
}
