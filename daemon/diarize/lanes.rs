//! Where there is speech in a block of time, and what it sounds like.
//!
//! Every window that has seen the block votes. Slots mean nothing from one window to the next, so
//! each window's are first lined up with the votes so far; the lined-up slots are *lanes*.

use std::array;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Observation;
use super::activity::SLOTS;
use super::observation::{Piece, WINDOW_TICKS, Window, offsets};
use super::time::{Tick, seconds, ticks};
use super::vector::{self, Packed, dot};

/// The most ticks in a block. Within one, a lane has one speaker.
pub const BLOCK: Tick = ticks(0.5);
/// How far to either side of a block its lanes are followed, to find pieces of the same voice.
pub const CONTEXT: Tick = ticks(6.0);
/// Slots are lined up by their speech this near the block: further off, windows disagree more.
const NEAR: Tick = ticks(1.5);
/// A window's vote grows over this distance from its edges, where it has heard only one side.
const EDGE: Tick = ticks(2.0);
/// Its vote at the very edge, against 1 further in.
const EDGE_VOTE: f32 = 0.1;
/// Somebody speaks where the expected count of speakers is above this.
const ONE_SPEAKS: f32 = 0.5;
/// Two speak where it is above this.
const TWO_SPEAK: f32 = 1.5;
/// A pause up to this long does not end a turn, unless another speaks in it.
const PAUSE: Tick = ticks(0.5);
/// A piece's weight falls by e for each this many seconds between its speech and the lane's.
const FADE: f32 = 0.5;
/// The same for a block that less than a second has followed, whose pieces mostly lie before it.
const FADE_AT_THE_EDGE: f32 = 0.35;
/// The weight that is left to distant pieces: enough to name a scrap that has no piece of its own.
const DISTANT: f32 = 0.002;
/// The weight of a piece that holds overlapped speech.
const OVERLAPPED: f32 = 0.3;

const ORDERS: [[usize; SLOTS]; 6] =
    [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// One voice's speech within a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lane {
    /// The block's ticks in which it speaks, a bit each.
    pub mask: u32,
    /// The weighted mean of the pieces under it.
    pub embedding: Packed,
}

/// The windows and pieces that can still bear on a block.
#[derive(Clone, Debug, Default)]
pub struct Recent {
    windows: Vec<Arc<Window>>,
    pieces: Vec<Arc<Piece>>,
    /// Before this, the windows have zeros in place of audio that a restart has lost.
    pub heard_from: Tick,
}

impl Recent {
    pub fn push(&mut self, observation: &Observation) {
        self.windows.push(Arc::clone(&observation.window));
        self.pieces.extend(observation.pieces.iter().cloned());
    }

    /// Drops all that bears only on time before `tick`.
    pub fn keep_from(&mut self, tick: Tick) {
        self.windows.retain(|window| window.ticks.end > tick);
        self.pieces.retain(|piece| piece.span.end > tick - CONTEXT);
    }

    /// Where the newest window ends.
    pub fn end(&self) -> Option<Tick> {
        self.windows.last().map(|window| window.ticks.end)
    }

    /// Whether the windows can vote on a block.
    pub fn has_heard(&self, block: &Range<Tick>) -> bool {
        self.heard_from <= block.start && self.end().is_some_and(|end| block.end <= end)
    }

    /// A piece that runs up to `end`, with the newest window.
    pub fn cut_off_at(&self, end: Tick) -> Option<(&Piece, &Window)> {
        let piece = self.pieces.iter().rfind(|piece| piece.span.end + ticks(0.1) >= end)?;
        Some((piece, self.windows.last()?))
    }

    /// The lanes that speak in a block.
    pub fn lanes(&self, block: &Range<Tick>) -> Vec<Lane> {
        let Some(votes) = Votes::gather(&self.windows, block) else { return Vec::new() };
        let fade = if votes.ticks.end - block.end < ticks(1.0) { FADE_AT_THE_EDGE } else { FADE };
        let masks = votes.speech(block).into_iter().enumerate().filter(|&(_, mask)| mask != 0);
        masks
            .map(|(lane, mask)| {
                let middle = block.start + Tick::from(mask.trailing_zeros() + mask.ilog2()) / 2;
                let mut sum = Vec::new();
                for piece in &self.pieces {
                    let weight = votes.share(lane, piece).powi(2) * weight(piece, middle, fade);
                    if weight > 1e-5 {
                        vector::add(&mut sum, weight, &piece.embedding);
                    }
                }
                Lane { mask, embedding: Packed::new(&sum) }
            })
            .collect()
    }
}

/// How much a piece says about who speaks at a tick.
fn weight(piece: &Piece, tick: Tick, fade: f32) -> f32 {
    // The sum of |t - tick| over a stretch is the difference of this at its two ends.
    let integral = |t: Tick| seconds(t - tick) * seconds(t - tick).abs() / 2.0;
    let summed: f32 = piece.stretches().map(|s| integral(s.end) - integral(s.start)).sum();
    let nearness = (-summed / piece.seconds() / fade).exp() + DISTANT;
    nearness * piece.seconds().sqrt() * if piece.alone { 1.0 } else { OVERLAPPED }
}

fn common(a: &Range<Tick>, b: &Range<Tick>) -> Range<Tick> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The probability that each lane speaks, around a block.
struct Votes {
    ticks: Range<Tick>,
    lanes: [Vec<f32>; SLOTS],
}

impl Votes {
    fn gather(windows: &[Arc<Window>], block: &Range<Tick>) -> Option<Self> {
        const TRUST: [f32; WINDOW_TICKS] = trust();
        let saw = |w: &&Arc<Window>| w.ticks.start <= block.start && block.end <= w.ticks.end;
        let mut windows: Vec<_> = windows.iter().filter(saw).collect();
        let ticks = block.start - CONTEXT..windows.last()?.ticks.end.min(block.end + CONTEXT);
        let near = block.start - NEAR..block.end + NEAR;
        // Those that saw most on both sides come first, and so set the lanes.
        windows.sort_by_key(|w| (w.ticks.start + w.ticks.end - 2 * block.start).abs());

        let mut total = vec![0.0; (ticks.end - ticks.start) as usize];
        let mut lanes: [_; SLOTS] = array::from_fn(|_| total.clone());
        for window in windows {
            let seen = common(&window.ticks, &ticks);
            let near = common(&seen, &near);
            let agreement: [[f32; SLOTS]; SLOTS] = array::from_fn(|lane| {
                let votes = &lanes[lane][offsets(ticks.start, near.clone())];
                array::from_fn(|slot| dot(votes, window.chances(slot, near.clone())))
            });
            let fit = |order: &[usize; SLOTS]| (0..SLOTS).map(|l| agreement[l][order[l]]).sum();
            let order = ORDERS.into_iter().max_by(|a, b| f32::total_cmp(&fit(a), &fit(b)))?;

            let here = offsets(ticks.start, seen.clone());
            let trust = &TRUST[offsets(window.ticks.start, seen.clone())];
            total[here.clone()].iter_mut().zip(trust).for_each(|(total, trust)| *total += trust);
            for (votes, slot) in lanes.iter_mut().zip(order) {
                let chances = window.chances(slot, seen.clone()).iter().zip(trust);
                for (vote, (chance, trust)) in votes[here.clone()].iter_mut().zip(chances) {
                    *vote += chance * trust;
                }
            }
        }
        for votes in &mut lanes {
            votes.iter_mut().zip(&total).for_each(|(vote, total)| *vote /= total.max(1e-6));
        }
        Some(Self { ticks, lanes })
    }

    /// The lanes that speak at a tick, a bit each.
    fn speaking(&self, tick: Tick) -> u8 {
        let votes = self.lanes.each_ref().map(|votes| votes[(tick - self.ticks.start) as usize]);
        let expected: f32 = votes.iter().sum();
        let count = usize::from(expected > ONE_SPEAKS) + usize::from(expected > TWO_SPEAK);
        let mut order = [0, 1, 2];
        order.sort_by(|&a, &b| votes[b].total_cmp(&votes[a]));
        order[..count].iter().fold(0, |lanes, lane| lanes | 1 << lane)
    }

    /// Each lane's speech in the block, with its short pauses filled where their end is in sight.
    fn speech(&self, block: &Range<Tick>) -> [u32; SLOTS] {
        let mut masks = [0; SLOTS];
        let (mut last_tick, mut last_lanes) = (0, 0);
        for tick in common(&self.ticks, &(block.start - PAUSE..block.end + PAUSE)) {
            let lanes = self.speaking(tick);
            for (lane, mask) in masks.iter_mut().enumerate().filter(|(l, _)| lanes >> l & 1 != 0) {
                let goes_on = last_lanes >> lane & 1 != 0 && tick - last_tick - 1 <= PAUSE;
                let from = if goes_on { last_tick + 1 } else { tick };
                common(block, &(from..tick + 1)).for_each(|t| *mask |= 1 << (t - block.start));
            }
            if lanes != 0 {
                (last_tick, last_lanes) = (tick, lanes);
            }
        }
        masks
    }

    /// How much of a piece is a lane's speech, from 0 to 1.
    fn share(&self, lane: usize, piece: &Piece) -> f32 {
        let mut sums = [0.0; SLOTS];
        for stretch in piece.stretches().map(|s| common(&s, &self.ticks)).filter(|s| !s.is_empty())
        {
            let here = offsets(self.ticks.start, stretch);
            (0..SLOTS).for_each(|l| sums[l] += vector::sum(&self.lanes[l][here.clone()]));
        }
        sums[lane] / sums.iter().sum::<f32>().max(ticks(piece.seconds()) as f32)
    }
}

/// The weight of a window's vote on each of its ticks.
const fn trust() -> [f32; WINDOW_TICKS] {
    let mut trust = [1.0; WINDOW_TICKS];
    let mut tick = 0;
    while tick < EDGE as usize {
        trust[tick] = EDGE_VOTE + (1.0 - EDGE_VOTE) * tick as f32 / EDGE as f32;
        trust[WINDOW_TICKS - 1 - tick] = trust[tick];
        tick += 1;
    }
    trust
}
