//! A recording's channels: those of its one track or, if it has several, one for each track.
//!
//! A recorder that gives each source a track often makes every track stereo, so there the tracks
//! are what tells the sources apart. They may differ in rate, start and length.

use super::track::Track;
use crate::audio::{
    Resampler, SAMPLE_RATE,
    downmix::{Downmix, append},
};

/// Tracks are stored within seconds of each other. When this many samples wait for one track (32 MB,
/// or 80 s of 48 kHz stereo), it is taken to be silent.
const MOST_HELD: usize = 8_000_000;

/// Interleaved samples.
#[derive(Debug, Default)]
pub struct Frames {
    pub samples: Vec<f32>,
    /// It may change within a recording, and is 1 for silence that stands for lost audio.
    pub channels: usize,
}

/// Mixes frames of any channel count.
#[derive(Default)]
pub struct Mono {
    downmix: Option<Downmix>,
    /// Whether any sample was not sound, since this was last cleared.
    pub saw_invalid: bool,
}

impl Mono {
    pub fn mix(&mut self, frames: &Frames, sample_rate: u32) -> Vec<f32> {
        self.downmix.take_if(|downmix| downmix.channels() != frames.channels);
        let downmix =
            self.downmix.get_or_insert_with(|| Downmix::new(frames.channels, sample_rate));
        let mut mono = Vec::new();
        self.saw_invalid |= append(&frames.samples, |sample| sample, Some(downmix), &mut mono) > 0;
        mono
    }
}

/// One of several tracks, as mono at 16 kHz.
#[derive(Default)]
pub struct Channel {
    pub mono: Mono,
    resampler: Option<Resampler>,
    samples: Vec<f32>,
}

impl Channel {
    /// Whether it has samples, after taking from its track if need be.
    fn refill(&mut self, track: &mut Track) -> bool {
        while self.samples.is_empty()
            && let Some(frames) = track.take()
        {
            let mono = self.mono.mix(&frames, track.sample_rate.unwrap_or(SAMPLE_RATE));
            self.resampler =
                self.resampler.take().or_else(|| track.sample_rate.map(Resampler::new));
            match &mut self.resampler {
                Some(resampler) => resampler.push(&mono, &mut self.samples),
                None => self.samples = mono,
            }
        }
        !self.samples.is_empty()
    }
}

/// The next frames with a channel for each track, unless that takes more packets.
pub fn interleave(tracks: &mut [Track], channels: &mut [Channel], ended: bool) -> Option<Frames> {
    let held: usize = tracks.iter().map(|track| track.held).sum();
    for (track, channel) in tracks.iter_mut().zip(&mut *channels) {
        if channel.refill(track) {
            continue;
        } else if ended {
            if let Some(mut resampler) = channel.resampler.take() {
                resampler.finish(&mut channel.samples);
            }
        } else if held > MOST_HELD {
            track.pass_over();
            channel.refill(track);
        } else {
            return None;
        }
    }
    let lengths = channels.iter().map(|channel| channel.samples.len());
    let mut samples = vec![0.0; lengths.filter(|&length| length > 0).min()? * tracks.len()];
    for (index, channel) in channels.iter_mut().enumerate() {
        let taken =
            channel.samples.drain(..channel.samples.len().min(samples.len() / tracks.len()));
        samples[index..].iter_mut().step_by(tracks.len()).zip(taken).for_each(|(to, x)| *to = x);
    }
    Some(Frames { samples, channels: tracks.len() })
}
