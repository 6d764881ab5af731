//! A stream's state and turns, as queries return them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Source, Stream, ledger::Ledger};
use crate::{
    audio::capture,
    diarize::{Millis, SpeakerId},
    protocol::{Name, Options, StreamId, Turns, Warning, WarningCode},
};

/// Where a stream is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It has a sender.
    Live,
    /// Its sender dropped, and may come back.
    Waiting,
    /// Its turns are final.
    Ended,
}

/// A stream at a glance.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Report {
    pub id: StreamId,
    pub state: State,
    pub source: Source,
    /// For a capture, its devices.
    pub inputs: Vec<capture::Input>,
    pub options: Options,
    /// Seconds of audio taken in, skips included.
    pub received: f64,
    /// When the audio at `received` was taken in, in seconds since 1970 (UTC).
    pub received_at: Option<f64>,
    pub labelled: Millis,
    /// Seconds of audio taken in and not yet labelled. Up to the latency, that is as it should be.
    pub lag: f64,
    /// The input's power over the last quarter of a second, in dB below full scale; null for silence.
    pub level: Option<f32>,
    pub speakers: Vec<SpeakerReport>,
    pub warnings: Vec<Warning>,
    /// It changes whenever `seq` or the kept words do.
    pub version: u64,
}

/// One speaker of a stream.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SpeakerReport {
    pub speaker: SpeakerId,
    pub name: Option<Name>,
    /// From 0. Only in a `multichannel` stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<u8>,
    /// Seconds, over the turns that are kept.
    pub talk_time: Millis,
    pub speaking: bool,
}

impl Stream {
    pub fn report(&self) -> Report {
        let ledger = self.ledger.lock();
        let speakers =
            ledger.timeline.talk_time(ledger.labelled).into_iter().map(|(speaker, talk_time)| {
                SpeakerReport {
                    speaker,
                    name: ledger.names.get(&speaker).cloned(),
                    channel: ledger.channels.get(&speaker).copied(),
                    talk_time,
                    speaking: ledger.timeline.speaking().any(|(id, _)| id == speaker),
                }
            });
        let no_signal = ledger.input.no_signal.then(|| Warning {
            code: WarningCode::NoSignal,
            message: "no signal: the input is all zeros. Is it muted, or the wrong device?".into(),
        });
        Report {
            id: self.id().clone(),
            state: ledger.state,
            source: self.source(),
            inputs: self.inputs.lock().clone(),
            options: ledger.options.clone(),
            received: ledger.furthest(),
            received_at: ledger.received_at.map(super::seconds_since_1970),
            labelled: ledger.labelled,
            lag: ledger.lag(),
            level: ledger.input.level.map(|level| (level * 10.0).round() / 10.0),
            speakers: speakers.collect(),
            warnings: ledger.warnings.iter().cloned().chain(no_signal).collect(),
            version: ledger.version(),
        }
    }

    pub fn state(&self) -> State {
        self.ledger.lock().state
    }

    /// Whether it is open, and its report has a warning or an input's error.
    pub fn is_troubled(&self) -> bool {
        let input_missing = self.inputs.lock().iter().any(|input| input.error.is_some());
        let ledger = self.ledger.lock();
        ledger.state != State::Ended
            && (input_missing || ledger.input.no_signal || !ledger.warnings.is_empty())
    }

    /// Whether its id or a speaker's name, in lower case, holds `text`.
    pub fn mentions(&self, text: &str) -> bool {
        let holds = |whole: &str| whole.to_lowercase().contains(text);
        holds(&self.id().to_string())
            || self.ledger.lock().names.values().any(|name| holds(name.as_str()))
    }

    /// The state, and the seconds taken in and not yet labelled: what is summed over all streams.
    pub fn state_and_lag(&self) -> (State, f64) {
        let ledger = self.ledger.lock();
        (ledger.state, ledger.lag())
    }

    /// The turns between `from` and `to`, cut to fit.
    pub fn turns(&self, from: Millis, to: Millis) -> Turns {
        self.ledger.lock().turns(from, to)
    }

    /// How many channels it keeps apart, unless it mixes them.
    pub fn channels_apart(&self) -> Option<u16> {
        let options = &self.ledger.lock().options;
        options.multichannel.then_some(options.format.channels)
    }
}

impl Ledger {
    pub fn turns(&self, from: Millis, to: Millis) -> Turns {
        let at_home = self.channels.iter().map(|(&speaker, &channel)| (speaker, channel));
        Turns {
            turns: self.timeline.turns(from, to, self.labelled),
            names: self.names.clone(),
            heard_on: at_home.chain(self.guests.iter().copied()).collect(),
            seq: self.seq,
            labelled: self.labelled,
            kept_from: self.timeline.kept_from(),
            ended: self.end.is_some(),
        }
    }
}
