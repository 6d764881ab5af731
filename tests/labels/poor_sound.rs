//! The recorded call as poor equipment would give it.

use super::*;
use crate::harness::*;

/// Nobody speaks before this sample.
const FROM: usize = 104_000;

/// The final turns of the call, with each sample changed by its value, place and whether it is Sheila's.
fn turns(daemon: &Daemon, name: &str, change: impl Fn(f32, usize, bool) -> f32) -> Vec<Turn> {
    let mut hers = call_turns();
    hers.retain(|turn| turn.speaker == "speaker91");
    let is_hers =
        |at: usize| hers.iter().any(|turn| (turn.start..turn.end).contains(&(at as u64 / 16)));
    let changed = call(6.5..30.0).into_iter().zip(FROM..).map(|(x, at)| change(x, at, is_hers(at)));
    let audio = Vec::from_iter(std::iter::repeat_n(0.0, FROM).chain(changed));
    final_turns(&daemon.label(&format!("{name}/audio?encoding=f32le"), &f32le(&audio)))
}

#[test]
fn an_offset_a_hum_and_a_quiet_side_leave_both_people() {
    let daemon = Daemon::start();
    let hum = |at| 0.1 * tone(50.0, at) + 0.01 * tone(150.0, at);
    let errors = [
        turns(&daemon, "offset", |x, _, _| 0.06 * x + 0.1),
        turns(&daemon, "hum", |x, at, _| 0.5 * x + hum(at)),
        turns(&daemon, "quiet", |x, _, hers| if hers { 0.03 * x } else { x }),
    ];
    // One id for both people scores 49.
    let errors = errors.map(|turns| der(&call_turns(), &turns));
    assert!(errors.iter().all(|&error| error < 18.0), "{errors:?}");
}

#[test]
fn an_echo_is_not_the_other_person_speaking_at_once() {
    let dry = call(SHEILA);
    let echoed = (0..dry.len())
        .map(|at| dry[at] + at.checked_sub(4_000).map_or(0.0, |then| 0.5 * dry[then]));
    let audio = Vec::from_iter(call(6.5..30.0).into_iter().chain(vec![0.0; 160_000]).chain(echoed));
    let turns = final_turns(&Daemon::start().label("echo/audio", &s16le(&audio)));
    assert_eq!(speakers(&turns).len(), 2);
    let talk: u64 = turns.iter().map(|turn| turn.end.saturating_sub(turn.start.max(33_500))).sum();
    assert!((5_000..7_000).contains(&talk), "{talk} ms in 6 s: {turns:?}");
}
