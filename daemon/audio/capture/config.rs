//! A `[[capture]]` table of the configuration.

use anyhow::ensure;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    protocol::{Latency, MaxSpeakers, StreamId},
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
pub struct Config {
    /// The stream's id.
    pub stream: StreamId,
    /// The devices to mix.
    #[serde(deserialize_with = "devices")]
    pub devices: Vec<String>,
    /// Instead of the one under `[labels]`.
    pub latency: Option<Latency>,
    /// Instead of the one under `[labels]`.
    pub max_speakers: Option<MaxSpeakers>,
    /// When a silent speaker is forgotten.
    pub forget_after: ForgetAfter,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            stream: StreamId::like("capture"),
            devices: vec![super::DEFAULT.into()],
            latency: None,
            max_speakers: None,
            // Longer than anyone stays quiet in a meeting, shorter than a night.
            forget_after: ForgetAfter::new(7_200.0),
        }
    }
}

/// Refuses captures that could never run, whatever is plugged in.
pub fn validate(captures: &[Config]) -> anyhow::Result<()> {
    for (index, Config { stream, devices, .. }) in captures.iter().enumerate() {
        ensure!(cfg!(feature = "capture"), super::NOT_BUILT);
        validate_devices(devices)?;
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
