//! The pure core: values in, events out. It knows no socket, thread, clock or GPU.
//!
//! Each hop, a window's segmentation becomes an [`Activity`], [`select_pieces`] says what to embed,
//! and both make an [`Observation`]. The stream's [`Tracker`] turns observations into [`Change`]s,
//! and a [`Timeline`] applies those as a client would.
//!
//! In each of the tracker's `channels`, `tracks` joins the windows and cuts their speech into
//! [`Segment`]s, and the speaker `model` says whose each segment is. A [`Checkpoint`] is what is stored of both.

mod activity;
pub mod builtin;
mod change;
mod channels;
mod checkpoint;
mod constraint;
mod model;
mod observation;
mod parameters;
mod segment;
mod selection;
mod settings;
mod spans;
mod time;
mod timeline;
mod tracker;
mod tracks;
pub(crate) mod vector;

pub use activity::Activity;
pub use change::{Change, SpeakerId, Turn};
pub use checkpoint::{Checkpoint, Learnt, Roster, Speaker};
pub use constraint::{Constraint, Corrected};
pub use observation::Observation;
pub use parameters::Parameters;
pub use segment::Segment;
pub use selection::{Selection, select_pieces};
pub use settings::{MAX_SPEAKERS, Settings};
pub use spans::Spans;
pub use time::{Millis, SAMPLE_RATE, Samples};
pub use timeline::Timeline;
pub use tracker::{LEAD_IN, Tracker};

#[cfg(test)]
mod tests;
