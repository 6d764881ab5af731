//! Begins a stream's transcription, and waits for its words.

use std::{future::pending, sync::Arc};

use super::Task;
use crate::{
    protocol::WarningCode,
    stream::{Recogniser, transcription::Transcription},
    transcriber::Fields,
};

impl Task {
    /// Of a new stream, with what its request adds to the options.
    pub fn begin(&mut self, hints: Fields, recogniser: Option<Arc<dyn Recogniser>>) {
        self.labeller.recogniser = recogniser.or(self.labeller.recogniser.take());
        self.start_transcription(hints);
    }

    /// Of a stream that began before the daemon did.
    pub fn restore(&mut self) {
        self.restored = true;
        self.start_transcription(Fields::new());
    }

    /// A capture keeps its stream when the operator gives the daemon a transcriber, or takes it away.
    pub(super) fn set_transcribe(&mut self, transcribe: bool) {
        if std::mem::replace(&mut self.stream.ledger.lock().options.transcribe, transcribe)
            == transcribe
        {
            return;
        }
        self.stream.withdraw(WarningCode::NotTranscribed);
        self.start_transcription(Fields::new());
    }

    fn start_transcription(&mut self, hints: Fields) {
        if !self.stream.ledger.lock().options.transcribe {
            return;
        }
        match self.streams.transcriber() {
            Ok(transcriber) => {
                let (stream, start) = (self.stream.clone(), self.intake.windower.position());
                let transcription = Transcription::new(transcriber, stream, hints, start);
                self.labeller.transcription = Some(transcription);
            }
            Err(problem) => {
                self.stream.ledger.lock().write_off();
                self.stream.warn(WarningCode::NotTranscribed, problem.message);
            }
        }
    }

    pub(super) fn has_all_words(&self) -> bool {
        self.labeller.transcription.as_ref().is_none_or(Transcription::is_idle)
    }

    /// Returns when the transcription may have got further, and never without one.
    pub(super) fn transcribed(&self) -> impl Future<Output = ()> + use<> {
        let changed = self.labeller.transcription.as_ref().map(Transcription::changed);
        async {
            let Some(changed) = changed else { return pending().await };
            changed.await;
        }
    }

    pub(super) async fn last_words(&mut self) {
        while !self.has_all_words() {
            self.transcribed().await;
        }
    }
}
