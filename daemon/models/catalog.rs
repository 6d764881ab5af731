//! Which files hold the weights, and where they are published.

use std::path::Path;

use kernels::checkpoint::{Checkpoint, Error};
use kernels::networks::{self, known_answer};
use kernels::plan::{EmbedderPlan, Plan};
use sha2::{Digest, Sha256};

/// One network's weights, which make a plan `P`.
pub struct Model<P> {
    /// What people call it.
    pub title: &'static str,
    /// The name of its safetensors file, in the cache or in a folder.
    pub safetensors: &'static str,
    /// The files that hold it, the preferred one first.
    pub sources: &'static [Source],
    /// Making the plan proves that a checkpoint holds this network.
    pub plan: fn(&Checkpoint) -> Result<P, Error>,
    /// Where the speaker model was fitted to the published weights, so that no others will do.
    pub known_answer: Option<KnownAnswer<P>>,
}

type KnownAnswer<P> = fn(&P) -> Result<(), Error>;

/// A published file.
pub struct Source {
    /// Its name in a folder.
    pub name: &'static str,
    pub hub: Hub,
    /// From the hub's address on, at a pinned revision.
    pub path: &'static str,
    /// Only for those who have accepted its terms, and send a token.
    pub gated: bool,
    pub sha256: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hub {
    HuggingFace,
    ModelScope,
}

pub const SEGMENTATION: Model<Plan> = Model {
    title: "segmentation-3.0",
    safetensors: "segmentation-3.0.safetensors",
    sources: &[
        Source {
            name: "segmentation-3.0.onnx",
            hub: Hub::HuggingFace,
            path: "onnx-community/pyannote-segmentation-3.0/resolve/733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx",
            gated: false,
            sha256: "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
        },
        Source {
            name: "segmentation-3.0.safetensors",
            hub: Hub::HuggingFace,
            path: "avencera/speakrs-models/resolve/67f963b6a1d94fcd4678948237b3cc8bd69bf1d8/segmentation-3.0.safetensors",
            gated: false,
            sha256: "88e7883cf56f679170e162419efddf970f929915281ebce80e351c42b5a7115d",
        },
        Source {
            name: "segmentation-3.0/pytorch_model.bin",
            hub: Hub::HuggingFace,
            path: "pyannote/segmentation-3.0/resolve/e66f3d3b9eb0873085418a7b813d3b369bf160bb/pytorch_model.bin",
            gated: true,
            sha256: "da85c29829d4002daedd676e012936488234d9255e65e86dfab9bec6b1729298",
        },
    ],
    plan: networks::segmentation,
    known_answer: Some(known_answer::check_segmentation),
};

pub const CAMPPLUS: Model<EmbedderPlan> = Model {
    title: "CAM++",
    safetensors: "campplus_cn_en_common.safetensors",
    sources: &[
        Source {
            name: "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
            hub: Hub::HuggingFace,
            path: "csukuangfj/speaker-embedding-models/resolve/0743f301363dec56491a490f6d6cbc9d67f9a3bf/3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
            gated: false,
            sha256: "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        },
        Source {
            name: "campplus_cn_en_common.pt",
            hub: Hub::ModelScope,
            path: "models/iic/speech_campplus_sv_zh_en_16k-common_advanced/resolve/v1.0.0/campplus_cn_en_common.pt",
            gated: false,
            sha256: "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
        },
    ],
    plan: networks::campplus,
    known_answer: Some(known_answer::check_campplus),
};

pub const RESNET34: Model<EmbedderPlan> = Model {
    title: "ResNet34-LM",
    safetensors: "wespeaker-voxceleb-resnet34-LM.safetensors",
    sources: &[Source {
        name: "wespeaker-voxceleb-resnet34-LM/pytorch_model.bin",
        hub: Hub::HuggingFace,
        path: "pyannote/wespeaker-voxceleb-resnet34-LM/resolve/837717ddb9ff5507820346191109dc79c958d614/pytorch_model.bin",
        gated: false,
        sha256: "366edf44f4c80889a3eb7a9d7bdf02c4aede3127f7dd15e274dcdb826b143c56",
    }],
    plan: |checkpoint| networks::resnet34(checkpoint, networks::LIVE_SPAN),
    known_answer: None,
};

impl<P> Model<P> {
    /// The names that its file may have in a folder, in the order in which they are tried.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let published = self.sources.iter().map(|source| source.name);
        [self.safetensors].into_iter().chain(published.filter(|&name| name != self.safetensors))
    }

    /// The published file of that name.
    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.name == name)
    }

    /// The published file that one of that name must equal. Under the cache's name may lie any form
    /// of the weights, even ones that the user trained.
    pub fn original_of(&self, name: &str) -> Option<&Source> {
        self.source(name).filter(|_| name != self.safetensors)
    }

    /// The plan, if these are the published weights as far as the known answer can tell.
    pub fn checked_plan(&self, checkpoint: &Checkpoint) -> Result<P, Error> {
        let plan = (self.plan)(checkpoint)?;
        self.known_answer.map_or(Ok(()), |check| check(&plan))?;
        Ok(plan)
    }
}

impl Source {
    /// `ADDRESS in DIR`, or `ADDRESS as PATH` if it needs another name, for someone who is to save
    /// it in `dir` by hand.
    pub fn save_in(&self, dir: &Path) -> String {
        let named_so = self.path.rsplit('/').next() == Some(self.name);
        let (how, path) = if named_so { ("in", dir.into()) } else { ("as", dir.join(self.name)) };
        format!("{}/{} {how} `{}`", self.hub.home(), self.path, path.display())
    }

    /// Compares the hash. The error reads on from the file's name.
    pub fn verify(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let (found, wanted) = (format!("{:x}", Sha256::digest(bytes)), self.sha256);
        anyhow::ensure!(
            found == wanted,
            "is not the published file: its SHA-256 is {found}, not {wanted}"
        );
        Ok(())
    }
}

impl Hub {
    pub fn home(self) -> &'static str {
        match self {
            Self::HuggingFace => "https://huggingface.co",
            Self::ModelScope => "https://www.modelscope.cn",
        }
    }

    /// The variable that names a mirror.
    pub fn variable(self) -> &'static str {
        match self {
            Self::HuggingFace => "HF_ENDPOINT",
            Self::ModelScope => "MODELSCOPE_ENDPOINT",
        }
    }
}
