//! What clients send and receive: the vocabulary that streams, the server and `diarized send` share.

mod channel_names;
mod event;
mod id;
mod line;
mod message;
mod name;
mod options;
mod problem;
mod rttm;
mod turns;

pub use channel_names::ChannelNames;
pub use event::{EndReason, Event, Frame, Snapshot};
pub use id::StreamId;
pub use line::Line;
pub use message::Message;
pub use name::Name;
pub use options::{Latency, MaxSpeakers, Options, Requested, Separation};
pub use problem::{Code, Problem, Warning, WarningCode};
pub use rttm::{rttm, rttm_as, rttm_named};
pub use turns::Turns;
