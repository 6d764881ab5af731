use super::*;

#[test]
fn a_name_given_in_mid_meeting_reaches_every_subscriber_and_stores_nothing() {
    let daemon = Daemon::start();
    let (mut sender, mut subscriber) = (daemon.socket("s/audio"), daemon.socket("s/events"));
    sender.send(&s16le(&call(11.0..13.5)));
    sender.until_labelled(2.0);
    let name = |speaker, body| {
        daemon.send_json("PATCH", &format!("/v1/streams/s/speakers/{speaker}"), body)
    };

    name("S2", r#"{"name":"Ann"}"#).refusal(404, "not_found");
    name("Ann", r#"{"name":"Ann"}"#).refusal(400, "bad_request");
    assert!(
        name("S1", r#"{"name":"A","remeber":true}"#)
            .refusal(400, "bad_request")
            .contains("remeber")
    );
    name("S1", r#"{"name":"Early","remember":true}"#).refusal(422, "too_little_speech");
    let named = name("S1", r#"{"name":"Diane"}"#).json();
    assert_eq!(named, json!({"speaker": "S1", "name": "Diane", "remembered": false}));

    for socket in [&mut sender, &mut subscriber] {
        let event = socket.until("name");
        assert_eq!((&event["speaker"], &event["name"]), (&json!("S1"), &json!("Diane")));
    }
    assert_eq!(daemon.socket("s/events").until("snapshot")["names"], json!({"S1": "Diane"}));
    final_turns(&sender.end());
    assert!(daemon.voice_names().is_empty());
    assert!(!daemon.state_directory().join("voices.db").exists());
}
