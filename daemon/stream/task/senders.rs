//! A stream's senders come, go and take over.

use tracing::debug;

use super::{Attached, Connection, Task};
use crate::{
    diarize::{LEAD_IN, Samples},
    protocol::{Code, Options, Problem, Requested},
    stream::{Request, Sender, Source, State, Subscription, intake::Intake, sender::Input},
};

/// Past this backlog, what a dropped socket had queued is asked for again instead of taken.
/// Otherwise reconnecting over and over would get round the back-pressure.
const MOST_HOPS_WAITING: usize = 512;

impl Task {
    /// Makes a new sender the only one.
    pub fn connect(&mut self, request: &Requested) -> (Sender, Subscription) {
        self.offer_lead_in(request);
        let (sender, inputs) = Sender::new();
        self.stream.ledger.lock().state = State::Live;
        let subscription = self.stream.subscribe();
        let spacing = self.stream.ledger.lock().options.window_spacing();
        let load =
            (!self.stream.source().is_recording()).then(|| self.streams.engine.load(spacing));
        self.connection = Some(Connection { inputs, key: subscription.key, _load: load });
        self.last_heard = self.streams.clock.now();
        (sender, subscription)
    }

    /// Puts `received` where this sender is to go on from, if a restart leaves a choice.
    fn offer_lead_in(&mut self, request: &Requested) {
        self.stream.ledger.lock().rewinds = request.rewind;
        // A sender that does not resume has other audio.
        if !(request.rewind && request.resume) {
            self.untouched = false;
            if let (frames @ 1.., None) = (self.lead_in_left(), self.ending) {
                self.take(Input::Skip { frames });
            }
        } else if std::mem::take(&mut self.untouched) {
            let options = self.stream.ledger.lock().options.clone();
            let format = options.format;
            let saved = self.restored_frames.saturating_sub(LEAD_IN.frames_at(format.sample_rate));
            let start = self.labeller.rewind(Samples::of_frames(saved, format.sample_rate));
            let frames = start.frames_at(format.sample_rate);
            self.intake = Intake::new(&options, frames);
            self.stream.ledger.lock().input = self.intake.reading();
        }
    }

    pub(super) fn lead_in_left(&self) -> u64 {
        self.restored_frames.saturating_sub(self.intake.reading().frames)
    }

    pub(super) fn disconnect(&mut self) {
        debug!(stream = %self.stream.id(), "the sender left");
        (self.connection, self.last_heard) = (None, self.streams.clock.now());
        self.intake.sender_left();
        let mut ledger = self.stream.ledger.lock();
        (ledger.state, ledger.input) = (State::Waiting, self.intake.reading());
    }

    pub(super) fn attach(&mut self, request: &Request, options: Options) -> Attached {
        let (id, resume, source) = (&request.id, request.options.resume, request.source);
        let busy = |remedy| {
            Err(Problem::new(Code::StreamBusy, format!("stream {id} has a sender: {remedy}")))
        };
        if source != self.stream.source() {
            return busy("it comes from another kind of source, so choose another id");
        }
        if source.is_recording() {
            return busy("choose another id, or delete it first");
        }
        let sender_left =
            self.connection.as_ref().is_none_or(|connection| connection.inputs.is_closed());
        if sender_left && self.intake.windower.waiting() < MOST_HOPS_WAITING {
            // Its last frames, and perhaps its `end`, were received and so must count.
            self.take_queued();
        }
        if !resume && (!sender_left || self.ending.is_some()) {
            return busy("choose another id, or take it over with resume=true");
        }
        if source == Source::Capture {
            self.set_transcribe(options.transcribe);
        }
        let standing = self.stream.ledger.lock().options.clone();
        let same_but_for_defaults = self.restored
            && source == Source::Socket
            && request.options.or(standing.latency, standing.max_speakers).as_ref()
                == Ok(&standing);
        if options != standing && !same_but_for_defaults {
            let standing = serde_json::to_string(&standing).expect("options are plain data");
            let message = format!(
                "stream {id} began with {standing}: come back with those, or delete it first"
            );
            return Err(Problem::new(Code::OptionsDiffer, message));
        }
        if let Some(old) = &self.connection {
            let replaced = Problem::new(
                Code::Replaced,
                "another sender took this stream over with resume=true",
            );
            self.stream.ledger.lock().close_one(old.key, &replaced);
            self.disconnect();
        } else {
            self.labeller.surplus = self.streams.is_too_busy_for(source, &standing);
        }
        self.labeller.forget_after(request.forget_after);
        Ok(self.connect(&request.options))
    }
}
