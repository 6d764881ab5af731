//! The `diarized` daemon. This crate is internal: the product's interfaces are its command line,
//! routes and events. `ARCHITECTURE.md` is the map.

pub mod audio;
pub mod diarize;
