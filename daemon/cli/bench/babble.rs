//! A made-up voice, so that the benchmark has pieces to embed when it is given no recording.

use std::f32::consts::{PI, TAU};

use crate::diarize::SAMPLE_RATE;

const RATE: f32 = SAMPLE_RATE as f32;
const SYLLABLES: usize = 300;
/// The first three formants of five vowels, in hertz.
const VOWELS: [[f32; 3]; 5] = [
    [730., 1090., 2440.],
    [270., 2290., 3010.],
    [570., 840., 2410.],
    [530., 1840., 2480.],
    [300., 870., 2240.],
];
/// The pole radius of a resonance about 100 Hz wide.
const RESONANCE: f32 = 0.98;

/// About a minute of vowels: a buzz with a falling pitch, through formants that glide.
pub fn babble() -> Vec<f32> {
    let (mut samples, mut phase, mut filters) = (Vec::new(), 0.0_f32, [[0.0_f32; 2]; 3]);
    for syllable in 0..SYLLABLES {
        // Squares modulo a prime give a rhythm and an order that do not sound periodic.
        let draw = |syllable: usize| syllable * syllable % 101;
        let (from, to) = (VOWELS[draw(syllable) % 5], VOWELS[draw(syllable + 1) % 5]);
        let length = 2_400 + 24 * draw(syllable + 7);
        for index in 0..length {
            let progress = index as f32 / length as f32;
            let pitch = 105.0 + 0.4 * draw(syllable + 3) as f32 - 15.0 * progress;
            phase = (phase + pitch / RATE).fract();
            let mut sample = (phase - 0.5) * (PI * progress).sin();
            for ((from, to), [last, before]) in from.iter().zip(to).zip(&mut filters) {
                let feedback =
                    2.0 * RESONANCE * (TAU * (from + (to - from) * progress) / RATE).cos();
                let gain = 1.0 - feedback + RESONANCE * RESONANCE;
                sample = gain * sample + feedback * *last - RESONANCE * RESONANCE * *before;
                (*before, *last) = (*last, sample);
            }
            samples.push(0.2 * sample);
        }
    }
    samples
}
