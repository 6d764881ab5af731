//! The pure core: values in, events out. It knows no socket, thread, clock or GPU.
//!
//! Each hop, a window's segmentation becomes an [`Activity`], [`select_pieces`] says what to embed,
//! and both make an [`Observation`]. The stream's [`Tracker`] turns observations into [`Change`]s,
//! and a [`Timeline`] applies those as a client would.
//!
//! Inside the tracker, `speakers` learns who there is, `lanes` says where there is speech and what
//! it sounds like, and `history` puts the two together, at once and again with hindsight.

mod activity;
pub mod builtin;
mod candidate;
mod change;
mod founded;
mod history;
mod lanes;
mod observation;
mod roster;
mod selection;
mod settings;
mod spans;
mod speakers;
mod time;
mod timeline;
mod tracker;
pub(crate) mod vector;
mod voice;
mod workings;

pub use activity::Activity;
pub use change::{Change, SpeakerId, Turn};
pub use observation::Observation;
pub use roster::{Roster, Speaker};
pub use selection::{Selection, select_pieces};
pub use settings::{CAMPPLUS, MAX_SPEAKERS, RESNET34, Settings, Thresholds};
pub use time::{Millis, SAMPLE_RATE, Samples};
pub use timeline::Timeline;
pub use tracker::{LEAD_IN, Tracker};
pub use workings::{NewWorkings, Workings};

#[cfg(test)]
mod tests;
