//! Loads the networks onto the device that the configuration asks for.

use std::sync::Arc;

use kernels::{Backend, Description, Embedder, cpu};
use tracing::warn;

use crate::{
    config::{self, EmbedderChoice, EngineConfig},
    diarize::{CAMPPLUS, RESNET34, Thresholds},
    models,
};

/// A back end with the networks loaded, and room for a number of streams.
pub struct Device {
    pub backend: Arc<dyn Backend>,
    /// Why `auto` chose the CPU, if it did.
    pub fallback: Option<String>,
    pub(super) rings: usize,
    embedder: EmbedderChoice,
}

impl From<EmbedderChoice> for Embedder {
    fn from(choice: EmbedderChoice) -> Self {
        match choice {
            EmbedderChoice::Campplus => Self::CamPlusPlus,
            EmbedderChoice::Resnet34 => Self::ResNet34,
        }
    }
}

impl Device {
    /// Blocks, for as long as a download takes if the models are not there yet.
    pub fn open(config: &EngineConfig, rings: usize) -> anyhow::Result<Self> {
        if config.embedder == EmbedderChoice::Resnet34 {
            warn!(
                "the resnet34 embedder is experimental: its thresholds and accuracy are not measured"
            );
        }
        anyhow::ensure!(
            !matches!(config.device, config::Device::Cuda(_)),
            "this build has no CUDA back end"
        );
        let networks = Arc::new(models::load(config.models.as_deref(), config.embedder.into())?);
        Ok(Self {
            backend: Arc::new(cpu::open(networks, rings)),
            fallback: None,
            rings,
            embedder: config.embedder,
        })
    }

    pub fn description(&self) -> &Description {
        self.backend.description()
    }

    /// The tracker's thresholds for this device's embeddings.
    pub fn thresholds(&self) -> &'static Thresholds {
        match self.embedder {
            EmbedderChoice::Campplus => &CAMPPLUS,
            EmbedderChoice::Resnet34 => &RESNET34,
        }
    }
}
