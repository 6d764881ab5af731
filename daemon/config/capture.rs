//! A `[[capture]]` table of the configuration.

use anyhow::{Context, ensure};
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    audio::capture,
    protocol::{ChannelNames, Latency, MaxSpeakers, Requested, Separation, StreamId},
    ranged::ranged,
};

/// More than a desk has. Each device costs a thread and a few megabytes.
const MAX_DEVICES: usize = 8;

ranged! {
    /// How long a speaker may be silent and still be known: from a minute to a year.
    ForgetAfter(f64), 60.0..=31_536_000.0, "seconds"
}

/// One stream, fed from this machine's sound devices.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaptureConfig {
    /// The stream's id.
    pub stream: StreamId,
    /// The devices, which are mixed unless `multichannel`.
    #[serde(deserialize_with = "devices")]
    pub devices: Vec<String>,
    /// Each device is a channel, with its own speakers.
    pub multichannel: bool,
    /// The name of each device's speakers.
    pub channel_names: ChannelNames,
    /// How many people there are.
    pub num_speakers: Option<MaxSpeakers>,
    /// How many there are at least.
    pub min_speakers: Option<MaxSpeakers>,
    /// Instead of the one under `[labels]`.
    pub latency: Option<Latency>,
    /// Instead of the one under `[labels]`.
    pub max_speakers: Option<MaxSpeakers>,
    /// Instead of the one under `[labels]`.
    pub separation: Option<Separation>,
    /// When a silent speaker is forgotten.
    pub forget_after: ForgetAfter,
}

impl Default for CaptureConfig {
    fn default() -> Self {
        Self {
            stream: StreamId::like("capture"),
            devices: vec![capture::DEFAULT.into()],
            multichannel: false,
            channel_names: ChannelNames::default(),
            num_speakers: None,
            min_speakers: None,
            latency: None,
            max_speakers: None,
            separation: None,
            // Longer than anyone stays quiet in a meeting, shorter than a night.
            forget_after: ForgetAfter::new(7_200.0),
        }
    }
}

impl CaptureConfig {
    /// The interleaved channels of its audio.
    pub fn channels(&self) -> u16 {
        if self.multichannel { self.devices.len() as u16 } else { 1 }
    }

    /// The options of its stream.
    pub fn requested(&self) -> Requested {
        Requested {
            channels: Some(self.channels()),
            multichannel: self.multichannel,
            channel_names: self.channel_names.clone(),
            latency: self.latency,
            num_speakers: self.num_speakers,
            min_speakers: self.min_speakers,
            max_speakers: self.max_speakers,
            separation: self.separation,
            ..Requested::default()
        }
    }
}

/// Refuses captures that could never run, whatever is plugged in.
pub fn validate_captures(captures: &[CaptureConfig]) -> anyhow::Result<()> {
    for (index, capture @ CaptureConfig { stream, devices, .. }) in captures.iter().enumerate() {
        ensure!(cfg!(feature = "capture"), capture::NOT_BUILT);
        validate_devices(devices)?;
        let options = capture.requested().or(Latency::new(1.0), None);
        options.with_context(|| format!("cannot capture the stream {stream}"))?;
        ensure!(
            captures[..index].iter().all(|earlier| earlier.stream != *stream),
            "two [[capture]] tables feed the stream {stream}: give each its own `stream`, or list their `devices` in one"
        );
    }
    Ok(())
}

fn validate_devices(devices: &[String]) -> anyhow::Result<()> {
    ensure!(
        (1..=MAX_DEVICES).contains(&devices.len()),
        "a capture mixes 1 to {MAX_DEVICES} devices, not {}",
        devices.len()
    );
    for (index, name) in devices.iter().enumerate() {
        ensure!(
            !name.trim().is_empty(),
            "a device's name is empty: give `default`, or a name from `diarized devices`"
        );
        ensure!(!devices[..index].contains(name), "the device {name:?} is given twice");
    }
    Ok(())
}

/// Checked while parsing, so that the error names the line.
fn devices<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let devices = Vec::deserialize(deserializer)?;
    validate_devices(&devices).map_err(D::Error::custom)?;
    Ok(devices)
}
