//! What a user may choose, and the thresholds that go with each embedder.

use super::Samples;

/// The most speakers that a stream tells apart at one time.
pub const MAX_SPEAKERS: usize = 128;

/// How one stream is tracked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How long after a sound its label is due, from `MIN_LATENCY` to `MAX_LATENCY`.
    pub latency: Samples,
    /// The most speakers to tell apart, from 1 to `MAX_SPEAKERS`.
    pub max_speakers: Option<usize>,
    /// From 0 to 1: the higher, the more readily similar voices count as two people.
    pub separation: f32,
    /// A speaker who is silent for this long is forgotten, and gets a new id if they return.
    pub forget_after: Option<Samples>,
    /// Those of the embedder in use.
    pub thresholds: &'static Thresholds,
}

impl Settings {
    /// The shortest latency, at which a stream costs twice the usual hops.
    pub const MIN_LATENCY: Samples = Samples::from_millis(250);
    /// The longest latency: half a window.
    pub const MAX_LATENCY: Samples = Samples::from_millis(5_000);

    /// How far apart windows end.
    pub fn hop(&self) -> Samples {
        self.latency.min(Samples::from_millis(500))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            latency: Samples::from_millis(1_000),
            max_speakers: None,
            separation: 0.5,
            forget_after: None,
            thresholds: &CAMPPLUS,
        }
    }
}

/// Cosines between embeddings, which differ from one embedder to the next.
#[derive(Debug, PartialEq)]
pub struct Thresholds {
    /// A piece this close to a centroid is that speaker's.
    pub join: f32,
    /// Two unmatched pieces this close are one new speaker.
    pub found: f32,
    /// Two centroids this close are one speaker.
    pub merge: f32,
    /// A stream's centroid this close to a remembered voice is that person.
    pub recognise: f32,
}

/// For CAM++.
pub static CAMPPLUS: Thresholds =
    Thresholds { join: 0.45, found: 0.5, merge: 0.7, recognise: 0.55 };

/// For ResNet34. Not measured.
pub static RESNET34: Thresholds =
    Thresholds { join: 0.4, found: 0.45, merge: 0.65, recognise: 0.5 };
