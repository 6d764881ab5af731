//! The pure core: values in, events out. It knows no socket, thread, clock or GPU.
//!
//! Each hop, a window's segmentation becomes an [`Activity`], [`select_pieces`] says what to embed,
//! and both make an [`Observation`]. The stream's [`Tracker`] turns observations into [`Change`]s,
//! and a [`Timeline`] applies those as a client would.

mod activity;
mod change;
mod piece;
mod roster;
mod settings;
mod spans;
mod time;
mod timeline;
mod tracker;
pub(crate) mod vector;

pub use activity::Activity;
pub use change::{Change, SpeakerId, Turn};
pub use piece::{Observation, Selection, select_pieces};
pub use roster::{Roster, Speaker};
pub use settings::{CAMPPLUS, MAX_SPEAKERS, RESNET34, Settings, Thresholds};
pub use time::{Millis, SAMPLE_RATE, Samples};
pub use timeline::Timeline;
pub use tracker::Tracker;
