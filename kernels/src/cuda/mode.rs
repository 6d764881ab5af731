//! Which kernels run: the exact ones, or the fast ones of a tier.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::{Gpu, OpenError};

/// How numbers are stored and multiplied. Sums are always fp32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Fp32,
    Fp16,
}

impl Precision {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Fp32 => "fp32",
            Self::Fp16 => "fp16",
        }
    }
}

/// The instructions that the fp16 kernels may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    /// Turing: T4 and RTX 20.
    #[serde(rename = "sm_75")]
    Sm75,
    /// Ampere and everything later.
    #[serde(rename = "sm_80")]
    Sm80,
    /// Hopper alone: H100 and H200. Being no older GPU's tier, it is never asked for by name.
    #[serde(rename = "sm_90a", skip_deserializing)]
    Sm90,
}

impl Tier {
    /// The shared memory that a block gets on the tier's smallest GPU.
    pub(super) fn shared_bytes(self) -> usize {
        match self {
            Self::Sm75 => 64 << 10,
            Self::Sm80 => 99 << 10,
            Self::Sm90 => 227 << 10,
        }
    }

    /// The tier whose choices of variants it shares.
    pub(super) fn tuned_as(self) -> Self {
        if self == Self::Sm90 { Self::Sm80 } else { self }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Precision {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl FromStr for Tier {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Exact,
    Fast(Tier),
}

impl Mode {
    /// Best first.
    pub const ALL: [Mode; 4] =
        [Mode::Fast(Tier::Sm90), Mode::Fast(Tier::Sm80), Mode::Fast(Tier::Sm75), Mode::Exact];

    /// The best mode that the GPU has among those that the options allow.
    pub fn choose(
        gpu: &Gpu,
        precision: Option<Precision>,
        tier: Option<Tier>,
    ) -> Result<Self, OpenError> {
        let allowed: &[Mode] = match (precision, tier) {
            (Some(Precision::Fp32), _) => &[Mode::Exact],
            (_, Some(tier)) => &[Mode::Fast(tier)],
            (Some(Precision::Fp16), None) => &Mode::ALL[..3],
            (None, None) => &Mode::ALL,
        };
        let runs = |mode: &Mode| mode.runs_on(gpu);
        allowed.iter().copied().find(runs).ok_or_else(|| OpenError::OldGpu {
            gpu: gpu.clone(),
            needed: allowed[allowed.len() - 1].capability(),
            remedy: match runs(&Mode::Exact) {
                true => "Leave the precision and the tier unset, to get the best that it can run.",
                false => "Use a newer GPU, or `--device cpu`.",
            },
        })
    }

    fn runs_on(self, gpu: &Gpu) -> bool {
        match self {
            // Later GPUs have dropped these instructions, and drivers before CUDA 12.1 do not know them.
            Self::Fast(Tier::Sm90) => gpu.capability == self.capability() && gpu.cuda >= 12_010,
            _ => gpu.capability >= self.capability(),
        }
    }

    /// The compute capability that the mode's PTX was compiled for.
    fn capability(self) -> (u32, u32) {
        match self {
            Self::Exact => (6, 0),
            Self::Fast(Tier::Sm75) => (7, 5),
            Self::Fast(Tier::Sm80) => (8, 0),
            Self::Fast(Tier::Sm90) => (9, 0),
        }
    }

    pub fn precision(self) -> Precision {
        if self == Self::Exact { Precision::Fp32 } else { Precision::Fp16 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hopper_with_a_driver_that_knows_its_instructions_gets_its_tier() {
        for (capability, cuda, tier) in [
            ((9, 0), 12_010, Tier::Sm90),
            ((9, 0), 12_000, Tier::Sm80),
            ((8, 9), 13_000, Tier::Sm80),
            ((10, 0), 13_000, Tier::Sm80),
            ((12, 0), 13_000, Tier::Sm80),
        ] {
            let (name, ordinal, memory, multiprocessors) = Default::default();
            let gpu = Gpu { ordinal, name, capability, memory, multiprocessors, cuda };
            assert_eq!(Mode::choose(&gpu, None, None).unwrap(), Mode::Fast(tier), "{gpu:?}");
        }
    }
}
