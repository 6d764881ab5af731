//! All that the daemon asks of the place where its streams are saved.

use super::{Increment, Record};
use crate::protocol::StreamId;

/// Holds this daemon's streams. The saver has a thread of its own, so a store may block.
pub(super) trait Store {
    /// Takes the store for this daemon, and returns what it holds. It is called until it succeeds,
    /// and never after that.
    async fn read(&mut self) -> anyhow::Result<Contents>;

    /// Applies all of a batch or none of it. Once it succeeds, no crash undoes it.
    async fn write(&mut self, batch: &Batch) -> Result<(), Failure>;
}

pub(super) struct Contents {
    /// That of the last batch, or 0.
    pub clock: f64,
    /// Whether that batch was its daemon's `last`. If not, clients may have been told more than this.
    pub stopped: bool,
    pub records: Vec<Record>,
}

/// Changes, in the order in which they apply.
#[derive(Default)]
pub(super) struct Batch {
    /// Seconds for which daemons have run on this store, from any origin.
    pub clock: f64,
    /// The daemon stops, and with this batch the store has all that it knew.
    pub last: bool,
    /// Nothing need be written, not even the clock: the store only checks that it is still there.
    pub idle: bool,
    /// Erases every stream: `increments` are all that there are, each from its beginning.
    pub afresh: bool,
    pub erase: Vec<StreamId>,
    pub increments: Vec<Increment>,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// The store holds what it held before.
    Refused(anyhow::Error),
    /// What the store holds is unknown. Batches are `afresh` until one succeeds.
    Lost(anyhow::Error),
}

impl Failure {
    pub fn into_cause(self) -> anyhow::Error {
        let (Self::Refused(cause) | Self::Lost(cause)) = self;
        cause
    }
}
