use crate::harness::*;

#[test]
fn webm_cut_anywhere_is_labelled_like_its_samples_before_it_ends() {
    let daemon = Daemon::start();
    let raw = final_turns(&daemon.label("raw/audio", &s16le(&call(12.0..17.0))));
    // A browser knows its microphone's rate, and may well declare it.
    let mut sender = daemon.socket("webm/audio?encoding=webm&sample_rate=44100");
    let webm = call_as(12.0..17.0, "-ac 2 -ar 48000 -b:a 96k -cluster_time_limit 30000 -f webm");
    webm.chunks(333).for_each(|part| sender.send(part));
    sender.until_labelled(4.0);
    let events = sender.end();
    assert!(events.iter().all(|event| event["type"] != "warning"), "{events:?}");
    let turns = final_turns(&events);
    assert!(speakers(&turns) == speakers(&raw) && der(&raw, &turns) < 3.0, "{raw:?}, {turns:?}");
}

#[test]
fn after_damage_the_sender_comes_back_with_a_new_container_on_the_same_clock() {
    let daemon = Daemon::start();
    let ogg = call_as(11.0..13.0, "-c:a libopus -page_duration 1000000 -f ogg");
    let mut damaged = ogg.clone();
    damaged[ogg.len() * 3 / 4] ^= 1;
    let mut sender = daemon.socket("s/audio?encoding=ogg");
    sender.send(&damaged);
    assert!(sender.refusal("bad_audio", 1008).contains("checksum"));

    let mut sender = daemon.socket("s/audio?encoding=ogg&resume=true");
    sender.send(&ogg[ogg.len() / 2..]);
    assert!(sender.refusal("bad_audio", 1008).contains("new recorder"));

    let mut sender = daemon.socket("s/audio?encoding=ogg&resume=true");
    sender.send(&ogg[..40]);
    sender.send_text(json!({"type": "end"}));
    assert!(sender.refusal("bad_audio", 1008).contains("Ogg data ends inside its header"));

    let mut sender = daemon.socket("s/audio?encoding=ogg&resume=true");
    sender.skip(1.0);
    sender.send(&ogg);
    let turns = final_turns(&sender.end());
    let received = daemon.get("/v1/streams/s").json()["received"].as_f64().unwrap();
    assert!((received - 4.0).abs() < 0.03, "{received}");
    assert!(speakers(&turns).len() == 1 && turns.last().unwrap().end > 3_500, "{turns:?}");
}

#[test]
fn bare_packets_keep_the_clock_and_the_wrong_encoding_does_not_block_a_second_try() {
    let daemon = Daemon::start();
    let mut sender = daemon.socket("s/audio?encoding=ogg");
    sender.send(&call_as(11.0..11.5, "-f webm"));
    assert!(sender.refusal("bad_audio", 1008).contains("encoding=webm"));
    eventually("the stream to go", || (daemon.get("/v1/streams/s").status == 404).then_some(()));

    let mut sender = daemon.socket("s/audio?encoding=opus&sample_rate=48000&channels=2");
    // 20 ms of silence, as Discord sends it.
    (0..50).for_each(|_| sender.send(&[0xf8, 0xff, 0xfe]));
    assert_eq!(final_turns(&sender.end()), []);
    assert_eq!(daemon.get("/v1/streams/s").json()["received"], 1.0);
}
