//! Time in a stream, as whole counts, so that it never drifts.

use std::ops::{Add, AddAssign, Mul, Sub};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Samples a second, everywhere past the resampler.
pub const SAMPLE_RATE: u64 = 16_000;
const SAMPLES_PER_MILLI: u64 = SAMPLE_RATE / 1_000;

/// A time since the stream began, or a length, in samples at 16 kHz. Subtraction stops at zero.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Samples(pub u64);

impl Samples {
    /// Exactly that many milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis * SAMPLES_PER_MILLI)
    }

    /// The nearest sample. Negative times and NaN give zero.
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * SAMPLE_RATE as f64).round() as u64)
    }

    /// In seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / SAMPLE_RATE as f64
    }

    /// That many sample frames at another rate, rounded up.
    pub fn of_frames(frames: u64, rate: u32) -> Self {
        Self((u128::from(frames) * u128::from(SAMPLE_RATE)).div_ceil(rate.into()) as u64)
    }

    /// How many whole sample frames that is at another rate.
    pub fn frames_at(self, rate: u32) -> u64 {
        (u128::from(self.0) * u128::from(rate) / u128::from(SAMPLE_RATE)) as u64
    }

    /// Rounded down, so that no label lies past the audio.
    pub const fn millis(self) -> Millis {
        Millis(self.0 / SAMPLES_PER_MILLI)
    }
}

impl Mul<u64> for Samples {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

/// A turn's time, in whole milliseconds; in JSON, seconds. Subtraction stops at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = f64, as = Seconds, description = "Seconds of audio since the stream began.")]
pub struct Millis(pub u64);

impl Millis {
    /// Later than any stream.
    pub const MAX: Self = Self(u64::MAX);

    /// The nearest millisecond. Negative times and NaN give zero.
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * 1e3).round() as u64)
    }

    /// In seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e3
    }
}

impl Serialize for Millis {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.seconds())
    }
}

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        f64::deserialize(deserializer).map(Self::from_seconds)
    }
}

macro_rules! arithmetic {
    ($time:ty) => {
        impl Add for $time {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $time {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sub for $time {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }
    };
}

arithmetic!(Samples);
arithmetic!(Millis);

/// A step of the grid on which labels change, counted from the start of the stream.
pub(super) type Tick = i64;
/// About a segmentation frame, which is 17 ms.
const MILLIS_PER_TICK: u64 = 20;
pub(super) const SAMPLES_PER_TICK: i64 = (MILLIS_PER_TICK * SAMPLES_PER_MILLI) as i64;

/// That many seconds, in ticks.
pub(super) const fn ticks(seconds: f32) -> Tick {
    (seconds * 1e3 / MILLIS_PER_TICK as f32).round() as Tick
}

/// That many ticks, in seconds.
pub(super) fn seconds(ticks: Tick) -> f32 {
    ticks as f32 * (MILLIS_PER_TICK as f32 / 1e3)
}

impl Millis {
    /// The first tick that begins at this time or later.
    pub(super) fn tick(self) -> Tick {
        self.0.div_ceil(MILLIS_PER_TICK) as Tick
    }

    /// When a tick begins.
    pub(super) fn of(tick: Tick) -> Self {
        Self(tick.max(0) as u64 * MILLIS_PER_TICK)
    }
}
