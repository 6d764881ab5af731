use std::thread;

use super::*;

#[test]
fn a_word_is_unlabelled_until_its_audio_has_come_and_asking_again_gives_the_latest_answer() {
    let daemon = Daemon::start();
    let words = json!([{"word": "a", "start": 101, "end": 101.4}, {"word": "b", "start": 106, "end": 106.4}]);
    let path = |query| format!("/v1/streams/s/words?offset=-100&{query}");
    let ask = |query| daemon.send_json("POST", &path(query), &words);
    ask("").refusal(404, "not_found");
    let mut sender = daemon.socket("s/audio");
    sender.send(&s16le(&call(DIANE)));
    sender.until_labelled(2.0);
    assert_eq!(ask("wait=0.1&format=text").text, "S1: a\n?: b\n");
    let early = ask("wait=0").json();
    assert_eq!((&early["words"][1]["speaker"], &early["ended"]), (&Value::Null, &json!(false)));
    assert!(ask("wait=61").refusal(400, "bad_request").contains("from 0 to 60"));

    thread::scope(|scope| {
        let waiting = scope.spawn(|| ask("wait=60").json());
        sender.send(&s16le(&call(SHEILA)));
        let reply = waiting.join().unwrap();
        assert!(reply["words"][1]["speaker"].is_string() && reply["ended"] == false, "{reply}");
    });
    sender.end();
    assert_eq!(ask("format=text").text, "S1: a\nS2: b\n");
}
