//! The odds that two clusters are one person: by their embeddings, by what the segmentation heard
//! where one's speech follows the other's, and by how often newcomers have come.

use super::{Cluster, SpeakerModel, cluster::slope};
use crate::diarize::{
    Segment,
    segment::from_byte,
    time::{Tick, ticks},
};

/// With less speech of its own than this, the segmentation's view of a segment is no evidence.
const CLEAR: Tick = ticks(0.2);
/// Too few windows hold two segments that are further apart.
const REACH: Tick = ticks(7.0);
/// Where the segmentation hears no change, that speaks for one person by this much, and a change
/// that it hears speaks for two by the rest of 1. After a pause it often misses a change.
const UNBROKEN: f32 = 0.25;
const AFTER_A_PAUSE: f32 = 0.05;
const PAUSE: Tick = ticks(0.25);
/// That evidence counts for each second of the smaller cluster, as if it had this many more.
const DOUBT_SECONDS: f32 = 2.0;
/// And no more than this many, so that a monologue does not dilute an exchange that came before.
const MOST_SECONDS: f32 = 40.0;
/// It speaks for one person by this much at most: voices that it mixes up once, it mixes up always.
const MOST_FOR_ONE: f32 = 0.1;
/// It also moves the similarity that one person needs, so that it still counts after hours: two
/// people take turns, while one person's two sounds follow each other in long stretches.
const SHIFT: f32 = 0.15;
/// The longer the speakers have held the floor, the rarer a newcomer: by this power of the time.
const SETTLING: f32 = 1.6;
/// Up to this many seconds each. However long a meeting has gone on, somebody may walk in.
const SETTLED_SECONDS: f32 = 120.0;

impl SpeakerModel {
    /// The log odds for one person. `links` is the sum of [`link`] wherever the two meet, and
    /// `prior` is [`Self::prior`].
    pub(super) fn odds(&self, [a, b]: [&Cluster; 2], links: f32, prior: f32) -> f32 {
        let heard = (links / (a.weight.min(b.weight).min(MOST_SECONDS) + DOUBT_SECONDS))
            .clamp(-1.0, MOST_FOR_ONE);
        let parameters = &self.settings.parameters;
        let slope = slope(a.reliability * b.reliability, parameters);
        let by_embeddings = slope * (a.similarity(b) - self.settings.same_person() + SHIFT * heard);
        by_embeddings + parameters.segmentation * heard + prior
    }

    /// The log odds against there being one more speaker.
    pub(super) fn prior(&self) -> f32 {
        let speech: f32 = self.speakers.iter().map(|speaker| speaker.cluster.weight).sum();
        let each = speech / self.speakers.len().max(1) as f32;
        self.settings.parameters.newcomer + SETTLING * each.min(SETTLED_SECONDS).ln_1p()
    }

    /// The clear segments that come before and after a clear one, each with its [`link`].
    pub(super) fn neighbours(&self, index: usize) -> impl Iterator<Item = (usize, f32)> {
        let segment = &self.segments[index];
        let near = |other: &usize| (self.segments[*other].start - segment.start).abs() <= REACH;
        let clear = |other: &usize| is_clear(&self.segments[*other]);
        let before = (0..index).rev().take_while(near).find(clear);
        let after = (index + 1..self.segments.len()).take_while(near).find(clear);
        let both = before.into_iter().chain(after).filter(|_| is_clear(segment));
        both.map(|other| (other, link(segment, &self.segments[other])))
    }
}

pub fn is_clear(segment: &Segment) -> bool {
    Tick::from(segment.alone) >= CLEAR
}

/// What the segmentation says for two neighbours being one person, or if negative against it.
pub fn link(a: &Segment, b: &Segment) -> f32 {
    let same_track: f32 =
        a.votes.iter().zip(b.votes).map(|(&a, b)| from_byte(a) * from_byte(b)).sum();
    match (a.span().start - b.span().end).max(b.span().start - a.span().end) {
        gap if gap <= PAUSE => same_track - 1.0 + UNBROKEN,
        gap if gap <= REACH => same_track - 1.0 + AFTER_A_PAUSE,
        _ => 0.0,
    }
}
