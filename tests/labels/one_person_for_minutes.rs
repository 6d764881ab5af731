use super::{replay::Replay, *};
use crate::harness::*;

fn is_one_speaker(clip: &[f32]) {
    let mut replay = Replay::new();
    let end = replay.play(clip, 300);
    let events = replay.events();
    let truth = [Turn { start: 0, speaker: "S1".into(), end }];
    for turns in [live_turns(&events), final_turns(&events)] {
        assert_eq!(speakers(&turns), speakers(&truth));
        assert!(der(&truth, &turns) < 10.0);
    }
}

#[test]
fn one_person_from_a_cold_start_is_one_speaker() {
    is_one_speaker(&[call(SHEILA), call(SHEILA_EARLIER)].concat());
}

#[test]
fn one_person_over_music_is_one_speaker() {
    let mut clip = [call(SHEILA), call(SHEILA_EARLIER)].concat();
    let level = (clip.iter().map(|x| x * x).sum::<f32>() / clip.len() as f32).sqrt();
    // Plucked chords with overtones, and a drum, about 10 dB under the voice.
    for ((index, sample), drum) in clip.iter_mut().enumerate().zip(noise()) {
        let root = [220.0, 174.6, 261.6, 196.0][index / 18_000 % 4];
        let notes = [1.0, 1.25, 1.5, 2.0, 2.5, 3.0].map(|ratio| tone(root * ratio, index));
        let since_beat = (index % 6_000) as f32;
        let music = notes.iter().sum::<f32>() * (-since_beat / 5e3).exp();
        *sample += 0.3 * level * (music + 3.0 * drum * (-since_beat / 300.0).exp());
    }
    is_one_speaker(&clip);
}
