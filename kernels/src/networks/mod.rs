//! The three networks. Each is a function from a checkpoint to a plan, whose steps are named after
//! the PyTorch modules that give the same output.

mod bank;
mod builder;
mod campplus;
mod onnx_names;
mod residual;
mod resnet34;
mod segmentation;

pub use campplus::campplus;
pub use resnet34::{LIVE_SPAN, resnet34, seeded_resnet34};
pub use segmentation::segmentation;

use crate::checkpoint::{Checkpoint, Error};
use crate::plan::{EmbedderPlan, Plan};

/// All that a back end runs.
#[derive(Clone, Debug)]
pub struct Networks {
    pub segmentation: Plan,
    pub embedder: EmbedderPlan,
}

/// Which network turns a piece into an embedding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Embedder {
    #[default]
    #[serde(rename = "campplus")]
    CamPlusPlus,
    ResNet34,
}

impl std::str::FromStr for Embedder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::CamPlusPlus, Self::ResNet34].into_iter();
        all.find(|embedder| embedder.name() == text).ok_or("expected campplus or resnet34")
    }
}

impl Embedder {
    /// The name in the configuration, which is also stored beside every embedding.
    pub fn name(self) -> &'static str {
        match self {
            Self::CamPlusPlus => "campplus",
            Self::ResNet34 => "resnet34",
        }
    }

    /// The plan for live streams.
    pub fn plan(self, checkpoint: &Checkpoint) -> Result<EmbedderPlan, Error> {
        match self {
            Self::CamPlusPlus => campplus(checkpoint),
            Self::ResNet34 => resnet34(checkpoint, LIVE_SPAN),
        }
    }
}
