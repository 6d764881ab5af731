//! A stream as everyone but its own task sees it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc};

use super::{
    Subscription, lateness::Lateness, ledger::Ledger, subscription::Signals, task::Command,
};
use crate::{
    audio::capture,
    diarize::{Millis, Speaker, SpeakerId},
    protocol::{Code, Name, Problem, StreamId, Warning, WarningCode},
};

/// Where a stream's audio comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A client.
    Socket,
    /// This machine's sound devices. No client can take such a stream over.
    Capture,
    /// A client of diart's protocol. It cannot come back, so such a stream is never saved.
    Diart,
}

/// One stream, open or ended.
pub struct Stream {
    id: StreamId,
    source: Source,
    pub(super) ledger: Mutex<Ledger>,
    /// Held to change a name, and by the tracker for each step, so that it never merges two
    /// speakers whose names it has not seen. Readers do not wait for it.
    pub(super) naming: Mutex<()>,
    pub(super) inputs: Mutex<Vec<capture::Input>>,
    pub(super) lateness: Mutex<Lateness>,
    /// Closed once the task has finished.
    pub(super) commands: mpsc::Sender<Command>,
    pub(super) advanced: Notify,
}

impl Stream {
    pub(super) fn new(
        id: StreamId,
        source: Source,
        ledger: Ledger,
    ) -> (Arc<Self>, mpsc::Receiver<Command>) {
        let (commands, received) = mpsc::channel(1);
        let (ledger, inputs, advanced) = (Mutex::new(ledger), Mutex::default(), Notify::new());
        let lateness = Mutex::default();
        (
            Arc::new(Self {
                id,
                source,
                ledger,
                naming: Mutex::default(),
                inputs,
                lateness,
                commands,
                advanced,
            }),
            received,
        )
    }

    pub fn id(&self) -> &StreamId {
        &self.id
    }

    pub fn source(&self) -> Source {
        self.source
    }

    pub fn has_ended(&self) -> bool {
        self.ledger.lock().end.is_some()
    }

    pub fn subscribe(self: &Arc<Self>) -> Subscription {
        let signals = Arc::new(Signals::default());
        let key = self.ledger.lock().subscribe(signals.clone());
        Subscription { stream: self.clone(), key, signals }
    }

    /// Returns when the labels have reached `time`, or will go no further.
    pub async fn labelled_to(&self, time: Millis) {
        loop {
            let advanced = self.advanced.notified();
            if self.ledger.lock().labelled >= time {
                return;
            }
            tokio::select! {
                () = advanced => {}
                () = self.commands.closed() => return,
            }
        }
    }

    /// Names a speaker, and tells every subscriber.
    pub fn name(&self, speaker: SpeakerId, name: Name) -> Result<(), Problem> {
        let _naming = self.naming.lock();
        let named = self.ledger.lock().name(speaker, name);
        let missing = || {
            format!(
                "stream {} has no speaker {speaker}; they may have been merged into another",
                self.id
            )
        };
        named.then_some(()).ok_or_else(|| Problem::new(Code::NotFound, missing()))
    }

    /// What the tracker has learnt of a speaker's voice, unless it has dropped or forgotten them.
    pub fn voiceprint(&self, speaker: SpeakerId) -> Option<Speaker> {
        self.ledger.lock().roster.speakers.get(&speaker).cloned()
    }

    /// Shows a warning in the stream's report, and sends the first of its kind as an event.
    pub fn warn(&self, code: WarningCode, message: impl Into<String>) {
        self.ledger.lock().warn(Warning { code, message: message.into() });
    }

    /// Takes a warning back, as its cause has gone.
    pub fn withdraw(&self, code: WarningCode) {
        self.ledger.lock().warnings.retain(|warning| warning.code != code);
    }

    /// Says how a capture's devices are doing.
    pub fn set_inputs(&self, inputs: Vec<capture::Input>) {
        *self.inputs.lock() = inputs;
    }
}
