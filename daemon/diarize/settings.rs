//! What a user may choose, and the thresholds that go with each embedder.

use super::Samples;

/// The most speakers that a stream tells apart at one time.
pub const MAX_SPEAKERS: usize = 128;

/// How far `separation` moves the likeness that counts as one voice. At 0 it joins similar people
/// on a telephone line; at 1 it splits an actor's moods.
const SEPARATION_RANGE: f32 = 0.3;

/// How one stream is tracked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How long after a sound its label is due, from 0.25 s to half a window.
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
    /// How far apart windows end.
    pub fn hop(&self) -> Samples {
        self.latency.min(Samples::from_millis(500))
    }

    /// The likeness above which two voices are one person's.
    pub(super) fn same_voice(&self) -> f32 {
        self.thresholds.same_voice + SEPARATION_RANGE * (self.separation - 0.5)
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

/// All that the tracker assumes about an embedder.
///
/// Most are *likenesses*: the cosine between two voices, scaled up to what it would be if both had
/// been heard for ever. So one threshold serves for a single piece and for an hour of speech.
#[derive(Debug, PartialEq)]
pub struct Thresholds {
    /// With this many seconds of speech, an embedding is half voice and half noise.
    pub(super) noise_seconds: f32,
    /// The likeness between one person's voice and another's, above which they are taken for one.
    pub(super) same_voice: f32,
    /// The usual likeness between two people.
    pub(super) strangers: f32,
    /// The likeness of a piece to the run of overlapping pieces that it goes on with.
    pub(super) same_run: f32,
    /// The cosine from one piece to the next, while one person talks on alone.
    pub(super) steady: f32,
    /// Below this, that cosine is of overlap, noise or scraps, which found no speaker.
    pub(super) unsteady: f32,
    /// The cosine between a speaker's centroid and a remembered voice that names them.
    pub recognise: f32,
}

/// For CAM++, measured on the recordings of `docs/accuracy.md`.
pub static CAMPPLUS: Thresholds = Thresholds {
    // A piece's cosine to its speaker is about 0.55 at 0.7 s, and 0.74 at 1.5 s.
    noise_seconds: 1.3,
    // Different people reach 0.6 on a telephone line. One person's utterances seldom fall below 0.75.
    same_voice: 0.7,
    strangers: 0.3,
    // Pieces that share audio are more alike than that alone explains: about 1.5.
    same_run: 0.9,
    steady: 0.85,
    unsteady: 0.65,
    // Between recordings, one person scores 0.54 or more, and people on different lines 0.45 or less.
    recognise: 0.55,
};

/// For ResNet34. Its accuracy has not been measured, so these are CAM++'s.
pub static RESNET34: Thresholds = Thresholds { ..CAMPPLUS };
