//! Scenarios against the real binary, one to a file. They are one program, so that it is linked once.

mod basics;
mod faults;
pub mod harness;
mod labels;
mod machine;
mod models;
mod released;
mod sidecar;
mod transcriber;
