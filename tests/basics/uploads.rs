use std::{fs, io::Write, net::TcpStream, process::Command};

use crate::harness::*;

/// How many threads decode uploads, and how many files without a name the daemon has open.
fn threads_and_files(daemon: &Daemon) -> (usize, usize) {
    let entries =
        |folder| fs::read_dir(format!("/proc/{}/{folder}", daemon.pid())).unwrap().flatten();
    let threads =
        entries("task").filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
    let files = entries("fd").filter_map(|file| fs::read_link(file.path()).ok());
    let nameless = files.filter(|file| file.to_string_lossy().ends_with("(deleted)"));
    (threads.filter(|name| name == "upload\n").count(), nameless.count())
}

fn form(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let part = |(name, body): &(&str, &[u8])| {
        let head = format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
        [head.as_bytes(), body, b"\r\n"].concat()
    };
    parts.iter().flat_map(part).chain(*b"--cut--\r\n").collect()
}

fn post_form(daemon: &Daemon, rest: &str, parts: &[(&str, &[u8])]) -> Reply {
    let headers = [("content-type", "multipart/form-data; boundary=cut")];
    daemon.request("POST", &format!("/v1/streams/{rest}"), &headers, &form(parts))
}

#[test]
fn an_mp4_with_its_index_last_gets_the_turns_of_run_and_a_form_its_channels() {
    let (daemon, folder) = (Daemon::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("meeting.m4a");
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-ss", "13", "-t", "3", "-i"]).arg(call_path());
    succeeds(ffmpeg.args(["-ar", "192000", "-c:a", "alac"]).arg(&file));
    let bytes = fs::read(&file).unwrap();
    assert!(bytes.windows(4).position(|name| name == b"moov") > Some(65_536));

    let mut subscriber = daemon.socket("meeting/events");
    let reply = daemon.request("PUT", "/v1/streams/meeting/audio?format=rttm", &[], &bytes);
    assert_eq!(reply.text, succeeds(diarized().args(["run", "--format=rttm"]).arg(&file)));
    assert_eq!(subscriber.read_to_close(), 1000);
    assert_eq!(final_turns(&subscriber.events), parse_rttm(&reply.text));
    assert!(
        !reply.text.is_empty() && daemon.get("/v1/streams/meeting").json()["source"] == "upload"
    );

    let right = call_as(11.0..13.0, "-af pan=stereo|c1=c0 -f flac");
    let rest = "meeting/audio?multichannel=true&channel_names=,Me";
    let turns = post_form(&daemon, rest, &[("note", b"x"), ("file", &right)]).json();
    assert_eq!((&turns["names"], &turns["ended"]), (&json!({"S1": "Me"}), &json!(true)));
    let from_one = br#"[{"word":"Hi","start":0,"end":1,"channel":2}]"#;
    let reply = daemon.request("POST", "/v1/streams/meeting/words", &[], from_one);
    assert!(reply.refusal(400, "bad_request").contains("counted from 0"));
    eventually("nothing to be left", || (threads_and_files(&daemon) == (0, 0)).then_some(()));
}

#[test]
fn a_client_that_goes_away_leaves_nothing_whether_or_not_it_had_sent_all() {
    let mut daemon = Daemon::configured("limits.uploads = 1");
    let wav = call_as(0.0..30.0, "-af aloop=19:480000 -ar 8000 -c:a pcm_mulaw -f wav");
    let begin = |daemon: &Daemon, part: &[u8]| {
        let mut subscriber = daemon.socket("s/events");
        let mut client = TcpStream::connect(&daemon.address).unwrap();
        let head = "PUT /v1/streams/s/audio HTTP/1.1\r\nHost: localhost\r\nContent-Length:";
        write!(client, "{head} {}\r\n\r\n", wav.len())
            .and_then(|()| client.write_all(part))
            .unwrap();
        subscriber.until("progress");
        (client, subscriber)
    };
    for part in [&wav[..12_000], &wav] {
        let (client, mut subscriber) = begin(&daemon, part);
        assert_eq!(threads_and_files(&daemon), (1, 1));
        daemon.request("PUT", "/v1/streams/s/audio", &[], b"x").refusal(409, "stream_busy");
        daemon.request("PUT", "/v1/streams/t/audio", &[], b"x").refusal(503, "full");
        drop(client);
        let ended = subscriber.until("ended");
        assert!(ended["reason"] == "deleted" && ended["time"].as_f64() < Some(590.0), "{ended}");
        eventually("nothing to be left", || (threads_and_files(&daemon) == (0, 0)).then_some(()));
        daemon.get("/v1/streams/s").refusal(404, "not_found");
    }
    let _unfinished = begin(&daemon, &wav[..12_000]);
    daemon.signal("TERM");
    assert!(daemon.exit().success());
    daemon.restart();
    daemon.get("/v1/streams/s").refusal(404, "not_found");
}

#[test]
fn a_bad_upload_is_told_why_and_leaves_the_last_stream_of_its_id() {
    let daemon = Daemon::configured("limits.upload_bytes = 6_000_000");
    let silence = call_as(0.0..1.0, "-af volume=0 -f wav");
    let put = |query: &str, body: &[u8]| {
        daemon.request("PUT", &format!("/v1/streams/s/audio{query}"), &[], body)
    };
    let whole = call_as(0.0..2.0, "-af volume=0 -f wav");
    let mut cut_off = whole[..20_000].to_vec();
    let data = cut_off.windows(4).position(|name| name == b"data").unwrap();
    cut_off[data + 4..][..4].copy_from_slice(&64_000_u32.to_le_bytes());
    let warnings = put("", &cut_off).json()["warnings"].take();
    assert_eq!(warnings[0]["code"], "damaged_file", "{warnings}");
    assert_eq!(daemon.get("/v1/streams/s").json()["warnings"], warnings);
    assert_eq!(put("", &silence).json(), daemon.get("/v1/streams/s/turns").json());
    for (reply, cause) in [
        (put("", b""), "it is empty"),
        (put("", b"Minutes of the meeting"), "not audio"),
        (put("?sample_rate=8000", &silence), "unknown field"),
        (put("?num_speakers=2&max_speakers=1", &silence), "cannot both hold"),
        (
            put("?multichannel=true", &call_as(0.0..0.1, "-af pan=hexadecagonal|c0=c0 -f wav")),
            "at most 8",
        ),
        (post_form(&daemon, "s/audio", &[("note", b"x")]), "one file"),
        (post_form(&daemon, "s/audio", &[("num_speakers", b"2"), ("file", &silence)]), "the query"),
    ] {
        let message = reply.refusal(400, "bad_request");
        assert!(message.contains(cause), "{message}");
    }
    assert!(put("", &vec![0; 6_000_001]).refusal(413, "too_large").contains("upload_bytes"));
    let padded =
        post_form(&daemon, "s/audio", &[("note", &vec![0; 5_500_000]), ("file", &silence)]);
    assert!(padded.refusal(413, "too_large").contains("beside its file"));
    assert_eq!(daemon.get("/v1/streams/s").json()["labelled"], 1.0);
}
