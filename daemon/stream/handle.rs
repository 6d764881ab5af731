//! A stream as everyone but its own task sees it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc, watch};

use super::{
    Subscription, Transcribed, lateness::Lateness, ledger::Ledger, subscription::Signals,
    task::Command,
};
use crate::{
    audio::capture,
    diarize::{Millis, Speaker, SpeakerId},
    protocol::{StreamId, Warning, WarningCode},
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
    /// A whole recording. It always waits behind live audio, and a restart keeps it only if it had ended.
    Upload,
    /// A recording that came by OpenAI's route. It goes with its reply, and is never saved.
    Openai,
}

impl Source {
    /// Whether all its audio is at hand, and can wait.
    pub fn is_recording(self) -> bool {
        matches!(self, Self::Upload | Self::Openai)
    }
}

/// One stream, open or ended.
pub struct Stream {
    id: StreamId,
    source: Source,
    pub(super) ledger: Mutex<Ledger>,
    /// Held for a name or a correction, and by the tracker for each step, so that no step goes
    /// against one that it has not seen. Readers do not wait for it.
    pub(super) naming: Mutex<()>,
    pub(super) inputs: Mutex<Vec<capture::Input>>,
    pub(super) lateness: Mutex<Lateness>,
    /// Closed once the task has finished.
    pub(super) commands: mpsc::Sender<Command>,
    pub(super) advanced: Notify,
    pub(super) transcribed: watch::Sender<Transcribed>,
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
                transcribed: watch::Sender::default(),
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
        Subscription { stream: self.clone(), key, signals, told: Mutex::default() }
    }

    pub fn labelled(&self) -> Millis {
        self.ledger.lock().labelled
    }

    /// How its transcription stands, now and later.
    pub fn transcribed(&self) -> watch::Receiver<Transcribed> {
        self.transcribed.subscribe()
    }

    /// Returns when the labels have reached `time`, or will go no further.
    pub async fn labelled_to(&self, time: Millis) {
        loop {
            let advanced = self.advanced.notified();
            if self.labelled() >= time {
                return;
            }
            tokio::select! {
                () = advanced => {}
                () = self.commands.closed() => return,
            }
        }
    }

    /// What the tracker has learnt of a speaker's voice, unless it has dropped or forgotten them.
    pub fn voiceprint(&self, speaker: SpeakerId) -> Option<Speaker> {
        let ledger = self.ledger.lock();
        ledger.roster.speakers.get(&speaker).filter(|_| ledger.knows(speaker)).cloned()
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
