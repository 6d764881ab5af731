//! Turns sockets, files and sound devices into 16 kHz samples.
//!
//! Each source gives a mix or interleaved frames at its own rate ([`PcmDecoder`], [`Recording`]),
//! and one [`Resampler`] takes it from there. [`Crosstalk`] parts the channels.

pub mod capture;
mod compressed;
mod container;
mod crosstalk;
mod downmix;
mod level;
mod noise;
mod pace;
mod pcm;
mod recording;
mod resample;

pub use compressed::{CompressedDecoder, Decoded};
pub use container::{CONTAINER_BYTES, OtherFormat, container};
pub use crosstalk::Crosstalk;
pub use level::LevelControl;
pub use noise::NoiseWatch;
pub use pace::PaceWatch;
pub use pcm::{Encoding, Format, FormatError, MOST_CHANNELS, PcmDecoder};
pub use recording::Recording;
pub use resample::Resampler;

/// The rate that the networks were trained at, in hertz.
pub const SAMPLE_RATE: u32 = crate::diarize::SAMPLE_RATE as u32;
