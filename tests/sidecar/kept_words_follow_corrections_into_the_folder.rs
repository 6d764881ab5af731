use tempfile::TempDir;

use super::*;

const SCRIPT: &str = "S1: Xylophones, please.\nS2: Certainly.\n";

/// The lines that a client holds after these events.
fn held(events: &[Value]) -> Value {
    let (mut lines, time) = (Vec::<Value>::new(), |value: &Value| value.as_f64().unwrap());
    for event in events.iter().filter(|event| event["type"] == "transcript") {
        let replaced = time(&event["start"])..time(&event["end"]);
        lines.retain(|line| !replaced.contains(&time(&line["start"])));
        lines.extend(event["lines"].as_array().unwrap().iter().cloned());
        lines.sort_by(|one, other| time(&one["start"]).total_cmp(&time(&other["start"])));
    }
    lines.into()
}

#[test]
fn across_a_crash_and_the_streams_end_until_it_is_deleted() {
    let folder = TempDir::new().unwrap();
    let mut daemon = Daemon::with("", |serve| serve.arg("--meetings-dir").arg(folder.path()));
    let script = |daemon: &Daemon, query| {
        daemon.get(&format!("/v1/streams/s/transcript?format=text{query}")).text
    };
    let keep = |daemon: &Daemon, words: &[(&str, f64)]| {
        let word = |&(word, at): &(&str, f64)| json!({"word": word, "start": at + 100.0, "end": at + 100.4});
        let path = "/v1/streams/s/words?keep=true&offset=-100&wait=0";
        assert_eq!(
            daemon.send_json("POST", path, Value::from_iter(words.iter().map(word))).status,
            200
        );
    };
    let name = |daemon: &Daemon, speaker: &str, name: &str| {
        daemon
            .send_json("PATCH", &format!("/v1/streams/s/speakers/{speaker}"), json!({"name": name}))
            .json()
    };

    // The words come before their audio does.
    let mut sender = daemon.socket("s/audio?transcript=true");
    assert_eq!(sender.until("transcript")["lines"], json!([]));
    let mut other = daemon.socket("s/events");
    keep(&daemon, &[("Xylophones,", 1.0), ("police.", 1.5), ("Certainly.", 6.0)]);
    keep(&daemon, &[("please.", 1.6)]);
    assert_eq!(script(&daemon, ""), "?: Xylophones, please. Certainly.\n");
    sender.send(&s16le(&[call(DIANE), call(SHEILA)].concat()));
    sender.send_text(json!({"type": "flush"}));
    sender.until_labelled(9.4);
    other.until_labelled(9.4);
    assert_eq!(script(&daemon, ""), SCRIPT);
    assert_eq!(script(&daemon, "&from=1.2&to=6"), "S1: please.\n");
    assert_eq!(held(&sender.events), daemon.get("/v1/streams/s/transcript").json()["lines"]);
    assert_eq!(held(&other.events), json!([]));

    // Words that are refused are not kept.
    let post = |query: &str, count| {
        let words = vec![json!({"word": "Refused.", "start": 1.0, "end": 2.0}); count];
        daemon.send_json("POST", &format!("/v1/streams/s/words?keep=true{query}"), json!(words))
    };
    name(&daemon, "S1", "<i>");
    post("&format=srt", 1).refusal(400, "bad_request");
    post("", 5_001).refusal(413, "too_large");
    daemon.send_json("PATCH", "/v1/streams/s/speakers/S1", json!({"name": null}));
    assert_eq!(script(&daemon, ""), SCRIPT);

    keep(&daemon, &[("Now.", 7.0)]);
    daemon.signal("KILL");
    daemon.restart();
    let mut listener = daemon.socket("s/events?transcript=true");
    assert_eq!(listener.until("transcript")["lines"][1]["text"], "Certainly. Now.");
    name(&daemon, "S2", "Sheila");
    let named = listener.until("transcript");
    assert_eq!((&named["lines"][0]["name"], named["lines"].get(1)), (&json!("Sheila"), None));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    daemon.socket("s/audio?resume=true").end();
    let filed = |text: &str| {
        eventually("the meeting's files", || {
            let mut paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
            let path = paths.find(|path| path.to_str().unwrap().ends_with("Z_s.txt"))?;
            (fs::read_to_string(&path).unwrap() == text).then_some(path)
        })
    };
    let first = filed("S1: Xylophones, please.\nSheila: Certainly. Now.\n");
    // Neither a crash nor DELETE comes between a correction and the folder.
    name(&daemon, "S1", "Diane");
    daemon.signal("KILL");
    daemon.restart();
    name(&daemon, "S2", "Sheila Two");
    let is_on_disk = || {
        let file = fs::read(daemon.state_directory().join("streams.db")).unwrap();
        file.windows(10).any(|bytes| bytes == b"Xylophones")
    };
    assert!(is_on_disk());
    assert_eq!(daemon.request("DELETE", "/v1/streams/s", &[], b"").status, 204);
    assert!(!is_on_disk() && !daemon.log().contains("Xylophones"));
    assert_eq!(filed("Diane: Xylophones, please.\nSheila Two: Certainly. Now.\n"), first);
    let mut names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.all(|name| !name.to_str().unwrap().contains('+')), "it is there twice");
}
