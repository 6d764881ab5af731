use super::*;

#[test]
fn the_far_side_stays_on_the_loopback_and_double_talk_is_kept() {
    let server = SoundServer::running();
    // What the speakers play also reaches the room, later and 15 dB down.
    server.add_output("air", "rate=48000 channels=2");
    server.pactl("set-source-volume air.monitor -15dB");
    server.pactl("load-module module-loopback source=speakers.monitor sink=air latency_msec=100 adjust_time=0");
    server.pactl(
        "load-module module-loopback source=air.monitor sink=room latency_msec=100 adjust_time=0",
    );
    let daemon = Daemon::with("", |command| {
        let flags = "--capture=default --capture=loopback --multichannel --channel-names=Me,Them";
        server.reach(command).args(flags.split(' '))
    });
    until_open(&daemon, &["mic", "speakers.monitor"]);

    let heard = std::thread::scope(|scope| {
        scope.spawn(|| server.play("room", &[vec![0.0; 4 * 16_000], call(DIANE)].concat()));
        scope.spawn(|| server.play("speakers", &call(SHEILA)));
        eventually("sound on the microphone", || {
            report(&daemon)["inputs"][0]["level_db"].as_f64().map(|_| now(&daemon))
        })
    });
    let (turns, report) = (turns(&daemon), report(&daemon));
    let names = Vec::from_iter(report["speakers"].as_array().unwrap().iter().map(|it| &it["name"]));
    assert_eq!(names, ["Them", "Me"], "{turns:?}");
    let [them, me] = ["S1", "S2"].map(|speaker| {
        let own = || turns.iter().filter(move |turn| turn.speaker == speaker);
        own().next().unwrap().start..own().next_back().unwrap().end
    });
    assert!(heard * 1e3 < me.start as f64, "the microphone had no leak until {heard} s: {turns:?}");
    assert!(me.start > them.start + 2_500 && me.start + 1_000 < them.end, "{turns:?}");
    assert!(me.end - me.start > 3_000 && them.end - them.start > 5_500, "{turns:?}");
}
