//! Converts audio to 16 kHz on an exact clock: sample `n` of the output is at `n / 16000`
//! seconds of the input, however the input was cut and however long it has run.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, Fft, FixedAsync, FixedSync, SincInterpolationParameters, WindowFunction};

use super::SAMPLE_RATE;

/// Blocks of 20 ms are long enough for a filter that passes all of speech's band.
const BLOCKS_A_SECOND: usize = 50;
/// An FFT block holds a whole number of samples at both rates. This many output samples (40 ms)
/// serve every usual rate; an odd one, whose block could last a second, is interpolated instead.
const LONGEST_FFT_BLOCK: usize = 640;
/// The taps of the interpolating filter.
const SINC_TAPS: usize = 256;
/// After this many blocks of zeros, the block under way and either filter hold nothing else.
const BLOCKS_TO_DRAIN: u64 = 4;

/// A streaming converter from one rate to 16 kHz.
pub struct Resampler {
    /// None at 16 kHz.
    filter: Option<Filter>,
}

struct Filter {
    inner: Box<dyn rubato::Resampler<f32>>,
    rate: u32,
    channels: usize,
    /// A count of input samples that gives a whole count of output samples and leaves the filter
    /// in the same phase.
    period: u64,
    /// The block being gathered.
    input: Vec<f32>,
    output: Vec<f32>,
    /// Output still to be dropped to make up for the filter's delay.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    /// A converter of mono from `rate`, which must not be zero.
    pub fn new(rate: u32) -> Self {
        Self::interleaved(rate, 1)
    }

    /// A converter of whole frames of this many channels.
    pub fn interleaved(rate: u32, channels: u16) -> Self {
        Self { filter: (rate != SAMPLE_RATE).then(|| Filter::new(rate, channels.into())) }
    }

    /// Appends to `out` all that can be computed, which trails the input by about 30 ms.
    pub fn push(&mut self, samples: &[f32], out: &mut Vec<f32>) {
        match &mut self.filter {
            Some(filter) => filter.push(samples, out),
            None => out.extend_from_slice(samples),
        }
    }

    /// As pushing `frames` frames of zeros, at a bounded cost: the output is what this appends to `out`,
    /// followed by the returned count of such frames.
    pub fn skip(&mut self, frames: u64, out: &mut Vec<f32>) -> u64 {
        let Some(filter) = &mut self.filter else { return frames };
        let drain = BLOCKS_TO_DRAIN * filter.inner.input_frames_next() as u64;
        let jumped = frames.saturating_sub(drain) / filter.period * filter.period;
        filter.push(&vec![0.0; (frames - jumped) as usize * filter.channels], out);
        let zeros = filter.output_for(jumped);
        filter.taken += jumped;
        filter.given += zeros;
        zeros
    }

    /// Appends the rest, so that the output lasts as long as the input did. More input may follow,
    /// and keeps its time to within a sample.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        let Some(filter) = &mut self.filter else { return };
        let owed = filter.output_for(filter.taken).saturating_sub(filter.given) as usize;
        let (taken, given) = (filter.taken, filter.given + owed as u64);
        let end = out.len() + owed * filter.channels;
        let zeros = vec![0.0; filter.inner.input_frames_next() * filter.channels];
        while out.len() < end {
            filter.push(&zeros, out);
        }
        out.truncate(end);
        filter.inner.reset();
        filter.input.clear();
        (filter.delay, filter.taken, filter.given) = (filter.inner.output_delay(), taken, given);
    }
}

impl Filter {
    fn new(rate: u32, channels: usize) -> Self {
        let (from, to) = (rate as usize, SAMPLE_RATE as usize);
        let block = from.div_ceil(BLOCKS_A_SECOND);
        let usual = (1..=LONGEST_FFT_BLOCK).any(|samples| (samples * from).is_multiple_of(to));
        let (inner, period): (Box<dyn rubato::Resampler<f32>>, _) = if usual {
            let fft =
                Fft::new(from, to, block, channels, FixedSync::Both).expect("the rate is not zero");
            let period = fft.fft_size_in();
            (Box::new(fft), period)
        } else {
            let taps = SincInterpolationParameters::new(SINC_TAPS, WindowFunction::BlackmanHarris2);
            let sinc = Async::new_sinc(
                to as f64 / from as f64,
                1.0,
                &taps,
                block,
                channels,
                FixedAsync::Input,
            );
            (Box::new(sinc.expect("the rate is not zero")), from)
        };
        Self {
            rate,
            channels,
            period: period as u64,
            input: Vec::with_capacity(inner.input_frames_max() * channels),
            output: vec![0.0; inner.output_frames_max() * channels],
            delay: inner.output_delay(),
            taken: 0,
            given: 0,
            inner,
        }
    }

    fn output_for(&self, frames: u64) -> u64 {
        (u128::from(frames) * u128::from(SAMPLE_RATE) / u128::from(self.rate)) as u64
    }

    fn push(&mut self, mut samples: &[f32], out: &mut Vec<f32>) {
        let (block, channels) = (self.inner.input_frames_next(), self.channels);
        self.taken += (samples.len() / channels) as u64;
        while let Some((rest, later)) =
            samples.split_at_checked(block * channels - self.input.len())
        {
            self.input.extend_from_slice(rest);
            samples = later;
            let room = self.output.len() / channels;
            let input =
                InterleavedSlice::new(&self.input[..], channels, block).expect("a whole block");
            let mut output = InterleavedSlice::new_mut(&mut self.output[..], channels, room)
                .expect("its own length");
            let (_, made) = self
                .inner
                .process_into_buffer(&input, &mut output, None)
                .expect("sizes are the filter's own");
            self.input.clear();
            let dropped = self.delay.min(made);
            self.delay -= dropped;
            self.given += (made - dropped) as u64;
            out.extend_from_slice(&self.output[dropped * channels..made * channels]);
        }
        self.input.extend_from_slice(samples);
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    const RATES: [u32; 9] =
        [8_000, 11_024, 11_025, 16_000, 22_050, 44_100, 44_101, 48_000, 192_000];

    fn tone(hertz: f64, rate: u32, frames: u32) -> Vec<f32> {
        (0..frames).map(|i| (TAU * hertz * f64::from(i) / f64::from(rate)).sin() as f32).collect()
    }

    fn convert(rate: u32, input: &[f32], cut: usize) -> Vec<f32> {
        let (mut resampler, mut out) = (Resampler::new(rate), Vec::new());
        input.chunks(cut).for_each(|part| resampler.push(part, &mut out));
        let late = (input.len() * 16_000 / rate as usize).saturating_sub(out.len());
        assert!(late <= 960, "{rate} Hz is {late} samples late");
        resampler.finish(&mut out);
        out
    }

    fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
        assert_eq!(a.len(), b.len());
        a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    }

    #[test]
    fn a_tone_keeps_its_length_level_and_time_however_it_is_cut() {
        for rate in RATES {
            let input = tone(100.0, rate, rate);
            let out = convert(rate, &input, input.len());
            assert_eq!(out.len(), 16_000);
            // At 100 Hz, a shift of one sample makes a difference of 0.04.
            let error =
                largest_difference(&out[500..15_500], &tone(100.0, 16_000, 16_000)[500..15_500]);
            assert!(error < 0.06, "{rate} Hz: {error}");
            assert!([1, 161].iter().all(|&cut| convert(rate, &input, cut) == out), "{rate} Hz");
        }
    }

    #[test]
    fn finishing_over_and_over_does_not_shift_the_clock() {
        for rate in RATES {
            let (mut resampler, mut out) = (Resampler::new(rate), Vec::new());
            for part in tone(100.0, rate, rate).chunks(1_001) {
                resampler.push(part, &mut out);
                resampler.finish(&mut out);
            }
            let errors = out.iter().zip(tone(100.0, 16_000, 16_000)).map(|(a, b)| (a - b).abs());
            let error = errors.sum::<f32>() / 16_000.0;
            assert!(out.len() == 16_000 && error < 0.05, "{rate} Hz: {}, {error}", out.len());
        }
    }

    #[test]
    fn speech_passes_and_what_would_alias_does_not() {
        for rate in [44_100, 44_101, 48_000] {
            let peak = |hertz| {
                largest_difference(
                    &convert(rate, &tone(hertz, rate, rate), 999)[500..15_500],
                    &[0.0; 15_000],
                )
            };
            assert!(
                peak(6_900.0) > 0.95 && peak(8_500.0) < 0.001,
                "{rate} Hz: {}, {}",
                peak(6_900.0),
                peak(8_500.0)
            );
        }
    }

    #[test]
    fn a_skip_is_the_same_as_zeros() {
        for rate in RATES {
            for gap in [0, 5, rate / 10, rate * 5 / 2 + 1] {
                let sound = tone(300.0, rate, rate / 7);
                let pushed =
                    convert(rate, &[&sound[..], &vec![0.0; gap as usize], &sound].concat(), 1_000);
                let (mut resampler, mut out) = (Resampler::new(rate), Vec::new());
                resampler.push(&sound, &mut out);
                let zeros = resampler.skip(gap.into(), &mut out);
                out.resize(out.len() + zeros as usize, 0.0);
                resampler.push(&sound, &mut out);
                resampler.finish(&mut out);
                let rounding = if [11_024, 44_101].contains(&rate) { 1e-4 } else { 0.0 };
                assert!(largest_difference(&out, &pushed) <= rounding, "{rate} Hz, {gap} frames");
            }
        }
    }

    #[test]
    fn each_of_several_channels_is_converted_as_if_alone() {
        for rate in [8_000, 16_000, 44_100, 44_101] {
            let tones = [300.0, 700.0].map(|hertz| tone(hertz, rate, rate / 7));
            let with_a_skip = |channels: u16, samples: &[f32]| {
                let (mut resampler, mut out) = (Resampler::interleaved(rate, channels), Vec::new());
                resampler.push(samples, &mut out);
                let zeros = resampler.skip(u64::from(rate) * 3, &mut out);
                out.resize(out.len() + zeros as usize * usize::from(channels), 0.0);
                resampler.push(samples, &mut out);
                resampler.finish(&mut out);
                out
            };
            let both = Vec::from_iter(tones[0].iter().zip(&tones[1]).flat_map(|(&a, &b)| [a, b]));
            let both = with_a_skip(2, &both);
            for (channel, tone) in tones.iter().enumerate() {
                let own = Vec::from_iter(both[channel..].iter().step_by(2).copied());
                assert!(largest_difference(&own, &with_a_skip(1, tone)) < 1e-4, "{rate} Hz");
            }
        }
    }

    #[test]
    fn a_skip_of_a_year_is_exact_and_small() {
        const YEAR: u64 = 365 * 86_400;
        for rate in RATES {
            let (mut resampler, mut out) = (Resampler::new(rate), Vec::new());
            let zeros = resampler.skip(YEAR * u64::from(rate), &mut out);
            resampler.finish(&mut out);
            assert!(out.len() < 32_000);
            assert_eq!(zeros + out.len() as u64, YEAR * 16_000);
        }
    }
}
