use std::{thread::sleep, time::Duration};

use super::*;

fn until_the_clock_is_true(daemon: &Daemon) {
    eventually("the clock to agree with the wall's", || {
        let report = report(daemon);
        let zero = report["received_at"].as_f64()? - report["received"].as_f64()?;
        ((zero - began(daemon)).abs() < 0.3).then_some(())
    });
}

#[test]
fn capture_resumes_by_itself_with_the_same_speaker_and_a_true_clock() {
    let mut server = SoundServer::stopped();
    let daemon = server.daemon(&["mic"]);
    let mut events = daemon.socket("capture/events");
    let warning = events.until("warning");
    assert_eq!(warning["code"], "capture_gap");
    assert!(warning["message"].as_str().unwrap().contains("no such device"), "{warning}");

    server.start();
    server.plug_in();
    until_open(&daemon, &["mic"]);
    server.play("room", &call(21.8..27.8));
    let first = turns(&daemon);

    server.unplug();
    assert!(until_open(&daemon, &[""])["inputs"][0]["error"].is_string());
    sleep(Duration::from_secs(3));
    server.kill();
    server.start();
    server.plug_in();
    let returned = until_open(&daemon, &["mic"]);
    server.play("room", &call(14.7..17.9));
    let all = turns(&daemon);

    assert!(all.last().unwrap().start > first.last().unwrap().end + 3_000, "{all:?}");
    assert_eq!((speakers(&first).len(), speakers(&all)), (1, speakers(&first)));
    until_the_clock_is_true(&daemon);
    assert!(returned["inputs"][0]["gap_seconds"].as_f64() > Some(1.5), "{returned}");
    let metrics = daemon.get("/metrics").text;
    let gaps = metrics.lines().find_map(|line| line.strip_prefix("diarized_capture_gaps_total "));
    assert!(gaps.unwrap().parse::<u32>().unwrap() >= 1);
    assert!(daemon.log().lines().count() <= 12, "{}", daemon.log());
}

#[test]
fn a_capture_begins_anew_when_deleted_and_no_client_can_take_it_over() {
    let server = SoundServer::running();
    let daemon = server.daemon(&["mic"]);
    let mut events = daemon.socket("capture/events");
    events.until("snapshot");
    daemon.socket("capture/audio?resume=true").refusal("stream_busy", 1008);
    assert!(daemon.request("DELETE", "/v1/streams/capture", &[], b"").status < 300);
    assert_eq!(events.until("ended")["reason"], "deleted");
    assert_eq!(until_open(&daemon, &["mic"])["state"], "live");
}

#[test]
fn a_capture_keeps_its_turns_and_its_clock_across_a_restart() {
    let server = SoundServer::running();
    let mut daemon = server.daemon(&["mic"]);
    until_open(&daemon, &["mic"]);
    server.play("room", &call(11.0..14.4));
    let before = turns(&daemon);
    daemon.signal("TERM");
    assert!(daemon.exit().success());
    sleep(Duration::from_secs(2));
    daemon.restart();
    until_open(&daemon, &["mic"]);
    until_the_clock_is_true(&daemon);
    assert_eq!((speakers(&before).len(), speakers(&turns(&daemon))), (1, speakers(&before)));
}
