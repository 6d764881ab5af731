use super::*;
use crate::sidecar::python;

#[test]
fn with_only_its_base_url_changed() {
    let transcriber = StandIn::start(Answer::Words);
    let daemon = Daemon::with("", |serve| {
        serve.args(["--transcriber", &transcriber.url]).env("DIARIZED_TOKEN", "the-token")
    });
    let client = |part: &str| {
        let mut client = python();
        client.arg(checkout("tests/transcriber/openai_client.py")).arg(part).arg(call_path());
        succeeds(client.env("OPENAI_BASE_URL", format!("http://{}/v1", daemon.address)));
    };
    client("works");
    let asked = transcriber.asked();
    let hinted = ["model=whisper-1", "language=de", "prompt=Diane\r\n--"];
    assert!(asked.iter().any(|asked| asked.fields[..3] == hinted), "{asked:?}");
    assert!(asked.iter().all(|asked| asked.authorization.is_none()));

    transcriber.answer(Answer::Fixed(403, ("content-type", "text/plain".into()), String::new()));
    client("fails");

    // Nothing is left of any of them.
    let get = |path: &str| daemon.get(&format!("/v1/{path}?token=the-token")).json();
    eventually("the streams to go", || (get("streams")["streams"] == json!([])).then_some(()));
    assert_eq!(get("voices")["voices"], json!([]));
}
