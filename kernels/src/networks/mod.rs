//! The three networks. Each is a function from a checkpoint to a plan, whose steps are named after
//! the PyTorch modules that give the same output.

mod bank;
mod builder;
mod campplus;
pub mod known_answer;
mod onnx_layers;
mod onnx_names;
mod residual;
mod resnet34;
mod segmentation;

pub use bank::povey;
pub use campplus::campplus;
pub use resnet34::{LIVE_SPAN, resnet34, seeded_resnet34};
pub use segmentation::segmentation;

use crate::plan::{EmbedderPlan, Plan};

/// All that a back end runs.
#[derive(Clone, Debug)]
pub struct Networks {
    pub segmentation: Plan,
    /// Without one the back end only segments, and must be given no piece.
    pub embedder: Option<EmbedderPlan>,
}

/// What turns a piece into an embedding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Embedder {
    CamPlusPlus,
    ResNet34,
    /// No network: statistics of the sound, which the daemon computes on the host.
    Builtin,
}

impl Embedder {
    pub const ALL: [Self; 3] = [Self::CamPlusPlus, Self::ResNet34, Self::Builtin];

    /// The name in the configuration, which is also stored beside every embedding.
    pub fn name(self) -> &'static str {
        match self {
            Self::CamPlusPlus => "campplus",
            Self::ResNet34 => "resnet34",
            Self::Builtin => "builtin",
        }
    }
}
