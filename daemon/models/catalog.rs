//! Which files hold the weights, and where they are published.

use sha2::{Digest, Sha256};

/// One network's weights.
pub struct Model {
    /// The name of its safetensors file, in the cache or in a folder.
    pub safetensors: &'static str,
    /// The files that hold it, the preferred one first.
    pub sources: &'static [Source],
    /// The tracker's thresholds were measured on the published weights, so no others will do.
    pub calibrated: bool,
}

/// A published file.
pub struct Source {
    /// Its name in a folder.
    pub name: &'static str,
    pub hub: Hub,
    /// From the hub's address on, at a pinned revision.
    pub path: &'static str,
    /// Only for those who have accepted its terms, and send a token.
    pub gated: bool,
    pub sha256: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hub {
    HuggingFace,
    ModelScope,
}

pub const SEGMENTATION: Model = Model {
    safetensors: "segmentation-3.0.safetensors",
    sources: &[
        Source {
            name: "segmentation-3.0.safetensors",
            hub: Hub::HuggingFace,
            path: "avencera/speakrs-models/resolve/67f963b6a1d94fcd4678948237b3cc8bd69bf1d8/segmentation-3.0.safetensors",
            gated: false,
            sha256: None,
        },
        Source {
            name: "segmentation-3.0/pytorch_model.bin",
            hub: Hub::HuggingFace,
            path: "pyannote/segmentation-3.0/resolve/e66f3d3b9eb0873085418a7b813d3b369bf160bb/pytorch_model.bin",
            gated: true,
            sha256: Some("da85c29829d4002daedd676e012936488234d9255e65e86dfab9bec6b1729298"),
        },
    ],
    calibrated: true,
};

pub const CAMPPLUS: Model = Model {
    safetensors: "campplus_cn_en_common.safetensors",
    sources: &[Source {
        name: "campplus_cn_en_common.pt",
        hub: Hub::ModelScope,
        path: "models/iic/speech_campplus_sv_zh_en_16k-common_advanced/resolve/v1.0.0/campplus_cn_en_common.pt",
        gated: false,
        sha256: Some("92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"),
    }],
    calibrated: true,
};

pub const RESNET34: Model = Model {
    safetensors: "wespeaker-voxceleb-resnet34-LM.safetensors",
    sources: &[Source {
        name: "wespeaker-voxceleb-resnet34-LM/pytorch_model.bin",
        hub: Hub::HuggingFace,
        path: "pyannote/wespeaker-voxceleb-resnet34-LM/resolve/837717ddb9ff5507820346191109dc79c958d614/pytorch_model.bin",
        gated: false,
        sha256: Some("366edf44f4c80889a3eb7a9d7bdf02c4aede3127f7dd15e274dcdb826b143c56"),
    }],
    calibrated: false,
};

impl Source {
    /// Where its publisher keeps it.
    pub fn home(&self) -> String {
        format!("{}/{}", self.hub.home(), self.path)
    }

    /// Compares the hash, if one is known. The error reads on from the file's name.
    pub fn verify(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let Some(wanted) = self.sha256 else { return Ok(()) };
        let found = format!("{:x}", Sha256::digest(bytes));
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
