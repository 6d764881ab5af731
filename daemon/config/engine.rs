//! `[engine]`: which networks run, and on what.

use std::{path::PathBuf, str::FromStr};

use kernels::Embedder;
use serde::Deserialize;

/// The `[engine]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EngineConfig {
    pub device: Device,
    pub precision: PrecisionChoice,
    pub tier: Option<kernels::cuda::Tier>,
    pub embedder: EmbedderChoice,
    pub models: Option<PathBuf>,
}

/// Where the networks run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Device {
    /// The first GPU if it can be used, else the CPU.
    #[default]
    Auto,
    Cpu,
    /// This GPU, or an error.
    Cuda(usize),
}

impl FromStr for Device {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => (other
                .strip_prefix("cuda:")
                .and_then(|ordinal| ordinal.parse().ok())
                .map(Self::Cuda))
            .ok_or_else(|| {
                "expected auto, cpu, cuda, or cuda:N with N from `diarized devices`".into()
            }),
        }
    }
}

/// What tells voices apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum EmbedderChoice {
    /// CAM++. If the cache is used and CAM++ cannot be had, the builtin one.
    #[default]
    Auto,
    /// This one, or an error.
    Named(Embedder),
}

impl EmbedderChoice {
    /// The embedder, unless it has to fall back.
    pub fn preferred(self) -> Embedder {
        if let Self::Named(embedder) = self { embedder } else { Embedder::CamPlusPlus }
    }
}

impl FromStr for EmbedderChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Embedder::ALL.into_iter().find(|embedder| embedder.name() == text);
        (named.map(Self::Named).or((text == "auto").then_some(Self::Auto)))
            .ok_or_else(|| "expected `auto`, `campplus`, `resnet34` or `builtin`".into())
    }
}

/// The arithmetic of the networks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum PrecisionChoice {
    /// fp16 on a GPU that has it, and otherwise fp32.
    #[default]
    Auto,
    /// Tensor cores, with fp32 accumulation.
    Fp16,
    /// 16-bit integers, on a CPU: faster, and nearly exact.
    Int16,
    /// The exact mode.
    Fp32,
}
