//! Joins the windows into three tracks, and cuts their speech into segments.
//!
//! Slots mean nothing from one window to the next, so each window's are lined up with the votes so
//! far, and then vote too. A track keeps to one voice for a few seconds, and no longer.

use std::{array, ops::Range};

use kernels::PIECE_FRAMES;

use super::{
    Observation, Segment,
    activity::SLOTS,
    observation::{Part, WINDOW_TICKS},
    segment::{BLOCK, to_byte},
    selection::FRAMES_A_SECOND,
    time::{Tick, seconds, ticks},
    vector::{self, Quantised, dot},
};

/// A window's vote grows over this distance from its edges, where it has heard only one side.
const EDGE: Tick = ticks(1.0);
/// Its vote at the very edge, against 1 further in.
const EDGE_VOTE: f32 = 0.1;
/// In lining slots up, speech counts less by e for each this long before the window's end.
const MEMORY: Tick = ticks(1.5);
/// Somebody speaks where the votes add up to more than the first, and two above the second.
/// The segmentation misses more overlap than it makes up.
const ONE_SPEAKS: f32 = 0.5;
const TWO_SPEAK: f32 = 1.42;
/// A pause up to this long does not end a turn.
const PAUSE: usize = ticks(0.5) as usize;
/// A part's weight falls by e for each this many seconds between its speech and the segment's.
const FADE: f32 = 0.15;
/// It is 1 at the mean distance of a block's own speech from its middle.
const OWN_DISTANCE: f32 = 0.125;
/// Parts that end further from there are distant.
const REACH: Tick = ticks(0.8);
/// Their weight: enough to name a scrap that has no part of its own. They are left out where the
/// near ones weigh more than the second.
const DISTANT: f32 = 0.0014;
const ENOUGH: f32 = 0.7;
/// The weight of a part in which two speak. What the track says alone nearby tells more.
const MIXED: f32 = 0.05;
/// What overlapped speech is worth, against clear speech.
const OVERLAPPED: f32 = 0.3;
const PIECE_SECONDS: f32 = PIECE_FRAMES as f32 / FRAMES_A_SECOND;

const ORDERS: [[usize; SLOTS]; 6] =
    [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// The newest window's stretch of time, as all windows saw it.
#[derive(Clone, Debug)]
pub struct Tracks {
    channel: u8,
    /// The first of its ticks.
    start: Tick,
    /// The probability that each track speaks: a weighted mean over the windows.
    votes: Box<[[f32; WINDOW_TICKS]; SLOTS]>,
    /// The sum of those weights.
    totals: Box<[f32; WINDOW_TICKS]>,
    parts: Vec<Part>,
}

/// A weighted sum of parts.
#[derive(Default)]
struct Blend {
    embedding: Vec<f32>,
    weight: f32,
    /// The weighted sums of how much of each part is the track's, and of the seconds of its piece that are.
    share: f32,
    seconds: f32,
}

impl Blend {
    /// Of a track's speech among some parts, each of which comes with every track's share of it.
    fn of(parts: &[(&Part, [f32; SLOTS])], track: usize, nearness: impl Fn(&Part) -> f32) -> Self {
        let mut blend = Self::default();
        for (part, shares) in parts.iter().filter(|(_, shares)| shares[track] > 0.03) {
            let (share, clarity) = (shares[track], if part.alone { 1.0 } else { MIXED });
            let weight = nearness(part) * share * share * clarity * part.piece_seconds.sqrt();
            if weight > 0.0 {
                vector::add(&mut blend.embedding, weight, &part.embedding);
                blend.weight += weight;
                blend.share += weight * share;
                blend.seconds += weight * share * part.piece_seconds;
            }
        }
        blend
    }

    fn absorb(&mut self, other: &Self) {
        if other.weight > 0.0 {
            vector::add(&mut self.embedding, 1.0, &other.embedding);
            self.weight += other.weight;
            self.share += other.share;
            self.seconds += other.seconds;
        }
    }
}

impl Tracks {
    pub fn new(channel: u8) -> Self {
        let (votes, totals) = (Box::new([[0.0; _]; _]), Box::new([0.0; _]));
        Self { channel, start: -(WINDOW_TICKS as Tick), votes, totals, parts: Vec::new() }
    }

    /// Moves on to the window that ends at a tick.
    pub fn move_to(&mut self, end: Tick) {
        let start = end - WINDOW_TICKS as Tick;
        let gone = (start - self.start).clamp(0, WINDOW_TICKS as Tick) as usize;
        for row in self.votes.iter_mut().chain([&mut *self.totals]) {
            row.copy_within(gone.., 0);
            row[WINDOW_TICKS - gone..].fill(0.0);
        }
        self.start = start;
        self.parts.retain(|part| part.start >= start);
    }

    /// Counts the votes of the window that it has moved to.
    pub fn push(&mut self, window: &Observation) {
        let agreement = self.votes.each_ref().map(|votes| {
            let recent: [f32; WINDOW_TICKS] = array::from_fn(|at| votes[at] * RECENCY[at]);
            // A new voice agrees with no track, and takes the one that has had least to say.
            let taken = 1e-3 * dot(votes, &[1.0; WINDOW_TICKS]) / WINDOW_TICKS as f32;
            window.chances.each_ref().map(|slot| dot(&recent, slot) - taken * dot(&RECENCY, slot))
        });
        let fit = |order: &[usize; SLOTS]| (0..SLOTS).map(|t| agreement[t][order[t]]).sum();
        let order = ORDERS.into_iter().max_by(|a, b| f32::total_cmp(&fit(a), &fit(b)));

        self.totals.iter_mut().zip(&TRUST).for_each(|(total, trust)| *total += trust);
        let steps: [f32; WINDOW_TICKS] = array::from_fn(|at| TRUST[at] / self.totals[at]);
        for (votes, slot) in self.votes.iter_mut().zip(order.into_iter().flatten()) {
            for ((vote, chance), step) in votes.iter_mut().zip(&window.chances[slot]).zip(&steps) {
                *vote += (chance - *vote) * step;
            }
        }
        self.parts.extend(window.parts.iter().cloned());
    }

    /// The segments of the blocks that follow each other from `from` on. Within a block, the one
    /// with the clearest embedding comes first. Speech of which nothing was embedded is left out.
    pub fn segments(&self, from: Tick) -> Vec<Segment> {
        if self.parts.is_empty() {
            return Vec::new();
        }
        let first = (from - self.start).max((from - self.start).rem_euclid(BLOCK)) as usize;
        let (heard, filled) = self.speech(first.saturating_sub(PAUSE + 1));
        let sums = self.running_sums();
        let with_shares = |part| (part, self.shares(part, &sums));
        let near = self.parts.iter().filter(|part| part.end() > self.start + first as Tick - REACH);
        let (near, mut all) = (Vec::from_iter(near.map(with_shares)), None);
        let (mut segments, mut distant) = (Vec::new(), [const { None }; SLOTS]);
        for at in (first..WINDOW_TICKS).step_by(BLOCK as usize) {
            let (start, block) =
                (self.start + at as Tick, at..WINDOW_TICKS.min(at + BLOCK as usize));
            for (track, distant) in distant.iter_mut().enumerate() {
                let mask = filled[block.clone()].iter().rev();
                let mask = mask.fold(0, |mask, tracks| mask << 1 | u32::from(tracks >> track & 1));
                if mask == 0 {
                    continue;
                }
                let middle = start + Tick::from(mask.trailing_zeros() + mask.ilog2() + 1) / 2;
                let mut blend = Blend::of(&near, track, |part| {
                    let is_near = part.start - REACH < middle && middle < part.end() + REACH;
                    if is_near {
                        ((OWN_DISTANCE - part.distance(middle)) / FADE).exp()
                    } else {
                        0.0
                    }
                });
                if blend.weight < ENOUGH {
                    let all = all
                        .get_or_insert_with(|| Vec::from_iter(self.parts.iter().map(with_shares)));
                    blend.absorb(distant.get_or_insert_with(|| Blend::of(all, track, |_| DISTANT)));
                }
                if blend.weight > 0.0 {
                    let number = SLOTS * usize::from(self.channel) + track;
                    let segment =
                        Segment::new(start, number, mask, Quantised::new(&blend.embedding));
                    segments.push(self.weigh(segment, &blend, block.clone(), &heard));
                }
            }
        }
        segments.sort_by_key(|segment| (segment.start, segment.mixed));
        segments
    }

    /// Says how clear a segment's speech is, and what it is worth.
    fn weigh(
        &self,
        mut segment: Segment,
        blend: &Blend,
        block: Range<usize>,
        heard: &[u8],
    ) -> Segment {
        let track = usize::from(segment.track) % SLOTS;
        let (mut votes, mut overlapped, mut sure) = ([0.0; SLOTS], 0, 0.0);
        for at in block.filter(|&at| heard[at] >> track & 1 != 0) {
            let here = self.votes_at(at);
            if heard[at] == 1 << track {
                (0..SLOTS).for_each(|track| votes[track] += here[track]);
                sure += 1.0 - (here.iter().sum::<f32>() - 1.0).abs();
                segment.alone += 1;
            } else {
                votes[track] += here[track];
                overlapped += 1;
            }
        }
        let total = votes.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        segment.votes = votes.map(|vote| to_byte(vote / total));
        segment.mixed = to_byte(1.0 - blend.share / blend.weight);

        // Where the windows doubt that just one person speaks, the embedding is often of noise or
        // of two. Such segments are alike, and would add up to a phantom.
        let sure = if segment.alone > 0 { sure / f32::from(segment.alone) } else { 1.0 };
        let speech = seconds(segment.alone.into()) + OVERLAPPED * seconds(overlapped);
        let context = (blend.seconds / blend.weight / PIECE_SECONDS).sqrt();
        segment.worth = to_byte(speech / seconds(BLOCK) * context * sure.powi(3));
        segment
    }

    fn votes_at(&self, at: usize) -> [f32; SLOTS] {
        self.votes.each_ref().map(|votes| votes[at])
    }

    /// The tracks that speak at each tick from `first` on, a bit each: as heard, and with short
    /// pauses filled. Never more than two speak.
    fn speech(&self, first: usize) -> ([u8; WINDOW_TICKS], [u8; WINDOW_TICKS]) {
        let (mut heard, mut filled) = ([0_u8; WINDOW_TICKS], [0_u8; WINDOW_TICKS]);
        let mut last = [None; SLOTS];
        for at in first..WINDOW_TICKS {
            let votes = self.votes_at(at);
            let expected: f32 = votes.iter().sum();
            let speak = usize::from(expected > ONE_SPEAKS) + usize::from(expected > TWO_SPEAK);
            let ahead = |a: usize, b: usize| votes[a] > votes[b] || votes[a] == votes[b] && a < b;
            let rank = |track| (0..SLOTS).filter(|&other| ahead(other, track)).count();
            for track in (0..SLOTS).filter(|&track| rank(track) < speak) {
                let pause = last[track].replace(at).map_or(at, |last| last + 1)..at;
                for tracks in filled[pause.clone()].iter_mut().filter(|_| pause.len() <= PAUSE) {
                    *tracks |= u8::from(tracks.count_ones() < 2) << track;
                }
                heard[at] |= 1 << track;
            }
            filled[at] = heard[at];
        }
        (heard, filled)
    }

    /// Each track's votes before each tick.
    fn running_sums(&self) -> [[f32; SLOTS]; WINDOW_TICKS + 1] {
        let mut sums = [[0.0; SLOTS]; _];
        for at in 0..WINDOW_TICKS {
            sums[at + 1] = array::from_fn(|track| sums[at][track] + self.votes[track][at]);
        }
        sums
    }

    /// How much of a part is each track's speech, from 0 to 1.
    fn shares(&self, part: &Part, running: &[[f32; SLOTS]]) -> [f32; SLOTS] {
        let before = |tick: Tick| running[WINDOW_TICKS.min((tick - self.start) as usize)];
        let sums = part.stretches().fold([0.0; SLOTS], |sums, Range { start, end }| {
            array::from_fn(|track| sums[track] + before(end)[track] - before(start)[track])
        });
        let total = sums.iter().sum::<f32>().max(part.ticks() as f32);
        sums.map(|sum| sum / total)
    }
}

/// The weight of a window's vote on each of its ticks.
static TRUST: [f32; WINDOW_TICKS] = {
    let (mut trust, mut at) = ([1.0; WINDOW_TICKS], 0);
    while at < EDGE as usize {
        trust[at] = EDGE_VOTE + (1.0 - EDGE_VOTE) * at as f32 / EDGE as f32;
        trust[WINDOW_TICKS - 1 - at] = trust[at];
        at += 1;
    }
    trust
};

/// How much each of its ticks counts in lining its slots up.
static RECENCY: [f32; WINDOW_TICKS] = {
    let (mut recency, mut at) = ([1.0; WINDOW_TICKS], WINDOW_TICKS - 1);
    while at > 0 {
        recency[at - 1] = recency[at] * (1.0 - 1.0 / MEMORY as f32);
        at -= 1;
    }
    recency
};
