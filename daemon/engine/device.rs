//! Loads the networks onto the device that the configuration asks for.

use std::sync::Arc;

use anyhow::ensure;
use kernels::{
    Backend, Description, Embedder,
    cpu::{self, Cpu},
    cuda::{self, Cuda, Precision},
};
use tracing::warn;

use super::builtin::WithBuiltin;
use crate::{
    config::{self, EngineConfig, PrecisionChoice},
    diarize::Parameters,
    models::{self, Models},
    protocol::{Warning, WarningCode},
};

/// A back end with the networks loaded, and room for a number of streams.
pub struct Device {
    pub backend: Arc<dyn Backend>,
    /// The same back end, if it is a GPU.
    pub gpu: Option<Arc<Cuda>>,
    /// Why `auto` chose the CPU, if it did.
    pub fallback: Option<String>,
    pub embedder: Embedder,
    /// With the builtin embedder: that labels are rough, why, and what cures it.
    pub rough: Option<Warning>,
    pub(super) rings: usize,
}

impl Device {
    /// Blocks, for as long as a download takes if the models are not there yet.
    pub fn open(config: &EngineConfig, rings: usize) -> anyhow::Result<Self> {
        let models = models::load(config.models.as_deref(), config.embedder, &Default::default())?;
        Self::with(models, config, rings)
    }

    /// The same, with models that are at hand.
    pub fn with(models: Models, config: &EngineConfig, rings: usize) -> anyhow::Result<Self> {
        let Models { networks, embedder, rough, .. } = models;
        if embedder == Embedder::ResNet34 {
            warn!(
                "the resnet34 embedder is experimental: its parameters and accuracy are not measured"
            );
        }
        rough.as_ref().inspect(|rough| warn!("{rough}"));
        let rough = rough.map(|message| Warning { code: WarningCode::RoughLabels, message });
        ensure!(
            config.device != config::Device::Cpu || config.precision != PrecisionChoice::Fp16,
            "fp16 needs a GPU, and the device is the CPU: leave the precision at auto"
        );
        ensure!(
            !matches!(config.device, config::Device::Cuda(_))
                || config.precision != PrecisionChoice::Int16,
            "int16 is for the CPU, and the device is a GPU: leave the precision at auto"
        );
        let networks = Arc::new(networks);
        let (mut gpu, mut fallback) = (None, None);
        if config.device != config::Device::Cpu {
            match cuda::open(networks.clone(), gpu_options(config, rings)) {
                Ok(opened) => gpu = Some(Arc::new(opened)),
                Err(error) if config.device == config::Device::Auto => {
                    warn!("running on the CPU: {error}");
                    fallback = Some(error.to_string());
                }
                Err(error) => return Err(error.into()),
            }
        }
        let mut backend: Arc<dyn Backend> = match gpu.clone() {
            Some(gpu) => gpu,
            None => {
                let integers = config.precision == PrecisionChoice::Int16;
                let precision = if integers { cpu::Precision::Int16 } else { cpu::Precision::Fp32 };
                Arc::new(Cpu::new(&networks, rings, cpu::Instructions::best(), precision))
            }
        };
        if embedder == Embedder::Builtin {
            backend = Arc::new(WithBuiltin::new(backend, rings));
        }
        Ok(Self { backend, gpu, fallback, embedder, rough, rings })
    }

    pub fn description(&self) -> &Description {
        self.backend.description()
    }

    /// The speaker model's parameters for this device's embeddings.
    pub fn parameters(&self) -> Parameters {
        Parameters::of(self.embedder)
    }
}

#[cfg(test)]
impl Device {
    /// One without networks or workers, for streams that only skip.
    pub fn for_silence(limits: &config::Limits) -> Self {
        struct Idle(Description);
        impl Backend for Idle {
            fn description(&self) -> &Description {
                &self.0
            }
            fn workers(&self) -> usize {
                0
            }
            fn worker(&self) -> Result<Box<dyn kernels::Worker>, kernels::Fault> {
                unreachable!("it has no workers")
            }
        }
        let (device, name) = ("cpu".into(), String::new());
        let backend =
            Arc::new(Idle(Description { device, name, precision: "", embedding_len: 4, parts: 1 }));
        let (rings, embedder) = (limits.streams.get(), Embedder::CamPlusPlus);
        Self { backend, gpu: None, fallback: None, rough: None, rings, embedder }
    }
}

/// What the configuration asks of a GPU that is to hold `rings` streams.
pub fn gpu_options(config: &EngineConfig, rings: usize) -> cuda::Options {
    cuda::Options {
        ordinal: if let config::Device::Cuda(ordinal) = config.device { ordinal } else { 0 },
        rings,
        precision: match config.precision {
            PrecisionChoice::Auto | PrecisionChoice::Int16 => None,
            PrecisionChoice::Fp16 => Some(Precision::Fp16),
            PrecisionChoice::Fp32 => Some(Precision::Fp32),
        },
        tier: config.tier,
        tuning: config::cache_directory().map(|cache| cache.join("tuning.json")),
    }
}
