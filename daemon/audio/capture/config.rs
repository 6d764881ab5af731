//! A `[[capture]]` table of the configuration.

use serde::Deserialize;

/// One stream, fed from this machine's sound devices.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The stream's id.
    pub stream: String,
    /// The devices to mix.
    pub devices: Vec<String>,
    /// Instead of the one under `[labels]`.
    pub latency: Option<f64>,
    /// Instead of the one under `[labels]`.
    pub max_speakers: Option<usize>,
    /// Seconds without hearing a speaker after which they are forgotten.
    pub forget_after: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            stream: "capture".into(),
            devices: vec![super::DEFAULT.into()],
            latency: None,
            max_speakers: None,
            // Longer than anyone stays quiet in a meeting, shorter than a night.
            forget_after: 7_200.0,
        }
    }
}
