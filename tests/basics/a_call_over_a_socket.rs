use crate::harness::*;

#[test]
fn a_two_person_call_is_labelled_and_every_client_ends_up_with_the_same_turns() {
    let daemon = Daemon::start();
    let mut early = daemon.socket("call/events");
    let mut sender = daemon.socket("call/audio");
    let mut joiners = Vec::new();
    for (index, part) in s16le(&call(0.0..30.0)).chunks(5 * 32_000).enumerate() {
        part.chunks(640).for_each(|frame| sender.send(frame));
        joiners.push(daemon.socket("call/events"));

        // With the stream at rest, a client holds just what a query returns.
        sender.until_labelled(5.0 * (index + 1) as f64 - 0.9);
        let turns = daemon.get("/v1/streams/call/turns").json();
        assert_eq!(final_turns(&sender.events), turns_of(&turns));
    }
    let events = sender.end();

    let (live, last) = (live_turns(&events), final_turns(&events));
    assert_eq!(speakers(&last), ["S1".into(), "S2".into()].into());
    let (live_der, final_der) = (der(&call_turns(), &live), der(&call_turns(), &last));
    println!("DER: live {live_der:.1} %, final {final_der:.1} %");
    assert!(live_der < 20.0 && final_der < 13.0, "live {live_der}, final {final_der}");

    let turns = daemon.get("/v1/streams/call/turns").json();
    assert_eq!((&turns["ended"], &turns["labelled"]), (&json!(true), &json!(30.0)));
    assert_eq!((turns_of(&turns), &turns["seq"]), (last.clone(), &events.last().unwrap()["seq"]));
    assert_eq!(parse_rttm(&daemon.get("/v1/streams/call/turns?format=rttm").text), last);
    joiners.push(daemon.socket("call/events"));
    for joiner in joiners.iter_mut().chain([&mut early]) {
        assert_eq!(joiner.read_to_close(), 1000);
        assert_eq!(joiner.events[0]["type"], "snapshot");
        assert!(joiner.events.iter().all(|event| event["stream"] == "call"));
        assert_eq!(final_turns(&joiner.events), last);
    }

    let clipped = turns_of(&daemon.get("/v1/streams/call/turns?from=12&to=16.5").json());
    assert_eq!((clipped[0].start, clipped.last().unwrap().end), (12_000, 16_500));
    let report = daemon.get("/v1/streams/call").json();
    assert_eq!(daemon.get("/v1/streams").json()["streams"], json!([report]));
    let talk: f64 = report["speakers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|s| s["talk_time"].as_f64().unwrap())
        .sum();
    assert_eq!(
        (talk * 1e3).round() as u64,
        last.iter().map(|turn| turn.end - turn.start).sum::<u64>()
    );
}
