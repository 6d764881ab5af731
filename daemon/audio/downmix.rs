//! Mixes channels to one, without cancelling what a channel holds.
//!
//! The mix is the channels' mean. A miswired cable or a stereo effect can put a voice on two
//! channels in opposite polarity, and the mean then loses it. While that happens, the channels that
//! oppose the loudest one are turned down. Inverting them instead would cancel everybody else.
//!
//! Each output sample depends only on the frames up to it, so there is no delay, and it does not
//! matter how they were cut.

use crate::diarize::vector::dot;

/// Mixers and lossy decoders overshoot full scale by a few decibels. A sample 24 dB over it is not
/// sound: it is bytes of another encoding, or integers that nobody scaled.
const LOUDEST: f32 = 16.0;

/// Channels are compared at about this rate, which leaves hiss out, and after pre-emphasis, which
/// leaves out hum and offset and keeps one harmonic from deciding.
const COMPARED_RATE: u32 = 8_000;
/// 20 ms at that rate.
const BLOCK: usize = 160;
/// A mix cancels when it has less than this share of the power that unrelated channels would give:
/// for two equal ones, at a correlation below -0.9. Spaced microphones reach -0.75 on a vowel.
const CANCELLED: f32 = 0.1;
/// It must do so for this many blocks in a row: 0.1 s.
const BLOCKS_TO_ACT: u32 = 5;
/// The mean returns when it has cancelled nothing for this many blocks: 10 s.
const BLOCKS_TO_RELEASE: u32 = 500;
/// A channel opposes another below this correlation.
const OPPOSED: f32 = -0.5;
/// The gain of the opposing channels together.
const DUCKED: f32 = 0.25;
/// A gain takes this many seconds from one to zero, so that it does not click.
const FADE: f32 = 0.01;

/// The mix of one source. It allocates only when it is made.
#[derive(Debug)]
pub struct Downmix {
    channels: Vec<Channel>,
    /// Frames in one compared sample.
    decimation: usize,
    /// Frames in the block so far.
    frames: usize,
    fade_step: f32,
    /// Blocks in a row that the mix has cancelled.
    cancelled: u32,
    /// Blocks since the mean last cancelled one.
    calm: u32,
    invalid: usize,
}

#[derive(Clone, Debug)]
struct Channel {
    gain: f32,
    target: f32,
    block: [f32; BLOCK],
}

impl Downmix {
    pub fn new(channels: usize, sample_rate: u32) -> Self {
        Self {
            channels: vec![Channel { gain: 1.0, target: 1.0, block: [0.0; BLOCK] }; channels],
            decimation: (sample_rate / COMPARED_RATE).max(1) as usize,
            frames: 0,
            fade_step: 1.0 / (FADE * sample_rate as f32),
            cancelled: 0,
            calm: 0,
            invalid: 0,
        }
    }

    pub fn channels(&self) -> usize {
        self.channels.len()
    }

    /// A sample for each interleaved frame. One that is not sound counts as zero.
    pub fn mix<T: Copy>(
        &mut self,
        samples: &[T],
        value: impl Fn(T) -> f32,
    ) -> impl ExactSizeIterator<Item = f32> {
        samples.chunks_exact(self.channels()).map(move |frame| self.frame(frame, &value))
    }

    fn frame<T: Copy>(&mut self, frame: &[T], value: impl Fn(T) -> f32) -> f32 {
        let mut sound = |sample| sound(value(sample), &mut self.invalid);
        if let &[mono] = frame {
            return sound(mono);
        }
        // Zeros change nothing here, so that skipping them gives the same as sending them.
        if frame.iter().all(|&sample| value(sample) == 0.0) {
            return 0.0;
        }
        let (mut sum, place) = (0.0, self.frames / self.decimation);
        for (channel, &sample) in self.channels.iter_mut().zip(frame) {
            let sample = sound(sample);
            channel.gain += (channel.target - channel.gain).clamp(-self.fade_step, self.fade_step);
            channel.block[place] += sample;
            sum += channel.gain * sample;
        }
        self.frames += 1;
        if self.frames == BLOCK * self.decimation {
            self.end_block();
        }
        sum / frame.len() as f32
    }

    fn end_block(&mut self) {
        for Channel { block, .. } in &mut self.channels {
            (1..BLOCK).rev().for_each(|i| block[i] -= block[i - 1]);
            block[0] = 0.0;
        }
        self.cancelled = if self.cancels(|it| it.target) { self.cancelled + 1 } else { 0 };
        self.calm = if self.cancels(|_| 1.0) { 0 } else { self.calm.saturating_add(1) };
        if self.cancelled == BLOCKS_TO_ACT {
            self.duck_opposing_channels();
            (self.cancelled, self.calm) = (0, 0);
        } else if self.calm == BLOCKS_TO_RELEASE {
            self.channels.iter_mut().for_each(|channel| channel.target = 1.0);
        }
        self.channels.iter_mut().for_each(|channel| channel.block.fill(0.0));
        self.frames = 0;
    }

    /// Whether a mix with these gains would cancel the block.
    fn cancels(&self, gain: impl Fn(&Channel) -> f32) -> bool {
        let (mut mix, mut unrelated) = ([0.0; BLOCK], 0.0);
        for channel in &self.channels {
            let gain = gain(channel);
            mix.iter_mut().zip(&channel.block).for_each(|(sum, sample)| *sum += gain * sample);
            unrelated += gain * gain * energy(&channel.block);
        }
        energy(&mix) < CANCELLED * unrelated
    }

    fn duck_opposing_channels(&mut self) {
        let blocks = self.channels.iter().map(|channel| &channel.block);
        let Some(&loudest) = blocks.max_by(|a, b| energy(a).total_cmp(&energy(b))) else { return };
        let opposes = |Channel { block, .. }: &Channel| {
            dot(block, &loudest) < OPPOSED * energy(block).sqrt() * energy(&loudest).sqrt()
        };
        let count = self.channels.iter().filter(|channel| opposes(channel)).count();
        for channel in &mut self.channels {
            channel.target = if opposes(channel) { DUCKED / count as f32 } else { 1.0 };
        }
    }
}

/// Appends interleaved frames to `out`, mixed if there is a `downmix`. Returns how many samples were
/// not sound.
pub fn append<T: Copy>(
    samples: &[T],
    value: impl Fn(T) -> f32,
    downmix: Option<&mut Downmix>,
    out: &mut Vec<f32>,
) -> usize {
    if let Some(downmix) = downmix.filter(|downmix| downmix.channels() > 1) {
        out.extend(downmix.mix(samples, value));
        return std::mem::take(&mut downmix.invalid);
    }
    let (mut invalid, first) = (0, out.len());
    out.extend(samples.iter().map(|&sample| value(sample)));
    // A search that does not stop early vectorises, which counting does badly.
    if !out[first..].iter().fold(true, |all, &sample| all & is_sound(sample)) {
        out[first..].iter_mut().for_each(|sample| *sample = sound(*sample, &mut invalid));
    }
    invalid
}

/// Not NaN, infinite or far out of range.
#[inline]
fn is_sound(sample: f32) -> bool {
    sample.abs() <= LOUDEST
}

/// The sample, unless it is not sound: then it is counted, and is zero.
#[inline]
fn sound(sample: f32, invalid: &mut usize) -> f32 {
    *invalid += usize::from(!is_sound(sample));
    if is_sound(sample) { sample } else { 0.0 }
}

fn energy(block: &[f32; BLOCK]) -> f32 {
    dot(block, block)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: usize = 48_000;

    fn noise(seed: u64) -> impl Iterator<Item = f32> {
        let next =
            move |x: &u64| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(seed | 1));
        let states = std::iter::successors(Some(seed), next);
        states.skip(2).map(|x| (x >> 40) as f32 / (1 << 23) as f32 - 1.0)
    }

    /// Noise that falls off above 400 Hz, as speech does, in these seconds of four.
    fn voice(seed: u64, seconds: std::ops::Range<usize>) -> Vec<f32> {
        let low = noise(seed).scan(0.0, |last, white| {
            *last += 0.05 * (white - *last);
            Some(*last)
        });
        let gated =
            low.enumerate().map(|(i, x)| if seconds.contains(&(i / RATE)) { x } else { 0. });
        gated.take(4 * RATE).collect()
    }

    /// Channels that hold each voice at these gains, with an offset and hiss of their own.
    fn frames(voices: &[Vec<f32>; 2], gains: &[[f32; 2]]) -> Vec<f32> {
        let frame = |i: usize| gains.iter().map(move |[a, b]| a * voices[0][i] + b * voices[1][i]);
        let clean = (0..4 * RATE).flat_map(frame);
        clean.zip(noise(5)).map(|(sample, hiss)| sample + 0.1 + 0.003 * hiss).collect()
    }

    fn mixed(frames: &[f32], channels: usize) -> Vec<f32> {
        Downmix::new(channels, RATE as u32).mix(frames, |sample| sample).collect()
    }

    /// The gain with which the mix holds the voice in the tenth of a second from `time`.
    fn gain(mix: &[f32], voice: &[f32], time: f32) -> f32 {
        let from = (time * RATE as f32) as usize;
        let (mix, voice) = (&mix[from..][..RATE / 10], &voice[from..][..RATE / 10]);
        let mean = mix.iter().sum::<f32>() / mix.len() as f32;
        let shared: f32 = mix.iter().zip(voice).map(|(mix, voice)| (mix - mean) * voice).sum();
        (shared / voice.iter().map(|sample| sample * sample).sum::<f32>()).abs()
    }

    #[test]
    fn both_voices_are_in_the_mix_however_the_channels_hold_them() {
        let voices = [voice(1, 0..2), voice(2, 2..4)];
        for gains in [
            &[[1.0, 1.0], [-1.0, -1.0]][..],
            &[[1.0, 1.0], [1.0, -1.0]],
            &[[1.0, 1.0], [-1.0, 1.0]],
            &[[1.0, 0.8], [-0.8, -1.0]],
            &[[1.0, 0.25], [-0.9, -1.0]],
            &[[1.0, 0.0], [-1.0, 1.0]],
            &[[1.0, 1.0], [-1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]],
            &[[1.0, 0.0], [-0.5, 0.0], [-0.5, 0.0], [0.0, 1.0]],
        ] {
            let mix = mixed(&frames(&voices, gains), gains.len());
            for (voice, time) in [(0, 0.15), (0, 1.9), (1, 2.15), (1, 3.9)] {
                // The mean holds a voice that is on one channel alone at 1.
                let gain = gain(&mix, &voices[voice], time) * gains.len() as f32;
                assert!(gain > 0.2, "{gains:?}, at {time} s: {gain}");
            }
        }
    }

    #[test]
    fn an_inverted_voice_and_an_upright_one_are_both_heard_in_overlap() {
        let voices = [voice(1, 0..4), voice(2, 1..4)];
        let mix = mixed(&frames(&voices, &[[1.0, 1.0], [-1.0, 1.0]]), 2);
        assert!(voices.iter().all(|voice| gain(&mix, voice, 3.5) > 0.25));
    }

    #[test]
    fn ordinary_stereo_gives_exactly_the_mean() {
        let voices = [voice(1, 0..3), voice(2, 2..4)];
        let spaced = [voices[0].clone(), [&[0.0; 48], &voices[0][..]].concat()];
        for (voices, gains) in [
            (&voices, [[1.0, 1.0], [1.0, 1.0]]),
            (&voices, [[1.0, 0.0], [0.0, 1.0]]),
            (&voices, [[1.0, -0.1], [0.3, 1.0]]),
            (&spaced, [[1.0, 0.0], [0.0, 1.0]]),
        ] {
            let frames = frames(voices, &gains);
            let mean = frames.chunks(2).map(|frame| (frame[0] + frame[1]) / 2.0);
            assert!(mean.eq(mixed(&frames, 2)), "{gains:?}");
        }
    }

    #[test]
    fn the_mean_returns_once_the_cable_is_mended() {
        let voices = [voice(1, 0..4), voice(2, 0..0)];
        let [wrong, right] = [-1.0, 1.0].map(|gain| frames(&voices, &[[1.0, 0.0], [gain, 0.0]]));
        let mix = mixed(&[wrong, right.repeat(4)].concat(), 2);
        assert!(mix[16 * RATE..] == mixed(&right, 2));
    }

    #[test]
    fn neither_cuts_nor_zeros_in_between_change_the_mix() {
        let frames = frames(&[voice(1, 0..2), voice(2, 2..4)], &[[1.0, 0.25], [-0.9, -1.0]]);
        let (mut downmix, mut cut) = (Downmix::new(2, RATE as u32), Vec::new());
        for part in frames.chunks(2 * 331) {
            cut.extend(downmix.mix(part, |sample| sample));
            assert!(downmix.mix(&[0.0; 14], |sample| sample).all(|sample| sample == 0.0));
        }
        assert!(cut == mixed(&frames, 2));
    }
}
