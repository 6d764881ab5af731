use super::*;

/// Both speakers must be found, with about the right turns. When the playing began is not known
/// exactly, so the turns are scored at the offset that fits best.
fn assert_is_the_call(turns: &[Turn]) {
    let error_at = |offset: u64| {
        let shifted = |turn: Turn| Turn {
            start: turn.start - 6_000 + offset,
            end: turn.end - 6_000 + offset,
            ..turn
        };
        der(&call_turns().into_iter().map(shifted).collect::<Vec<_>>(), turns)
    };
    assert_eq!(speakers(turns).len(), 2, "{turns:?}");
    let error = (0..turns[0].start).step_by(50).map(error_at).fold(f64::MAX, f64::min);
    assert!(error < 30.0, "DER {error:.1} %: {turns:?}");
}

#[test]
fn both_speakers_are_found_through_the_default_microphone() {
    let server = SoundServer::running();
    let daemon = server.daemon(&["default"]);
    let opened = &until_open(&daemon, &["mic"])["inputs"][0]["opened"];
    assert_eq!((&opened["sample_rate"], &opened["channels"]), (&json!(48_000), &json!(2)));
    server.play("room", &call(6.0..30.0));
    assert_is_the_call(&turns(&daemon));
}

#[test]
fn one_speaker_on_the_microphone_and_one_on_the_loopback_make_one_call() {
    let server = SoundServer::running();
    let daemon = server.daemon(&["default", "loopback"]);
    until_open(&daemon, &["mic", "speakers.monitor"]);
    let reference = call_turns();
    let near_speaks = |index: usize| {
        let time = 6_000 + index as u64 / 16;
        reference.iter().any(|turn| {
            turn.speaker == reference[0].speaker && (turn.start..turn.end).contains(&time)
        })
    };
    let side = |near: bool| -> Vec<f32> {
        let samples = call(6.0..30.0).into_iter().enumerate();
        samples
            .map(|(index, sample)| if near_speaks(index) == near { sample } else { 0.0 })
            .collect()
    };
    let (near, far) = (side(true), side(false));
    std::thread::scope(|scope| {
        scope.spawn(|| server.play("room", &near));
        server.play("speakers", &far);
    });
    assert_is_the_call(&turns(&daemon));
}
