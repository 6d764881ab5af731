use crate::harness::*;

#[test]
fn each_bad_request_is_refused_with_its_cause_and_counted() {
    let daemon = Daemon::start();
    let options = [
        ("encoding=mp3", "s16le"),
        ("sample_rate=7999", "8000"),
        ("sample_rate=44.1", "sample_rate"),
        ("channels=9", "8"),
        ("latency=0.1", "0.25 to 5"),
        ("latency=NaN", "0.25 to 5"),
        ("latency=1,5", "latency"),
        ("max_speakers=2.5", "whole number"),
        ("samplerate=8000", "sample_rate"),
        ("channels=1&channels=2", "duplicate"),
    ];
    for (query, cause) in options {
        let message = daemon.socket(&format!("a/audio?{query}")).refusal("bad_request", 1008);
        assert!(message.contains(cause), "{query}: {message}");
    }
    assert!(daemon.socket("a%20b/audio").refusal("bad_request", 1008).contains("A-Z"));
    assert!(daemon.socket("a/events?from=3").refusal("bad_request", 1008).contains("from"));
    assert_eq!(daemon.get("/v1/streams").json()["streams"], json!([]));

    daemon.label("a/audio", &[]);
    daemon.get("/v1/streams/.a").refusal(400, "bad_request");
    daemon.get("/v1/streams/a/turns?from=2&to=1").refusal(400, "bad_request");
    daemon.get("/v1/streams/a/turns?from=-1").refusal(400, "bad_request");
    assert!(
        daemon.get("/v1/streams/a/turns?format=csv").refusal(400, "bad_request").contains("rttm")
    );
    assert!(daemon.get("/v1/streams/a/audio").refusal(400, "bad_request").contains("WebSocket"));
    daemon.get("/v1/streams/b/turns").refusal(404, "not_found");
    daemon.get("/v2/streams").refusal(404, "not_found");
    daemon.request("POST", "/v1/streams", &[], b"").refusal(405, "method_not_allowed");

    let metrics = daemon.get("/metrics").text;
    for line in
        [r#"refusals_total{code="bad_request"} 17"#, r#"refusals_total{code="not_found"} 2"#]
    {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
}
