use crate::harness::*;

#[test]
fn speech_keeps_its_time_after_an_hour() {
    let daemon = Daemon::start();
    let second = vec![0; 2 * 44_100];
    let speech = [second.clone(), call_as(DIANE, "-ar 44100 -f s16le"), second.clone()].concat();
    let label = |id: &str, before: &dyn Fn(&mut Socket)| {
        let mut socket = daemon.socket(&format!("{id}/audio?sample_rate=44100"));
        before(&mut socket);
        socket.send(&speech);
        final_turns(&socket.end())
    };
    let at_once = label("at-once", &|_| {});
    assert!(at_once[0].start.abs_diff(1_000) < 100, "{at_once:?}");

    let hour = 3_600_000;
    let moved =
        |turn: &Turn| Turn { start: turn.start + hour, end: turn.end + hour, ..turn.clone() };
    let expected = Vec::from_iter(at_once.iter().map(moved));
    assert_eq!(label("skipped", &|socket| socket.skip(3_600.0)), expected);
    assert_eq!(label("sent", &|socket| (0..3_600).for_each(|_| socket.send(&second))), expected);
}
