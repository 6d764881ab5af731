//! The way that one channel's sound takes into another: a delay, a gain for each band, and a room.

use std::array::from_fn;

use super::{
    bands::{BANDS, Bands, FAINTEST, decibels, ratio},
    channel::{Channel, NOISE_PEAKS},
    correlation::LONGEST_DELAY,
};

/// What is left of a sound's power a frame later, in a room where it takes 0.7 s to fall by 60 dB.
/// Few rooms that people talk in are livelier.
const REVERBERATION: f32 = 0.72;
/// A loudspeaker's distortion, or a codec's, may reach any band at this many dB under the whole leak.
const DISTORTION: f32 = 35.0;
/// A gain moves by a share of its error, which starts at one and falls to this.
const SLOWEST: f32 = 0.1;
/// An error counts for at most this many dB, because double talk can make it any size.
const LARGEST_ERROR: f32 = 10.0;
/// A block with this many dB less than was predicted shows that the gain is too high.
const FAR_LESS: f32 = 10.0;
/// Each match keeps a path for this many more blocks of its source's sound, up to 30 s. So a chance
/// match is soon forgotten.
const BLOCKS_A_MATCH: u32 = 30;
const MOST_BLOCKS: u32 = 470;
/// What is left of the votes for a delay after each match.
const VOTES_FADE: f32 = 0.85;

#[derive(Default)]
pub struct Path {
    /// In frames.
    delay: f32,
    /// For each delay in whole frames. A reflection is now and then the best match, but seldom for long.
    votes: [f32; LONGEST_DELAY],
    /// Of power.
    gains: Bands,
    /// How many blocks each was learnt from.
    blocks: Bands,
    /// The source's power as it arrives, with the room's decay.
    arriving: Bands,
    blocks_left: u32,
}

impl Path {
    pub fn gain(&self, band: usize) -> f32 {
        self.gains[band]
    }

    pub fn has_gone(&self) -> bool {
        self.blocks_left == 0
    }

    /// Learns from a block in which `to` holds the sound of `from`. It counts as much as its `purity`.
    pub fn learn(&mut self, delay: f32, purity: f32, from: &Channel, to: &Channel) {
        self.blocks_left = MOST_BLOCKS.min(self.blocks_left + BLOCKS_A_MATCH);
        self.votes = self.votes.map(|votes| (VOTES_FADE * votes).max(FAINTEST));
        self.votes[delay as usize] += 1.0;
        if self.votes.iter().all(|&votes| votes <= self.votes[delay as usize]) {
            self.delay = delay;
        }
        let sent = from.block(self.delay.round() as usize, |it| &it.all);
        let heard = to.block(0, |it| &it.all);
        let overall = heard[1..].iter().sum::<f32>() / sent[1..].iter().sum::<f32>();
        for (band, sounds) in from.sounding(&sent).into_iter().enumerate() {
            if self.blocks[band] == 0.0 {
                self.gains[band] = overall + FAINTEST;
            }
            let error = self.error(band, &sent, &heard);
            if sounds && (error < 0.0 || heard[band] > NOISE_PEAKS * to.noise.floor[band]) {
                self.blocks[band] += purity;
                let share = (purity / self.blocks[band]).max(purity * SLOWEST);
                self.gains[band] *= ratio(share * error.clamp(-LARGEST_ERROR, LARGEST_ERROR));
            }
        }
    }

    /// Learns from a block without a match. It may hold anything more than the leak, but not less: then
    /// the loudspeaker was turned down, or headphones were plugged in.
    pub fn doubt(&mut self, from: &Channel, to: &Channel) {
        let sent = from.block(self.delay.round() as usize, |it| &it.own);
        let (heard, sounding) = (to.block(0, |it| &it.all), from.sounding(&sent));
        self.blocks_left -= u32::from(sounding.contains(&true));
        for band in (0..BANDS).filter(|&band| sounding[band]) {
            self.gains[band] *=
                ratio(SLOWEST * (self.error(band, &sent, &heard) + FAR_LESS).min(0.0));
        }
    }

    /// The leak in this frame, in which the source has the powers `now`.
    pub fn predict(&mut self, now: &Bands, from: &Channel) -> Bands {
        let sent = |age: f32| if age < 1.0 { now } else { &from.history[age as usize].own };
        let (later, earlier) = (sent(self.delay.floor()), sent(self.delay.ceil()));
        for (band, arriving) in self.arriving.iter_mut().enumerate() {
            *arriving =
                (REVERBERATION * *arriving).max(later[band]).max(earlier[band]).max(FAINTEST);
        }
        let leak: Bands = from_fn(|band| self.gains[band] * self.arriving[band]);
        let spread = leak.iter().sum::<f32>() / ratio(DISTORTION);
        leak.map(|power| power + spread)
    }

    /// By how many dB a band holds more than its gain accounts for.
    fn error(&self, band: usize, sent: &Bands, heard: &Bands) -> f32 {
        decibels((heard[band] + FAINTEST) / (self.gains[band] * (sent[band] + FAINTEST)))
    }
}
