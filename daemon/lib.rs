//! The `diarized` daemon. This crate is internal: the product's interfaces are its command line,
//! routes and events. `ARCHITECTURE.md` is the map.

pub mod audio;
mod captures;
pub mod cli;
mod clock;
pub mod config;
pub mod database;
pub mod diarize;
pub mod engine;
pub mod metrics;
pub mod models;
mod notify;
pub mod protocol;
mod ranged;
pub mod server;
pub mod service;
pub mod stream;
mod text;
pub mod transcriber;
pub mod voices;
pub mod words;
