//! The CUDA back end: our own kernels, run through the driver alone.
//!
//! `lower` turns each plan into a `Program`: packed weights, and kernel launches over a workspace.
//! A worker captures that program as one graph for each batch class (1, 2, 4, … items) and from
//! then on only replays it. The kernels are in `kernels/cu`.

mod device;
mod driver;
mod error;
mod gpu;
mod lower;
mod mode;
mod probe;
mod profile;
mod program;
mod ptx;
mod runner;
mod trace;
mod tune;
mod tuning;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub use error::OpenError;
pub use gpu::{Gpu, gpus};
pub use mode::{Precision, Tier};
pub use profile::Profile;
pub use trace::Traced;
pub use tune::Tuned;

use crate::plan::EmbedderPlan;
use crate::{Backend, Description, Fault, Networks, Worker};
use device::Device;
use driver::Memory;
use tuning::Choices;
use worker::CudaWorker;

/// Which GPU to open, and how to run on it.
#[derive(Clone, Debug)]
pub struct Options {
    pub ordinal: usize,
    /// The stream limit. Batch classes and workspaces are sized to it.
    pub rings: usize,
    /// By default fp16, if the GPU has the instructions for it.
    pub precision: Option<Precision>,
    /// By default the highest that the GPU has. It means nothing in fp32.
    pub tier: Option<Tier>,
    /// The file in which `diarized tune` keeps its choices.
    pub tuning: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self { ordinal: 0, rings: 64, precision: None, tier: None, tuning: None }
    }
}

/// A GPU with the networks loaded and the rings allocated.
pub struct Cuda {
    description: Description,
    device: Arc<Device>,
    rings: Arc<Memory>,
    choices: Choices,
}

/// Opens a GPU, having checked that there is room on it for the rings and all workers.
pub fn open(networks: Arc<Networks>, options: Options) -> Result<Cuda, OpenError> {
    let (device, rings) = Device::open(&networks, &options)?;
    let result = networks.embedder.as_ref().map(EmbedderPlan::result);
    let description = Description {
        device: format!("cuda:{}", options.ordinal),
        name: device.gpu.name.clone(),
        precision: device.mode.precision().name(),
        embedding_len: result.map_or(0, |shape| shape.channels),
        parts: result.map_or(1, |shape| shape.time),
    };
    let choices = Choices::load(&device.gpu.name, device.mode, options.tuning.as_deref());
    Ok(Cuda { description, device: Arc::new(device), rings: Arc::new(rings), choices })
}

impl Cuda {
    /// The most windows in a worker's batch.
    pub fn max_windows(&self) -> usize {
        self.device.segmentation.max_items
    }

    /// The most kernels that any step can choose from.
    pub fn variants(&self) -> usize {
        self.device.stages().map(|stage| stage.variants.len()).max().unwrap_or(1)
    }

    /// A worker whose every step runs its `variant`th kernel, counting round again if it has fewer.
    pub fn worker_with_variant(&self, variant: usize) -> Result<Box<dyn Worker>, Fault> {
        Ok(Box::new(CudaWorker::new(
            &self.device,
            Arc::clone(&self.rings),
            &Choices::Forced(variant),
        )?))
    }
}

impl Backend for Cuda {
    fn description(&self) -> &Description {
        &self.description
    }

    fn workers(&self) -> usize {
        self.device.workers
    }

    fn worker(&self) -> Result<Box<dyn Worker>, Fault> {
        Ok(Box::new(CudaWorker::new(&self.device, Arc::clone(&self.rings), &self.choices)?))
    }
}
