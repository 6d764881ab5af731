//! The networks of `diarized`: each described once, as a plan, and run on the CPU or on CUDA.

mod backend;

pub use backend::*;
