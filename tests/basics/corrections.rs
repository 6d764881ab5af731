use crate::harness::*;

fn ask(daemon: &Daemon, method: &str, rest: &str, body: Value) -> Reply {
    daemon.send_json(method, &format!("/v1/streams/call/{rest}"), body)
}

/// Who speaks between two times.
fn who(daemon: &Daemon, from: f64, to: f64) -> Vec<String> {
    let turns = daemon.get(&format!("/v1/streams/call/turns?from={from}&to={to}")).json();
    speakers(&turns_of(&turns)).into_iter().collect()
}

#[test]
fn corrections_hold_through_hindsight_a_crash_and_the_end_and_a_wrong_merge_comes_apart() {
    let mut daemon = Daemon::start();
    let mut sender = daemon.socket("call/audio");
    // Diane until 3.5 s, and then Sheila.
    sender.send(&s16le(&[call(DIANE), call(21.8..25.3)].concat()));
    sender.until_labelled(6.5);
    assert_eq!(
        (who(&daemon, 0.5, 3.0), who(&daemon, 4.5, 6.5)),
        (vec!["S1".into()], vec!["S2".into()])
    );

    for (speaker, name) in [("S1", "Di Ann"), ("S2", "Sheila")] {
        ask(&daemon, "PATCH", &format!("speakers/{speaker}"), json!({"name": name})).json();
    }
    ask(&daemon, "POST", "speakers/S2/merge", json!({"into": "S1"})).json();
    assert_eq!(who(&daemon, 0.0, 7.0), ["S1"]);
    let apart = json!({"start": 3.503, "end": 99, "speaker": "new"});
    let moved = ask(&daemon, "PATCH", "turns", apart).json();
    assert_eq!((&moved["speaker"], &moved["end"]), (&json!("S3"), &json!(6.5)));
    // This one is wrong, so hindsight would undo it.
    let wrong = json!({"start": 1.234, "end": 1.567, "speaker": "S3"});
    let seq = ask(&daemon, "PATCH", "turns", wrong).json()["seq"].clone();
    while sender.until("revision")["seq"] != seq {}
    let turns = || daemon.get("/v1/streams/call/turns").json();
    let before = turns();
    assert_eq!(final_turns(&sender.events), turns_of(&before));

    daemon.signal("KILL");
    daemon.restart();
    let mut sender = daemon.socket("call/audio?resume=true");
    assert_eq!(turns_of(&sender.until("snapshot")), turns_of(&before));
    sender.send(&s16le(&call(24.8..27.8)));
    let events = sender.end();
    assert_eq!(final_turns(&events), turns_of(&daemon.get("/v1/streams/call/turns").json()));
    assert_eq!([who(&daemon, 2.5, 3.4), who(&daemon, 1.234, 1.567)], [["S1"], ["S3"]]);
    assert_eq!(who(&daemon, 3.503, 6.5), ["S3"]);
    assert!(events.iter().all(|event| !event.to_string().contains("S2")), "{events:?}");

    let rttm = daemon.get("/v1/streams/call/turns?format=rttm&names=true").text;
    assert_eq!(Vec::from_iter(speakers(&parse_rttm(&rttm))), ["Di_Ann", "S3"]);
    assert!(ask(&daemon, "PATCH", "speakers/S1", json!({"name": null})).json()["name"].is_null());
    ask(&daemon, "POST", "speakers/S1/merge", json!({"into": "S3"})).json();
    let back = json!({"start": 0, "end": 3.5, "from": "S3", "speaker": "new"});
    assert_eq!(ask(&daemon, "PATCH", "turns", back).json()["speaker"], "S4");
    daemon.signal("KILL");
    daemon.restart();
    assert_eq!([who(&daemon, 0.0, 3.5), who(&daemon, 3.503, 6.5)], [["S4"], ["S3"]]);
    assert_eq!(daemon.get("/v1/streams/call/turns").json()["names"], json!({}));

    for (method, rest, body, cause) in [
        ("POST", "speakers/S3/merge", json!({"into": "S3"}), "cannot be merged into"),
        ("PATCH", "speakers/S3", json!({}), "missing field `name`"),
        ("PATCH", "speakers/S3", json!({"name": null, "remember": true}), "not null"),
        ("PATCH", "turns", json!({"start": 2, "end": 1, "speaker": "S3"}), "after `start`"),
        ("PATCH", "turns", json!({"start": -1, "end": 1, "speaker": "S3"}), "from 0 to"),
        ("PATCH", "turns", json!({"start": 50, "end": 51, "speaker": "S3"}), "outside the labels"),
        ("PATCH", "turns", json!({"start": 0, "end": 1, "speaker": "Ann"}), "not a speaker's id"),
        (
            "PATCH",
            "turns",
            json!({"start": 0, "end": 1, "from": "S3", "speaker": "new"}),
            "S3 does not",
        ),
    ] {
        let message = ask(&daemon, method, rest, body).refusal(400, "bad_request");
        assert!(message.contains(cause), "{message}");
    }
    ask(&daemon, "POST", "speakers/S3/merge", json!({"into": "S1"})).refusal(404, "not_found");
    ask(&daemon, "PATCH", "turns", json!({"start": 0, "end": 1, "speaker": "S9"}))
        .refusal(404, "not_found");
}
