//! A stream's options, as a sender asks for them and as they then stand.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{ChannelNames, Problem};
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
    /// A number of speakers that a stream may have at one time.
    MaxSpeakers(usize), 1..=MAX_SPEAKERS, "a whole number"
}

ranged! {
    /// How readily similar voices are told apart.
    Separation(f64), 0.0..=1.0, "a number"
}

/// The query of an audio socket.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Requested {
    /// How samples are written. Default: `s16le`.
    pub encoding: Option<Encoding>,
    /// Sample frames a second, 8000 to 192000. Default: 16000. Compressed audio needs none.
    pub sample_rate: Option<u32>,
    /// Interleaved channels, 1 to 8, which are mixed to one unless `multichannel`. Default: 1.
    pub channels: Option<u16>,
    /// Each channel has its own speakers.
    #[serde(skip_serializing_if = "Not::not")]
    pub multichannel: bool,
    /// With `multichannel`, the name of each channel's speakers, with commas between: `Me,Them`.
    #[serde(
        skip_serializing_if = "ChannelNames::is_empty",
        with = "super::channel_names::as_text"
    )]
    #[param(value_type = String)]
    pub channel_names: ChannelNames,
    /// 0.25 to 5 seconds. Default: the daemon's, 1 unless configured.
    pub latency: Option<Latency>,
    /// How many people there are, over all channels.
    pub num_speakers: Option<MaxSpeakers>,
    /// How many there are at least.
    pub min_speakers: Option<MaxSpeakers>,
    /// Default: the daemon's.
    pub max_speakers: Option<MaxSpeakers>,
    /// 0 to 1: the higher, the more readily similar voices are two people. Default: the daemon's.
    pub separation: Option<Separation>,
    /// Have the daemon's transcriber turn its speech into words.
    #[serde(skip_serializing_if = "Not::not")]
    pub transcribe: bool,
    /// Go on with a stream that exists, taking it over from any other sender.
    pub resume: bool,
    /// Offer to send 24 s more again after a restart, so that it changes no label.
    pub rewind: bool,
    /// This socket also gets the stream's kept words, as `transcript` events.
    #[serde(skip_serializing_if = "Not::not")]
    pub transcript: bool,
}

impl Requested {
    /// Fills in what the sender left out, and refuses options that contradict each other.
    pub fn or(
        &self,
        latency: Latency,
        max_speakers: Option<MaxSpeakers>,
    ) -> Result<Options, Problem> {
        let encoding = self.encoding.unwrap_or(Encoding::S16le);
        let format =
            Format::new(encoding, self.sample_rate.unwrap_or(16_000), self.channels.unwrap_or(1));
        let format = format.map_err(Problem::bad_request)?;
        self.check_counts()?;
        self.check_names(format.channels)?;
        // What a sender knows beats the daemon's default.
        let least = self.min_speakers.map_or(1, MaxSpeakers::get);
        let default_most = max_speakers.map(|most| MaxSpeakers::new(most.get().max(least)));
        Ok(Options {
            format,
            multichannel: self.multichannel,
            channel_names: self.channel_names.clone(),
            latency: self.latency.unwrap_or(latency),
            min_speakers: self.num_speakers.or(self.min_speakers),
            max_speakers: self.num_speakers.or(self.max_speakers).or(default_most),
            separation: self.separation,
            transcribe: self.transcribe,
        })
    }

    /// Refuses counts of speakers that cannot all hold.
    pub fn check_counts(&self) -> Result<(), Problem> {
        let counts = [
            ("min_speakers", self.min_speakers),
            ("num_speakers", self.num_speakers),
            ("max_speakers", self.max_speakers),
        ];
        let given = Vec::from_iter(counts.iter().filter_map(|&(name, n)| Some((name, n?.get()))));
        match given.array_windows().find(|[(_, lower), (_, upper)]| lower > upper) {
            Some([(one, more), (other, fewer)]) => Err(Problem::bad_request(format!(
                "{one} is {more} and {other} is {fewer}, which cannot both hold"
            ))),
            None => Ok(()),
        }
    }

    fn check_names(&self, channels: u16) -> Result<(), Problem> {
        let names = self.channel_names.len();
        if names > 0 && !self.multichannel {
            Err(Problem::bad_request("channel_names needs multichannel, or the channels are mixed"))
        } else if names > channels.into() {
            Err(Problem::bad_request(format!(
                "channel_names has {names} names, for {channels} channel(s)"
            )))
        } else {
            Ok(())
        }
    }
}

/// A stream's options. They hold for its whole life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Options {
    #[serde(flatten)]
    pub format: Format,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub multichannel: bool,
    #[serde(default, skip_serializing_if = "ChannelNames::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub channel_names: ChannelNames,
    pub latency: Latency,
    /// `num_speakers` shows as both this and `max_speakers`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_speakers: Option<MaxSpeakers>,
    pub max_speakers: Option<MaxSpeakers>,
    /// Absent if it is the daemon's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub separation: Option<Separation>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub transcribe: bool,
}

impl Options {
    /// The audio for which the engine has one window to compute, if every channel has sound.
    pub fn window_spacing(&self) -> Samples {
        Samples(self.latency.hop().0 / self.separate_channels() as u64)
    }

    /// How many channels are labelled, each by itself.
    pub fn separate_channels(&self) -> usize {
        if self.multichannel { self.format.channels.into() } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Under a daemon whose `max_speakers` is 4.
    fn options(query: &str) -> Result<Options, String> {
        let requested: Requested = serde_urlencoded::from_str(query).map_err(|e| e.to_string())?;
        requested.or(Latency::new(1.0), Some(MaxSpeakers::new(4))).map_err(|it| it.message)
    }

    #[test]
    fn what_a_sender_knows_beats_the_daemons_most_and_contradictions_are_refused() {
        for (query, least, most) in [
            ("", None, 4),
            ("num_speakers=6", Some(6), 6),
            ("min_speakers=2", Some(2), 4),
            ("min_speakers=5", Some(5), 5),
            ("min_speakers=2&num_speakers=3&max_speakers=9", Some(3), 3),
        ] {
            let Options { min_speakers, max_speakers, .. } = options(query).unwrap();
            let counts = [min_speakers, max_speakers].map(|count| count.map(MaxSpeakers::get));
            assert_eq!(counts, [least, Some(most)], "{query}");
        }
        for (query, cause) in [
            ("min_speakers=3&max_speakers=2", "min_speakers is 3 and max_speakers is 2"),
            ("min_speakers=3&num_speakers=2", "min_speakers is 3 and num_speakers is 2"),
            ("num_speakers=3&max_speakers=2", "num_speakers is 3 and max_speakers is 2"),
            ("channels=2&channel_names=Me", "needs multichannel"),
            ("multichannel=true&channel_names=Me,You", "2 names, for 1 channel"),
            ("multichannel=true&channel_names=S2", "another speaker's id"),
            ("multichannel=true&channels=9", "from 1 to 8"),
        ] {
            assert!(options(query).unwrap_err().contains(cause), "{query}");
        }
    }

    #[test]
    fn channel_names_pass_through_a_query_and_the_store() {
        let query =
            "channels=3&multichannel=true&channel_names=%2CAnn+Lee&resume=false&rewind=false";
        let requested: Requested = serde_urlencoded::from_str(query).unwrap();
        assert_eq!(serde_urlencoded::to_string(requested).unwrap(), query);
        let options = options("channels=3&multichannel=true&channel_names=,+Ann+Lee,").unwrap();
        let names =
            [0, 1, 2].map(|channel| options.channel_names.of(channel).map(|it| it.as_str()));
        assert_eq!(names, [None, Some("Ann Lee"), None]);
        let stored = serde_json::to_string(&options).unwrap();
        assert_eq!(serde_json::from_str::<Options>(&stored).unwrap(), options);
    }
}
