//! Streams: who may send to one, the task that labels it, and the sockets that listen.
//!
//! [`Streams`] finds a stream by id. Each open one has a task (`task`), which takes a [`Sender`]'s
//! input through `intake` and then `labeller` (the engine and the tracker), and into the stream's
//! `ledger`. HTTP queries read the ledger, and each [`Subscription`] has a queue in it. Clients
//! change it by `naming` and `corrections`, and may add a `transcript`. What is `saved` of the ledger
//! outlives the process, and `meetings` that are over become files.
//! A stream's `transcription` has its speech turned into words.

mod allowance;
mod corrections;
mod handle;
mod index;
mod intake;
mod labeller;
mod lateness;
mod ledger;
mod meetings;
mod naming;
mod recognition;
mod registry;
mod report;
mod saved;
mod sender;
mod subscription;
mod task;
mod transcript;
mod transcription;

pub use self::{
    corrections::Moved,
    handle::{Source, Stream},
    recognition::Recogniser,
    registry::{Request, Streams},
    report::{Report, State},
    saved::seconds_since_1970,
    sender::{Gone, Sender},
    subscription::{Delivery, Subscription},
    transcription::Transcribed,
};
