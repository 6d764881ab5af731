//! A stream's options, as a sender asks for them and as they then stand.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use crate::{
    audio::{Encoding, Format},
    diarize::{MAX_SPEAKERS, Samples, Settings},
    ranged::ranged,
};

ranged! {
    /// Seconds after a sound at which its label is due, at most, computing aside.
    Latency(f64), 0.25..=5.0, "seconds"
}

impl Latency {
    pub fn samples(self) -> Samples {
        Samples::from_seconds(self.get())
    }

    /// How far apart a stream's windows end at this latency.
    pub fn hop(self) -> Samples {
        Settings { latency: self.samples(), ..Settings::default() }.hop()
    }
}

ranged! {
    /// The most speakers that a stream may have at one time.
    MaxSpeakers(usize), 1..=MAX_SPEAKERS, "a whole number"
}

/// The query of an audio socket.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Requested {
    /// How samples are written. Default: `s16le`.
    pub encoding: Option<Encoding>,
    /// Sample frames a second, 8000 to 192000. Default: 16000.
    pub sample_rate: Option<u32>,
    /// Interleaved channels, 1 to 8, which are mixed to one. Default: 1.
    pub channels: Option<u16>,
    /// 0.25 to 5 seconds. Default: the daemon's, 1 unless configured.
    pub latency: Option<Latency>,
    /// Default: the daemon's.
    pub max_speakers: Option<MaxSpeakers>,
    /// Go on with a stream that exists, taking it over from any other sender.
    pub resume: bool,
    /// Offer to send 24 s more again after a restart, so that it changes no label.
    pub rewind: bool,
}

impl Requested {
    /// Fills in what the sender left out.
    pub fn or(
        self,
        latency: Latency,
        max_speakers: Option<MaxSpeakers>,
    ) -> Result<Options, Problem> {
        let encoding = self.encoding.unwrap_or(Encoding::S16le);
        let format =
            Format::new(encoding, self.sample_rate.unwrap_or(16_000), self.channels.unwrap_or(1));
        Ok(Options {
            format: format.map_err(Problem::bad_request)?,
            latency: self.latency.unwrap_or(latency),
            max_speakers: self.max_speakers.or(max_speakers),
        })
    }
}

/// A stream's options. They hold for its whole life.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Options {
    #[serde(flatten)]
    pub format: Format,
    pub latency: Latency,
    pub max_speakers: Option<MaxSpeakers>,
}
