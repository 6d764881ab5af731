use std::{io::Write, net::TcpStream};

use super::*;

#[test]
fn too_many_words_bytes_voices_or_uploads_are_refused_with_the_limit() {
    let daemon = Daemon::configured("[limits]\nwords = 3\nvoices = 1\nbody_bytes = 8000");
    daemon.label("s/audio", &[]);
    let post = |body: String| daemon.send_json("POST", "/v1/streams/s/words", body);
    let words = |count| json!(vec![json!({"word": "a", "start": 0, "end": 1}); count]).to_string();
    assert_eq!(post(format!("{:8000}", words(3))).status, 200);
    assert!(post(words(4)).refusal(413, "too_large").contains("limits.words"));
    assert!(
        post(format!("{:8001}", words(3))).refusal(413, "too_large").contains("limits.body_bytes")
    );

    let put = |name| daemon.send_json("PUT", &voice_path(name), made_up_voice(0));
    assert_eq!((put("a").status, put("a").status), (201, 200));
    assert!(put("b").refusal(503, "full").contains("limits.voices"));

    // Four uploads that stop one byte short hold all the memory for bodies, until they hang up.
    let stall = || {
        let mut tcp = TcpStream::connect(&daemon.address).unwrap();
        let head = "POST /v1/streams/s/words HTTP/1.1\r\nContent-Length: 8000\r\n\r\n";
        tcp.write_all(format!("{head}{:7999}", "").as_bytes()).unwrap();
        tcp
    };
    let mut stalled = Vec::from([(); 3].map(|()| stall()));
    assert_eq!(post(words(1)).status, 200);
    eventually("a refusal", || {
        // The fourth may itself be refused, if it meets the last request.
        stalled.truncate(3);
        stalled.push(stall());
        std::thread::sleep(std::time::Duration::from_millis(100));
        (post(words(1)).status == 503).then_some(())
    });
    drop(stalled);
    eventually("room", || (post(words(1)).status == 200).then_some(()));
}
