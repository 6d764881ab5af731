//! `[limits]`: the bound on every size, count and wait.

use std::time::Duration;

use serde::Deserialize;

use crate::ranged::ranged;

ranged! {
    /// How many streams may be open at once.
    StreamLimit(usize), 1..=100_000, "a whole number"
}

ranged! {
    /// A limit on a count.
    Count(usize), 1..=100_000_000, "a whole number"
}

ranged! {
    /// A limit on a size.
    Bytes(usize), 1_024..=1 << 30, "bytes"
}

ranged! {
    /// A limit on a size on disk.
    DiskBytes(usize), 1_024..=1_usize << 40, "bytes"
}

ranged! {
    /// A limit on a sample rate.
    Hertz(u32), 16_000..=192_000, "hertz"
}

ranged! {
    /// A limit on a time, up to a year.
    Seconds(f64), 0.1..=31_536_000.0, "seconds"
}

impl Seconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs_f64(self.get())
    }
}

/// The `[limits]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub streams: StreamLimit,
    pub refuse_when_busy: bool,
    pub subscribers: Count,
    pub connections: Count,
    pub queued_events: Count,
    pub frame_bytes: Bytes,
    pub body_bytes: Bytes,
    pub uploads: Count,
    pub upload_bytes: DiskBytes,
    pub sample_rate: Hertz,
    pub skip_seconds: Seconds,
    pub idle_seconds: Seconds,
    pub return_seconds: Seconds,
    pub turns: Count,
    pub words: Count,
    pub voices: Count,
    pub ended_streams: Count,
    pub ended_seconds: Seconds,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            streams: StreamLimit::new(64),
            refuse_when_busy: true,
            subscribers: Count::new(10_000),
            connections: Count::new(10_000),
            queued_events: Count::new(10_000),
            frame_bytes: Bytes::new(16 << 20),
            body_bytes: Bytes::new(64 << 20),
            uploads: Count::new(16),
            upload_bytes: DiskBytes::new(8 << 30),
            sample_rate: Hertz::new(192_000),
            skip_seconds: Seconds::new(604_800.0),
            idle_seconds: Seconds::new(3_600.0),
            return_seconds: Seconds::new(120.0),
            turns: Count::new(100_000),
            words: Count::new(250_000),
            voices: Count::new(10_000),
            ended_streams: Count::new(256),
            ended_seconds: Seconds::new(3_600.0),
        }
    }
}

impl Limits {
    /// For `streams` streams whose only client is this process: no turn, word or event is ever dropped.
    pub fn in_process(streams: StreamLimit) -> Self {
        let (most, longest) = (Count::new(100_000_000), Seconds::new(31_536_000.0));
        Self {
            streams,
            refuse_when_busy: false,
            queued_events: most,
            turns: most,
            words: most,
            idle_seconds: longest,
            ..Self::default()
        }
    }
}
