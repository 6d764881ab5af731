//! Simulated leaks between voices that are syllables of buzz and hiss. `benches/channels.py` uses real ones.

use std::{f32::consts::PI, ops::Range};

use super::{bands::ratio, *};
use crate::diarize::vector::dot;

const RATE: usize = 16_000;
const LENGTH: usize = 10 * RATE;

fn samples(seconds: &Range<f32>) -> Range<usize> {
    (seconds.start * RATE as f32) as usize..(seconds.end * RATE as f32) as usize
}

/// Somebody who talks in these stretches, each syllable at its own pitch and with its own formant.
fn voice(seed: u64, stretches: &[Range<f32>]) -> Vec<f32> {
    let (mut random, mut sound) = (fastrand::Rng::with_seed(seed), vec![0.0; LENGTH]);
    for stretch in stretches {
        for syllable in sound[samples(stretch)].chunks_mut(random.usize(3_000..4_000)) {
            let (period, formant) = (random.f32() * 70.0 + 70.0, 0.1 + 0.7 * random.f32());
            let glide = (random.f32() - 0.5) / 10_000.0;
            let (mut phase, mut last, voiced) = (0.0, [0.0; 2], 0.8 * syllable.len() as f32);
            for (at, sample) in syllable.iter_mut().enumerate() {
                phase += (1.0 + glide * at as f32 + 0.3 * (random.f32() - 0.5)) / period;
                let source = phase.floor() + 0.05 * (random.f32() - 0.5);
                phase = phase.fract();
                last = [source + 1.8 * formant.cos() * last[0] - 0.81 * last[1], last[0]];
                *sample = 0.05 * last[0] * (PI * (at as f32 / voiced).min(1.0)).sin();
            }
        }
    }
    sound
}

/// The first talks alone, then the second, then the first again, and then both.
fn two_voices() -> [Vec<f32>; 2] {
    [voice(1, &[0.2..2.0, 5.0..9.5]), voice(2, &[2.8..4.3, 7.5..9.5])]
}

/// The sound as it arrives through a room, on a clock that is 100 ppm off.
fn leak(sound: &[f32], milliseconds: f32, decibels: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(3);
    let reflections = (1..40).map(|at| {
        (at * 80 + random.usize(..80), (random.f32() - 0.5) * 0.9_f32.powi(at as i32) * 1.5)
    });
    let taps = Vec::from_iter(reflections.chain([(0, 1.0)]));
    let gain = (ratio(decibels) / taps.iter().map(|(_, gain)| gain * gain).sum::<f32>()).sqrt();
    let arriving = |at: usize| {
        let delay = (milliseconds * 16.0) as usize + at / 10_000;
        let taps =
            taps.iter().filter_map(|(lag, gain)| Some(gain * sound[at.checked_sub(delay + lag)?]));
        gain * taps.sum::<f32>()
    };
    (0..LENGTH).map(arriving).collect()
}

/// A microphone's signal: these sounds at these gains in dB, and its own noise.
fn microphone(seed: u64, sounds: &[(&[f32], f32)]) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sum = Vec::from_iter((0..LENGTH).map(|_| 2e-4 * (random.f32() - 0.5)));
    for (sound, decibels) in sounds {
        let gain = ratio(*decibels).sqrt();
        sum.iter_mut().zip(*sound).for_each(|(sum, sample)| *sum += gain * sample);
    }
    sum
}

fn interleaved(channels: &[Vec<f32>]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|at| channels.iter().map(move |it| it[at])).collect()
}

fn parted(channels: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let (mut crosstalk, mut out) =
        (Crosstalk::new(channels.len() as u16), vec![vec![]; channels.len()]);
    crosstalk.push(&interleaved(channels), &mut out);
    crosstalk.flush(&mut out);
    assert!(out.iter().all(|channel| channel.len() == channels[0].len()));
    out
}

/// The share of the samples in these seconds that are not exactly zero.
fn open(channel: &[f32], seconds: Range<f32>) -> f32 {
    let stretch = &channel[samples(&seconds)];
    stretch.iter().filter(|&&sample| sample != 0.0).count() as f32 / stretch.len() as f32
}

/// The gain with which a channel holds a voice in these seconds.
fn kept(channel: &[f32], voice: &[f32], seconds: Range<f32>) -> f32 {
    let (channel, voice) = (&channel[samples(&seconds)], &voice[samples(&seconds)]);
    dot(channel, voice) / dot(voice, voice)
}

#[test]
fn channels_without_a_leak_pass_bit_for_bit() {
    let [first, second] = two_voices();
    let channels = [
        microphone(1, &[(&first, 0.0)]),
        second,
        vec![0.0; LENGTH],
        vec![0.01; LENGTH],
        vec![0.01; LENGTH],
    ];
    assert!(parted(&channels) == channels);
    assert!(parted(&channels[..1]) == channels[..1]);
}

#[test]
fn a_loudspeakers_leak_becomes_zeros_and_double_talk_stays() {
    let [far, near] = two_voices();
    // The last microphone is so sensitive that the leak is louder than its source.
    for (milliseconds, decibels, gain) in
        [(20.0, -5.0, 0.0), (120.0, -15.0, 0.0), (400.0, -30.0, 0.0), (200.0, -10.0, 20.0)]
    {
        let leak = leak(&far, milliseconds, decibels);
        let out = parted(&[microphone(1, &[(&near, gain), (&leak, gain)]), far.clone()]);
        let case = format!("{milliseconds} ms, {decibels} dB");
        assert!(out[1] == far, "{case}");
        assert!(kept(&out[0], &leak, 0.2..2.0) < 0.01, "{case}: the first syllable is left");
        assert_eq!([open(&out[0], 1.0..2.7), open(&out[0], 5.5..7.4)], [0.0; 2], "{case}");
        let [alone, both] =
            [2.8..4.3, 7.5..9.5].map(|it| kept(&out[0], &near, it) / ratio(gain).sqrt());
        assert!(alone > 0.95 && both > 0.7, "{case}: {alone}, {both}");
    }
}

#[test]
fn a_leak_with_no_direct_sound_is_found_too() {
    let far = voice(1, &[0.2..3.0]);
    let mut random = fastrand::Rng::with_seed(4);
    let room =
        Vec::from_iter((0..2_400).rev().map(|at| 0.02 * (random.f32() - 0.5) * 0.999_f32.powi(at)));
    let leak = Vec::from_iter(
        [vec![0.0; 4_000], far.clone()].concat()[..4 * RATE]
            .windows(room.len())
            .map(|past| dot(past, &room)),
    );
    let out = parted(&[microphone(1, &[(&leak, 0.0)]), far]);
    assert!(open(&out[0], 1.0..3.3) == 0.0 && kept(&out[0], &leak, 0.2..3.3) < 0.01);
}

#[test]
fn interview_microphones_each_keep_their_own_person() {
    let voices = two_voices();
    for (milliseconds, decibels, gain) in [(0.0, -10.0, 0.0), (3.0, -15.0, 0.0), (3.0, -12.0, 10.0)]
    {
        let leaks = voices.each_ref().map(|voice| leak(voice, milliseconds, decibels));
        let out = parted(&[
            microphone(1, &[(&voices[0], gain), (&leaks[1], gain)]),
            microphone(2, &[(&voices[1], 0.0), (&leaks[0], 0.0)]),
        ]);
        let case = format!("{milliseconds} ms, {decibels} dB, {gain} dB");
        assert_eq!([open(&out[0], 3.6..4.9), open(&out[1], 5.3..7.4)], [0.0; 2], "{case}");
        let first =
            [5.0..7.5, 7.5..9.5].map(|it| kept(&out[0], &voices[0], it) / ratio(gain).sqrt());
        let second = [2.8..4.3, 7.5..9.5].map(|it| kept(&out[1], &voices[1], it));
        assert!(
            [first, second].iter().all(|&[alone, both]| alone > 0.9 && both > 0.7),
            "{case}: {first:?}, {second:?}"
        );
    }
}

#[test]
fn a_voice_that_two_other_microphones_hear_stays_on_its_own() {
    let [first, second] = two_voices();
    let out = parted(&[
        microphone(1, &[(&leak(&first, 3.0, -12.0), 0.0), (&leak(&second, 2.0, -12.0), 0.0)]),
        microphone(2, &[(&second, 0.0), (&leak(&first, 5.0, -18.0), 0.0)]),
        microphone(3, &[(&first, 0.0), (&leak(&second, 5.0, -18.0), 0.0)]),
    ]);
    assert_eq!([open(&out[0], 5.0..9.5), open(&out[1], 5.3..7.4)], [0.0; 2]);
    assert!(kept(&out[1], &second, 2.8..9.5) > 0.8 && kept(&out[2], &first, 0.2..9.5) > 0.8);
}

#[test]
fn a_voice_on_both_sides_of_a_mix_is_kept_on_one() {
    let voices = two_voices();
    for pans in [[0.0, 0.0], [1.0, -1.0], [6.0, -6.0], [0.0, -10.0]] {
        let side = |seed, sign: f32| {
            microphone(seed, &[0, 1].map(|it| (&voices[it][..], sign * pans[it] / 2.0)))
        };
        let out = parted(&[side(1, 1.0), side(2, -1.0)]);
        for (voice, seconds) in [(0, 0.2..2.0), (1, 2.8..4.3), (0, 5.3..7.4)] {
            let gains =
                Vec::from_iter(out.iter().map(|side| kept(side, &voices[voice], seconds.clone())));
            let own = usize::from(pans[voice] < -3.0);
            assert!(
                gains[own] > 0.9 && gains[1 - own].abs() < 1e-3,
                "{pans:?}, {seconds:?}: {gains:?}"
            );
        }
    }
}

#[test]
fn once_headphones_are_plugged_in_the_microphone_passes_again() {
    let far = voice(1, &[0.0..10.0]);
    let (echoing, quiet) = (microphone(1, &[(&leak(&far, 80.0, -10.0), 0.0)]), microphone(2, &[]));
    let talking = microphone(3, &[(&voice(2, &[0.0..5.0]), 0.0)]);
    let out = parted(&[[echoing, quiet.repeat(4), talking.clone()].concat(), far.repeat(6)]);
    assert_eq!(open(&out[0], 2.0..10.0), 0.0);
    assert!(out[0][5 * LENGTH + RATE..] == talking[RATE..]);
}

#[test]
fn only_the_first_sound_that_could_be_a_leak_is_held_back() {
    let most_held = |voices: [Vec<f32>; 2], from: usize| {
        let (mut crosstalk, mut out) = (Crosstalk::new(2), vec![vec![]; 2]);
        let sound = interleaved(&[1, 2].map(|it| microphone(it as u64, &[(&voices[it - 1], 0.0)])));
        let held = sound.chunks(2 * 100).zip(1..).map(|(part, count)| {
            crosstalk.push(part, &mut out);
            100 * count - out[0].len()
        });
        Vec::from_iter(held)[from / 100..].iter().copied().max().unwrap()
    };
    let both_at_once = || [voice(1, &[0.2..10.0]), voice(2, &[0.2..10.0])];
    assert!((MOST_HELD..MOST_HELD + 2 * STEP).contains(&most_held(both_at_once(), 0)));
    assert!(most_held(both_at_once(), 3 * RATE) < 2 * STEP);
    assert!(most_held([voice(1, &[0.2..3.0, 6.5..10.0]), voice(2, &[3.5..10.0])], 0) < 2 * STEP);
}

#[test]
fn cuts_skips_and_flushes_change_nothing_that_follows() {
    let [far, near] = two_voices();
    let sound =
        interleaved(&[microphone(1, &[(&near, 0.0), (&leak(&far, 50.0, -10.0), 0.0)]), far]);
    let (before, after) = sound[..2 * 100_000].split_at(2 * 55_555);
    for gap in [0, 100, 30_000, 100_001] {
        let (mut crosstalk, mut whole) = (Crosstalk::new(2), vec![vec![]; 2]);
        crosstalk.push(&[before, &vec![0.0; 2 * gap], after].concat(), &mut whole);

        let (mut crosstalk, mut cut) = (Crosstalk::new(2), vec![vec![]; 2]);
        before.chunks(2 * 77).for_each(|part| crosstalk.push(part, &mut cut));
        let flushed = cut[0].len()..before.len() / 2;
        (0..2).for_each(|_| crosstalk.flush(&mut cut));
        assert!(cut[0].len() == flushed.end && flushed.len() <= 2 * STEP);
        let zeros = crosstalk.skip(gap as u64, &mut cut) as usize;
        cut.iter_mut().for_each(|channel| channel.resize(channel.len() + zeros, 0.0));
        crosstalk.push(after, &mut cut);
        for (whole, cut) in whole.iter().zip(&cut) {
            assert!(
                whole[..flushed.start] == cut[..flushed.start]
                    && whole[flushed.end..] == cut[flushed.end..],
                "{gap}"
            );
        }
    }
}
