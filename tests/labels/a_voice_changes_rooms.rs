use super::{replay::*, *};
use crate::harness::*;

/// Adds echoes as strong as the direct sound, which fall by 60 dB in 0.6 s. The clip is a loop.
fn in_a_room(dry: &[f32]) -> Vec<f32> {
    let delays = (80..9_600).step_by(37);
    let echoes: Vec<_> = delays
        .zip(noise())
        .map(|(at, gain)| (at, gain * 1e-3_f32.powf(at as f32 / 9_600.0)))
        .collect();
    let strength = echoes.iter().map(|(_, gain)| gain * gain).sum::<f32>().sqrt();
    let mut wet = dry.to_vec();
    for (delay, gain) in echoes {
        let (early, late) = dry.split_at(dry.len() - delay);
        wet.iter_mut().zip(late.iter().chain(early)).for_each(|(y, x)| *y += gain / strength * x);
    }
    wet
}

#[test]
fn a_voice_that_moves_into_a_reverberant_room_ends_up_with_one_id() {
    let clip = [call(SHEILA), call(SHEILA_EARLIER)].concat();
    let mut replay = Replay::new();
    let moves = replay.play(&clip, 0);
    let end = replay.play(&in_a_room(&clip), 60);
    let turns = final_turns(&replay.events());
    assert_eq!(speakers(&turns), ["S1".into()].into());
    assert_eq!(main_speaker(&turns, moves, end), "S1");
}
