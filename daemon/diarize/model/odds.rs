//! The odds that two clusters are one person: by their embeddings, by what happens where one's
//! speech follows the other's, and by how often newcomers have come.

use std::ops::AddAssign;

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
/// It is what one of two people has of the minute in which they are founded: with more, hindsight
/// would find them older speech, and so merge them again.
const MOST_SECONDS: f32 = 30.0;
/// It speaks for one person by this much at most: voices that it mixes up once, it mixes up always.
const MOST_FOR_ONE: f32 = 0.1;
/// It also moves the similarity that one person needs, so that it still counts after hours: two
/// people take turns, while one person's two sounds follow each other in long stretches.
const SHIFT: f32 = 0.15;
/// The blur of missed changes counts as if the clusters had this many more seconds: a few scraps of
/// anybody's speech touch the rest everywhere.
const BLUR_DOUBT_SECONDS: f32 = 5.0;
/// The longer the speakers have held the floor, the rarer a newcomer: by this power of the time.
const SETTLING: f32 = 1.6;
/// Up to this many seconds each. However long a meeting has gone on, somebody may walk in.
const SETTLED_SECONDS: f32 = 120.0;
/// Where a user's count needs two people, one person needs this much more similarity. So the count
/// decides between voices that have been heard for long, and makes nobody of a few odd syllables.
const COUNTED: f32 = 0.05;

/// What is believed before two clusters are compared.
#[derive(Clone, Copy)]
pub struct Prior {
    /// The log odds against there being one more speaker.
    odds: f32,
    /// The similarity at which one person and two are equally likely.
    same_person: f32,
}

/// A sum over the places where one cluster's speech follows another's.
#[derive(Clone, Copy, Default)]
pub struct Links {
    /// What the segmentation says for their being one person, or if negative against it.
    heard: f32,
    /// How many of them lie within one piece.
    unbroken: f32,
}

impl AddAssign for Links {
    fn add_assign(&mut self, other: Self) {
        self.heard += other.heard;
        self.unbroken += other.unbroken;
    }
}

impl SpeakerModel {
    /// The log odds for one person.
    pub(super) fn odds(&self, [a, b]: [&Cluster; 2], links: Links, prior: Prior) -> f32 {
        let (smaller, parameters) = (a.weight.min(b.weight), &self.settings.parameters);
        let heard = links.heard / (smaller.min(MOST_SECONDS) + DOUBT_SECONDS);
        let heard = heard.clamp(-1.0, MOST_FOR_ONE);
        let blur =
            parameters.blur * links.unbroken / (a.weight.midpoint(b.weight) + BLUR_DOUBT_SECONDS);
        let similarity = a.similarity(b) - blur;
        let slope = slope(a.reliability * b.reliability, parameters);
        let by_embeddings = slope * (similarity - prior.same_person + SHIFT * heard);
        by_embeddings + parameters.segmentation * heard + prior.odds
    }

    /// `counted` says whether a user's count needs the two to be two people.
    pub(super) fn prior(&self, counted: bool) -> Prior {
        let speech: f32 = self.speakers.iter().map(|speaker| speaker.cluster.weight).sum();
        let each = speech / self.speakers.len().max(1) as f32;
        Prior {
            odds: self.settings.parameters.newcomer + SETTLING * each.min(SETTLED_SECONDS).ln_1p(),
            same_person: self.settings.same_person() + COUNTED * f32::from(counted),
        }
    }

    /// The clear segments that come before and after a clear one, each with its [`link`].
    pub(super) fn neighbours(&self, index: usize) -> impl Iterator<Item = (usize, Links)> {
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

/// Of two neighbours.
pub fn link(a: &Segment, b: &Segment) -> Links {
    let same_track: f32 =
        a.votes.iter().zip(b.votes).map(|(&a, b)| from_byte(a) * from_byte(b)).sum();
    match (a.span().start - b.span().end).max(b.span().start - a.span().end) {
        gap if gap <= PAUSE => Links { heard: same_track - 1.0 + UNBROKEN, unbroken: same_track },
        gap if gap <= REACH => Links { heard: same_track - 1.0 + AFTER_A_PAUSE, unbroken: 0.0 },
        _ => Links::default(),
    }
}
