//! Every daemon here would die if it took 64 MB more than it has when it is ready.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use rlimit::{Resource, prlimit};
use tokio_tungstenite::tungstenite::{
    Message,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

use super::helpers::*;
use crate::harness::*;

fn capped(limits: &str) -> Daemon {
    let daemon = Daemon::configured(&format!("[limits]\n{limits}"));
    let cap = memory(&daemon, "VmData") + (64 << 20);
    prlimit(daemon.pid() as i32, Resource::DATA, Some((cap, cap)), None).unwrap();
    daemon
}

#[test]
fn streams_and_subscribers() {
    let daemon = capped("streams = 2\nsubscribers = 1");
    let [mut live, mut waiting] = ["a/audio", "b/audio"].map(|route| daemon.socket(route));
    let mut subscriber = daemon.socket("a/events");
    for socket in [&mut live, &mut waiting, &mut subscriber] {
        socket.until("snapshot");
    }
    drop(waiting);
    until_report(&daemon, "b", "state", "waiting");
    assert!(daemon.socket("c/audio").refusal("full", 1013).contains("limits.streams"));
    assert!(daemon.socket("b/events").refusal("full", 1013).contains("limits.subscribers"));

    daemon.label("b/audio", b"");
    daemon.label("c/audio", b"");
    assert!(
        daemon.socket("c/audio?resume=true").refusal("full", 1013).contains("limits.subscribers")
    );
    drop(subscriber);
    eventually("a place", || {
        daemon.socket("a/events").read().filter(|event| event["type"] == "snapshot")
    });
}

#[test]
fn connections_that_never_finish_a_request_keep_no_sender_out() {
    let daemon = capped("connections = 20");
    prlimit(daemon.pid() as i32, Resource::NOFILE, Some((200, 200)), None).unwrap();
    let mut sender = daemon.socket("m/audio");
    sender.until("snapshot");
    let mut idle = Vec::new();
    for _ in 0..30 {
        idle.extend((0..10).map(|_| TcpStream::connect(&daemon.address).unwrap()));
        // Its answer shows that the daemon has taken those.
        daemon.get("/v1/streams/m").json();
    }
    idle[0].set_nonblocking(true).unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
    idle[299].write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(&idle[299]).unwrap().ends_with("ok\n"));
    assert!(!daemon.log().contains("accept error"));
    sender.end();

    let cookies = |bytes| daemon.request("GET", "/healthz", &[("cookie", &"x".repeat(bytes))], b"");
    assert_eq!([60_000, 66_000].map(|bytes| cookies(bytes).status), [200, 431]);
}

#[test]
fn a_frame_that_claims_a_terabyte_or_never_ends() {
    let daemon = capped("");
    let mut claims = daemon.socket("claims/audio");
    claims
        .raw
        .get_mut()
        .write_all(&[&b"\x82\xff"[..], &(1_u64 << 40).to_be_bytes(), &[0; 4]].concat())
        .unwrap();
    assert!(claims.refusal("too_large", 1008).contains("limits.frame_bytes"));

    let mut endless = daemon.socket("endless/audio");
    for data in [Data::Binary].into_iter().chain([Data::Continue; 16]) {
        endless
            .raw
            .send(Message::Frame(Frame::message(vec![0; 1 << 20], OpCode::Data(data), false)))
            .unwrap();
    }
    endless.refusal("too_large", 1008);
    assert_eq!(daemon.label("next/audio", &[0; SECOND]).last().unwrap()["time"], 1.0);
}

#[test]
fn a_subscriber_may_send_only_small_frames() {
    let daemon = capped("");
    let mut subscriber = daemon.socket("other/events");
    subscriber.send(&[0; 70_000]);
    subscriber.refusal("too_large", 1008);
}

#[test]
fn refused_sockets_that_go_on_sending_take_little_memory() {
    let daemon = capped("frame_bytes = 1048576");
    let largest = [&b"\x82\xff"[..], &(1_u64 << 20).to_be_bytes(), &vec![0; 1 << 16]].concat();
    let refused = (0..100).map(|_| {
        let mut socket = daemon.socket("m/audio?resume=true");
        socket.until("error");
        // The daemon may have hung up already.
        let _ = socket.raw.get_mut().write_all(&largest);
        socket
    });
    let _open: Vec<_> = refused.collect();
    daemon.label("next/audio", b"");
}

#[test]
fn an_upload_is_read_no_faster_than_it_is_labelled() {
    let daemon = capped("");
    let mut upload = daemon.socket("m/audio?encoding=mulaw&sample_rate=8000");
    upload.raw.get_ref().set_write_timeout(Some(Duration::from_millis(300))).unwrap();
    // As floats at 16 kHz, one such frame would be 64 MB.
    let frame = Message::binary(vec![0x55; 8 << 20]);
    assert!((0..30).any(|_| upload.raw.send(frame.clone()).is_err()), "240 MB were taken");
    upload.until("progress");
    // Each further core has 8 s of audio in the job at hand, and as much in the next.
    let cores = std::thread::available_parallelism().unwrap().get() as f64;
    assert!(number(&daemon.get("/v1/streams/m").json()["lag"]) < 30.0 + 16.0 * (cores - 1.0));
}

#[test]
fn bodies_rates_skips_and_text() {
    let daemon = capped("body_bytes = 1024\nsample_rate = 48000");
    let rate = daemon.socket("m/audio?sample_rate=96000").refusal("bad_request", 1008);
    assert!(rate.contains("limits.sample_rate"), "{rate}");

    let mut sender = daemon.socket("m/audio?sample_rate=44100");
    (0..1_000).for_each(|_| sender.skip(604_800.0));
    sender.skip(604_801.0);
    assert!(sender.refusal("too_large", 1008).contains("limits.skip_seconds"));
    until_report(&daemon, "m", "received", 604_800_000.0);

    let body = json!({"name": " ".repeat(2_000) + "Ann"}).to_string();
    daemon
        .request("PATCH", "/v1/streams/m/speakers/S1", &[], body.as_bytes())
        .refusal(413, "too_large");

    let mut wordy = daemon.socket("wordy/audio");
    wordy.send_text("[".repeat(4 << 20));
    wordy.refusal("bad_message", 1008);
}

#[test]
fn words_and_voices() {
    let daemon = capped("words = 1000\nvoices = 2\nbody_bytes = 4194304");
    daemon.label("m/audio", b"");
    let post = |body: &str| daemon.request("POST", "/v1/streams/m/words", &[], body.as_bytes());
    let words = |count| format!("[{}]", vec![r#"{"word":"a","start":0,"end":1}"#; count].join(","));
    assert_eq!(post(&words(1_000)).status, 200);
    for count in [1_001, 130_000] {
        assert!(post(&words(count)).refusal(413, "too_large").contains("limits.words"));
    }
    assert!(post(&words(3_000_000)).refusal(413, "too_large").contains("limits.body_bytes"));
    // Built as a tree of values, each of these would take twenty times its size or more.
    let zeros = format!("[{}0]", "0,".repeat(2_000_000));
    for body in [&zeros, &format!(r#"{{"segments":{zeros}}}"#), &"[".repeat(4_000_000)] {
        assert!([400, 413].contains(&post(body).status));
    }

    let put = |name: &str, voice: &str| {
        daemon.request("PUT", &format!("/v1/voices/{name}"), &[], voice.as_bytes())
    };
    let voice = crate::sidecar::made_up_voice(0).to_string();
    assert_eq!(["a", "b", "a"].map(|name| put(name, &voice).status), [201, 201, 200]);
    assert!(put("c", &voice).refusal(503, "full").contains("limits.voices"));
    put("a", &format!(r#"{{"embedding":{zeros}}}"#)).refusal(413, "too_large");
}

#[test]
fn how_long_a_stream_waits_and_how_many_ended_ones_are_kept() {
    let daemon = capped("return_seconds = 0.2\nended_streams = 2");
    let (mut subscriber, mut sender) = (daemon.socket("a/events"), daemon.socket("a/audio"));
    sender.send(&first_voice()[..7 * SECOND / 4]);
    until_report(&daemon, "a", "received", 1.75);
    drop(sender);
    let ended = subscriber.until("ended");
    assert_eq!((&ended["reason"], &ended["time"]), (&json!("timeout"), &json!(1.75)));

    daemon.label("b/audio", b"");
    assert_eq!(daemon.get("/v1/streams/a").status, 200);
    daemon.label("c/audio", b"");
    daemon.get("/v1/streams/a").refusal(404, "not_found");
}
