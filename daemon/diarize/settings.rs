//! What a user may choose.

use kernels::Embedder;

use super::{Parameters, Samples};

/// The most speakers that a stream tells apart at one time.
pub const MAX_SPEAKERS: usize = 128;

/// How far `separation` moves the similarity that counts as one person. At 0 it joins similar
/// people on a telephone line; at 1 it splits an actor's moods.
const SEPARATION_RANGE: f32 = 0.3;

/// How one stream is tracked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How long after a sound its label is due, from 0.25 s to half a window.
    pub latency: Samples,
    /// How many people there are known to be, at least.
    pub min_speakers: usize,
    /// The most speakers to tell apart, from 1 to `MAX_SPEAKERS`.
    pub max_speakers: Option<usize>,
    /// From 0 to 1: the higher, the more readily similar voices count as two people.
    pub separation: f32,
    /// A speaker who is silent for this long is forgotten, and gets a new id if they return.
    pub forget_after: Option<Samples>,
    /// Those of the embedder in use.
    pub parameters: Parameters,
}

impl Settings {
    /// How far apart windows end. Where it can, it leaves every label a hop of later audio to go by.
    pub fn hop(&self) -> Samples {
        Samples(self.latency.0 / 2).clamp(Samples::from_millis(250), Samples::from_millis(500))
    }

    /// The similarity at which one person and two are equally likely.
    pub(super) fn same_person(&self) -> f32 {
        self.parameters.same_person + SEPARATION_RANGE * (self.separation - 0.5)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            latency: Samples::from_millis(1_000),
            min_speakers: 1,
            max_speakers: None,
            separation: 0.5,
            forget_after: None,
            parameters: Parameters::of(Embedder::CamPlusPlus),
        }
    }
}
