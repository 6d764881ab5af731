//! All that the speaker model assumes about an embedder.

use std::{collections::BTreeMap, sync::LazyLock};

use kernels::Embedder;
use serde::Deserialize;

/// `benches/fit.py` fits these, and writes them to `parameters.json`.
///
/// A *similarity* is the cosine between two clusters, corrected for how little was heard of each
/// and for how much each one's own speech varies. It is near 1 for one person. Odds are logarithms.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// With this many seconds of speech, a centroid is half voice and half noise.
    pub noise_seconds: f32,
    /// The usual cosine between two segments of one person that share no audio.
    pub coherence: f32,
    /// The similarity at which one person and two are equally likely.
    pub same_person: f32,
    /// How fast the odds grow with the distance from there.
    pub sharpness: f32,
    /// The odds against a newcomer, before anybody has held the floor.
    pub newcomer: f32,
    /// The odds that the segmentation is worth, at most.
    pub segmentation: f32,
    /// Across a change that the segmentation misses, two voices are embedded in one piece, and each
    /// part may take on some of the other. One such change a second adds this to their similarity.
    /// The fit leaves this and the next alone.
    pub blur: f32,
    /// The cosine between a centroid and a remembered voice that names it.
    pub remembered: f32,
}

impl Parameters {
    /// ResNet34's have not been fitted, so it has CAM++'s.
    pub fn of(embedder: Embedder) -> Self {
        static FITTED: LazyLock<BTreeMap<&str, Parameters>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("parameters.json")).expect("the fit wrote it")
        });
        *FITTED.get(embedder.name()).unwrap_or(&FITTED[Embedder::CamPlusPlus.name()])
    }
}
