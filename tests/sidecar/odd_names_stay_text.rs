use super::*;

/// The text of a file's only cue, as ffmpeg reads it.
fn shown(format: &str, subtitles: &str) -> String {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, subtitles).unwrap();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-f", format, "-i"]).arg(file.path()).args(["-f", "ass", "-"]);
    let script = succeeds(&mut ffmpeg);
    let cues = Vec::from_iter(script.lines().filter(|line| line.starts_with("Dialogue:")));
    assert_eq!(cues.len(), 1, "{subtitles}");
    cues[0].splitn(10, ',').last().unwrap().into()
}

#[test]
fn a_name_comes_out_as_the_same_text_or_is_refused_in_every_format() {
    let daemon = Daemon::start();
    let mut sender = daemon.socket("s/audio");
    sender.send(&s16le(&call(DIANE)));
    sender.until_labelled(3.0);
    let patch =
        |name: &str| daemon.send_json("PATCH", "/v1/streams/s/speakers/S1", json!({"name": name}));
    let words = |format, word| {
        let path = format!("/v1/streams/s/words?format={format}");
        daemon.send_json("POST", &path, json!([{"word": word, "start": 1, "end": 2}]))
    };

    for (name, fits_srt) in [
        (r#"Di "D" O'Neil"#, true),
        ("a--", true),
        ("R&D &amp; <3", true),
        ("👩🏽‍🔬 José 李 نور", true),
        ("a/b?c#d %2F+'); DROP TABLE voices; --", true),
        ("<b>Di</b> <script>alert(1)</script>", false),
        ("00:00:01,000 --> 00:00:02,000", false),
    ] {
        assert_eq!(patch(name).json()["name"], name);
        assert_eq!(sender.until("name")["name"], name);
        assert_eq!(daemon.get("/v1/streams/s").json()["speakers"][0]["name"], name);
        let reply = words("json", "hi").json();
        assert_eq!([&reply["words"][0]["name"], &reply["lines"][0]["name"]], [name; 2]);
        assert_eq!(words("text", "hi").text, format!("{name}: hi\n"));
        assert_eq!(shown("webvtt", &words("vtt", "hi").text), format!("{name}: hi"));
        if fits_srt {
            assert_eq!(shown("srt", &words("srt", "hi").text), format!("{name}: hi"));
        } else {
            assert!(words("srt", "hi").refusal(400, "bad_request").contains("use WebVTT"));
        }
        daemon.send_json("PUT", &voice_path(name), made_up_voice(0)).json();
        assert_eq!(daemon.voice_names(), [name]);
        assert_eq!(daemon.send_json("DELETE", &voice_path(name), "").status, 204);
    }
    let broken = ["a\nb", "a\r\n\r\n1", "a\u{2028}b", "\u{1b}[2J", "a\0", "\u{202e}a"];
    let blank = [" ", "\u{200b}", "\u{feff} \u{3164}", "\u{2800}"];
    for name in broken.into_iter().chain(blank).chain(["S2", "S\u{200b}2", &"x".repeat(300)]) {
        let reason = patch(name).refusal(400, "bad_request");
        assert!(reason.starts_with("a name ") && !reason.contains("column"), "{name:?}: {reason}");
        daemon.send_json("PUT", &voice_path(name), made_up_voice(0)).refusal(400, "bad_request");
    }

    for (name, word) in [("x<y", "a>b"), ("{y", "a}b"), ("{\\an8", "}")] {
        patch(name).json();
        let shown = shown("srt", &words("srt", word).text);
        assert_eq!(shown.replace('\u{2060}', ""), format!("{name}: {word}"));
    }

    patch("S1").json();
    patch("Di").json();
    let markup = r"<i>a</i> {\an8} {y:b} --> b";
    let shown = shown("srt", &words("srt", markup).text);
    assert_eq!(shown.replace('\u{2060}', ""), format!("Di: {markup}"));
}

#[test]
fn a_stored_name_that_could_not_be_given_today_still_opens() {
    let mut daemon = Daemon::start();
    daemon.label("s/audio", &s16le(&call(DIANE)));
    daemon.send_json("PATCH", "/v1/streams/s/speakers/S1", json!({"name": "Q2"})).json();
    daemon.send_json("PUT", "/v1/voices/a", made_up_voice(0)).json();
    daemon.signal("TERM");
    daemon.exit();
    let open = |file| rusqlite::Connection::open(daemon.state_directory().join(file)).unwrap();
    open("voices.db").execute("UPDATE voices SET name = char(0x200b)", []).unwrap();
    open("streams.db")
        .execute(r#"UPDATE streams SET head = replace(head, '"Q2"', '"S2"')"#, [])
        .unwrap();
    daemon.restart();

    assert_eq!(daemon.get("/v1/streams/s/turns").json()["names"], json!({"S1": "S2"}));
    assert_eq!(daemon.voice_names(), ["\u{200b}"]);
    let export = daemon.get(&voice_path("\u{200b}")).json();
    assert_eq!(daemon.send_json("PUT", "/v1/voices/b", export).status, 201);
    assert_eq!(daemon.send_json("DELETE", &voice_path("\u{200b}"), "").status, 204);
}

#[test]
fn a_name_is_one_voice_however_its_accents_are_encoded() {
    let (daemon, composed, apart) = (Daemon::start(), "Jos\u{e9}", "Jose\u{301}");
    assert_eq!(daemon.send_json("PUT", &voice_path(apart), made_up_voice(0)).status, 201);
    assert_eq!(daemon.send_json("PUT", &voice_path(composed), made_up_voice(1)).status, 200);
    assert_eq!(daemon.voice_names(), [composed]);
    assert_eq!(daemon.send_json("DELETE", &voice_path(apart), "").status, 204);
    assert!(daemon.voice_names().is_empty());
}
