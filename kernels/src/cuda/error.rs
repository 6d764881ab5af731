//! Why a GPU could not be opened, and what to do about it.

use super::Gpu;
use crate::Fault;

#[derive(Clone, Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "no NVIDIA driver was found (libcuda.so.1 cannot be loaded). Install driver 470 or later; \
         a container needs `--gpus all`."
    )]
    NoDriver,
    #[error(
        "the NVIDIA driver is too old: it has CUDA {major}.{minor}, and 11.4 is needed. Install driver 470 or later."
    )]
    OldDriver { major: i32, minor: i32 },
    #[error(
        "the NVIDIA driver sees no GPU. Check `nvidia-smi`, and that CUDA_VISIBLE_DEVICES does not hide it."
    )]
    NoGpu,
    #[error(
        "the NVIDIA driver did not start: {0}. Check `nvidia-smi`; after an update of the driver, reboot."
    )]
    NotReady(Fault),
    #[error("there is no GPU cuda:{ordinal}; the last is cuda:{}. `diarized devices` lists them.", .count - 1)]
    BadOrdinal { ordinal: usize, count: usize },
    #[error(
        "the {} is too old: it has compute capability {}.{}, and {}.{} is needed. {remedy}",
        .gpu.name, .gpu.capability.0, .gpu.capability.1, .needed.0, .needed.1
    )]
    OldGpu { gpu: Gpu, needed: (u32, u32), remedy: &'static str },
    #[error(
        "too little memory is free on the {gpu}: {streams} streams need {} MiB, and {} MiB are free. \
         Lower the stream limit, or stop another program that uses the GPU (`nvidia-smi` lists them).",
        .needed.div_ceil(1 << 20), .free >> 20
    )]
    Memory { gpu: String, streams: usize, needed: usize, free: usize },
    #[error(transparent)]
    Device(#[from] Fault),
}

impl OpenError {
    /// The machine seems to have no NVIDIA GPU at all, rather than one that is unusable.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::NoDriver | Self::NoGpu)
    }
}
