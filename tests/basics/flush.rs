use crate::harness::*;

#[test]
fn a_flush_labels_the_last_words_at_once_and_later_audio_as_well_as_without() {
    let daemon = Daemon::start();
    let audio = call_as(12.0..17.0, "-f s16le -ar 22050");
    let query = "audio?sample_rate=22050&latency=2";
    let mut sender = daemon.socket(&format!("flushed/{query}"));
    let (mut sent, words) = (0, br#"[{"word":"last","start":1.0,"end":1.3}]"#);
    for seconds in [1.37, 1.37, 3.81] {
        let until = 2 * (seconds * 22_050.0) as usize;
        sender.send(&audio[std::mem::replace(&mut sent, until)..until]);
        sender.send_text(json!({"type": "flush"}));
        sender.until_labelled(seconds - 0.05);
        let reply = daemon.request("POST", "/v1/streams/flushed/words?wait=0", &[], words);
        assert_eq!(reply.json()["words"][0]["speaker"], "S1");
    }
    sender.send(&audio[sent..]);
    // In silence there is no window to wait for.
    for (skip, seconds) in [(20.13, 25.13), (3.0, 28.13)] {
        sender.skip(skip);
        sender.send_text(json!({"type": "flush"}));
        let progress = sender.until_labelled(seconds - 0.05);
        assert!(progress["labelled"].as_f64() <= progress["received"].as_f64(), "{progress}");
    }
    let flushed = final_turns(&sender.end());

    let mut sender = daemon.socket(&format!("plain/{query}"));
    sender.send(&audio);
    sender.skip(23.13);
    let error = der(&final_turns(&sender.end()), &flushed);
    assert!(error < 3.0, "{error} %");
}
