use super::*;
use crate::transcriber::stand_in::{Answer, StandIn};

#[test]
fn it_is_valid_and_a_real_reply_of_every_operation_and_real_events_fit_it() {
    let transcriber = StandIn::start(Answer::Words);
    let daemon = Daemon::with("", |serve| serve.args(["--transcriber", &transcriber.url]));
    let mut sender = daemon.socket("s/audio?encoding=f32le&transcript=true");
    sender.send(&f32le(&[vec![f32::NAN; 10], call(11.0..18.0)].concat()));
    sender.until_labelled(6.0);
    let words = r#"[{"word":"a","start":1,"end":2},{"word":"b","start":90,"end":91}]"#;
    let voice = made_up_voice(0).to_string();
    let mut replies = Vec::new();
    let mut ask = |method: &str, route: &str, query: &str, body: &str| {
        let path = route.replace("{id}", "s").replace("{speaker}", "S1").replace("{name}", "Di");
        let reply = daemon.send_json(method, &(path + query), body);
        let kind = reply.headers.get("content-type").map(|kind| kind.to_str().unwrap());
        replies.push(json!({
            "method": method, "route": route, "sent": body,
            "status": reply.status, "type": kind, "text": reply.text,
        }));
    };
    ask("GET", "/v1/voices/{name}", "", "");
    ask("PUT", "/v1/voices/{name}", "", &voice);
    ask("PATCH", "/v1/streams/{id}/speakers/{speaker}", "", r#"{"name":"Di","remember":true}"#);
    ask("PUT", "/v1/voices/{name}", "", &voice);
    for format in ["json", "text", "vtt", "srt"] {
        ask("POST", "/v1/streams/{id}/words", &format!("?wait=0&keep=true&format={format}"), words);
        ask("GET", "/v1/streams/{id}/transcript", &format!("?format={format}"), "");
    }
    ask("PATCH", "/v1/streams/{id}/turns", "", r#"{"start":1,"end":2,"speaker":"new"}"#);
    ask("PATCH", "/v1/streams/{id}/speakers/{speaker}", "", r#"{"name":null}"#);
    ask("POST", "/v1/streams/{id}/speakers/{speaker}/merge", "", r#"{"into":"S2"}"#);
    ask("GET", "/v1/streams/{id}/turns", "?format=rttm", "");
    for route in
        ["streams", "streams/{id}", "streams/{id}/turns", "voices", "voices/{name}", "status"]
    {
        ask("GET", &format!("/v1/{route}"), "", "");
    }
    for route in ["/metrics", "/healthz", "/readyz", "/v1/openapi.json"] {
        ask("GET", route, "", "");
    }
    let mut events = daemon.socket("s/events").until("snapshot").to_string();
    let mut refused = daemon.socket(".bad/audio");
    refused.refusal("bad_request", 1008);
    events.extend(sender.end().iter().chain(&refused.events).map(|event| format!(",{event}")));
    ask("DELETE", "/v1/streams/{id}", "", "");
    ask("DELETE", "/v1/voices/{name}", "", "");
    let (route, silence) = ("/v1/streams/{id}/audio", call_as(0.0..1.0, "-af volume=0 -f wav"));
    let head = b"--part\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n";
    let (form, openai) = ([head, &*silence, b"\r\n--part--"].concat(), "/v1/audio/transcriptions");
    let requests = [("PUT", route, &form), ("POST", route, &form), ("POST", openai, &form)];
    for (method, route, body) in requests.into_iter().chain([("POST", openai, &silence)]) {
        let kind = [("content-type", "multipart/form-data; boundary=part")];
        let Reply { status, text, .. } =
            daemon.request(method, &route.replace("{id}", "s"), &kind, body);
        replies.push(json!({
            "method": method, "route": route, "sent": "",
            "status": status, "type": "application/json", "text": text,
        }));
    }

    let seen = NamedTempFile::new().unwrap();
    let document = daemon.get("/v1/openapi.json").text;
    fs::write(&seen, format!("[{document},{},[{events}]]", json!(replies))).unwrap();
    succeeds(python().arg(checkout("tests/sidecar/check_openapi.py")).arg(seen.path()));
}

#[test]
fn the_protocol_page_names_every_route_event_and_code_in_it() {
    let document = Daemon::listening("", |serve| serve).get("/v1/openapi.json").json();
    let page = fs::read_to_string(checkout("docs/protocol.md")).unwrap();
    let schemas = &document["components"]["schemas"];
    let events = schemas["Event"].to_string();
    let events = events.split(r#""enum":[""#).skip(1).map(|rest| rest.split('"').next().unwrap());
    let codes =
        ["Code", "WarningCode", "EndReason"].map(|name| schemas[name]["enum"].as_array().unwrap());
    let codes = codes.into_iter().flatten().map(|code| code.as_str().unwrap());
    let routes = document["paths"].as_object().unwrap().keys().map(String::as_str);
    let terms = Vec::from_iter(events.chain(codes).chain(routes));
    assert!(terms.contains(&"speaker_start"));
    let missing = Vec::from_iter(terms.iter().filter(|term| !page.contains(&format!("{term}`"))));
    assert!(missing.is_empty(), "{missing:?}");
}
