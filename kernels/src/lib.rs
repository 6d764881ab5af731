//! The networks of `diarized`: each described once, as a plan, and run on the CPU or on CUDA.

mod backend;
pub mod checkpoint;
pub mod cpu;
pub mod cuda;
pub mod networks;
pub mod plan;

pub use backend::*;
pub use networks::{Embedder, Networks};
