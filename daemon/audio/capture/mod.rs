//! Sound devices as one endless 16 kHz signal whose clock is the machine's.
//!
//! ```text
//! device callback ─ ring ─┐                  one `keeper` thread a device opens it, and reopens it
//! device callback ─ ring ─┴─ pump thread: resample each, place it on the clock, mix ─▶ Captured
//! ```

#[cfg(feature = "capture")]
mod card;
#[cfg(feature = "capture")]
mod devices;
#[cfg(feature = "capture")]
mod keeper;
#[cfg(feature = "capture")]
mod mixer;
#[cfg(feature = "capture")]
mod pulse;
#[cfg(feature = "capture")]
mod pump;
#[cfg(feature = "capture")]
mod tap;

use serde::Serialize;

#[cfg(not(feature = "capture"))]
pub use self::absent::{inputs, start};
#[cfg(feature = "capture")]
pub use self::{devices::inputs, pump::start};

/// The input that the desktop's settings, or else ALSA's, make the default.
pub const DEFAULT: &str = "default";
/// What the default output plays.
pub const LOOPBACK: &str = "loopback";

/// Why a build without the feature refuses.
pub const NOT_BUILT: &str =
    "this build of diarized cannot capture sound: build it with the cargo feature `capture`";

/// What a capture gives, in order.
#[derive(Debug, PartialEq)]
pub enum Captured {
    /// The next frames, each with a sample for every channel.
    Audio(Vec<f32>),
    /// This many frames, in which no device gave anything.
    Gap(u64),
    /// How each device is doing; twice a second.
    Status(Vec<Input>),
}

/// One of a capture's devices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Input {
    /// The name in the configuration.
    pub wanted: String,
    /// The device that is really open, if one is.
    pub opened: Option<Opened>,
    /// Why none is open, and what to do about it.
    pub error: Option<String>,
    /// Its recent level in dB below full scale; null while it gives nothing, or only zeros.
    pub level_db: Option<f32>,
    /// How often its audio has been interrupted.
    pub gaps: u64,
    /// How much of its audio those interruptions lost.
    pub gap_seconds: f64,
}

/// An open device.
#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Opened {
    /// Its name in `diarized devices`.
    pub name: String,
    /// What the desktop or the driver calls it.
    pub description: String,
    /// Its own rate, in hertz.
    pub sample_rate: u32,
    /// Its own channels, which are mixed to one.
    pub channels: u16,
}

impl std::fmt::Display for Opened {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, description, sample_rate, channels } = self;
        write!(f, "{name:?} ({description}, {sample_rate} Hz, {channels} ch)")
    }
}

/// A device that can be captured.
#[derive(Debug)]
pub struct Listed {
    /// What `--capture` takes.
    pub name: String,
    /// What the desktop or the driver calls it.
    pub description: String,
    /// [`DEFAULT`] and [`LOOPBACK`], where they stand for this device at present.
    pub aliases: Vec<&'static str>,
}

#[cfg(not(feature = "capture"))]
mod absent {
    use anyhow::{Result, bail};

    /// Always fails in this build.
    pub fn start(_: &[String], _: u16) -> Result<tokio::sync::mpsc::Receiver<super::Captured>> {
        bail!(super::NOT_BUILT)
    }

    /// Always fails in this build.
    pub fn inputs() -> Result<Vec<super::Listed>> {
        bail!(super::NOT_BUILT)
    }
}
