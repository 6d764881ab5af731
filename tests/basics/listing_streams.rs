use crate::harness::*;

#[test]
fn the_list_is_filtered_ordered_and_cut_into_pages() {
    let daemon = Daemon::start();
    daemon.label("a/audio", &s16le(&call(11.0..13.0)));
    daemon
        .request("PATCH", "/v1/streams/a/speakers/S1", &[], r#"{"name":"Élodie"}"#.as_bytes())
        .json();
    daemon.label("b-Room/audio", &[0; 64_000]);
    let [waiting, mut muted, _live] = ["c", "d-room", "e"].map(|id| {
        let mut socket = daemon.socket(&format!("{id}/audio"));
        socket.until("snapshot");
        socket
    });
    drop(waiting);
    muted.send(&[0; 64_000]);
    muted.until_labelled(1.0);
    eventually("the sender to be missed", || {
        (daemon.get("/v1/streams/c").json()["state"] == "waiting").then_some(())
    });

    for (query, ids, total) in [
        ("", "a b-Room c d-room e", None),
        ("state=live", "d-room e", None),
        ("search=ROOM", "b-Room d-room", None),
        ("search=e%CC%81lo", "a", None),
        ("search=room&state=ended&limit=9", "b-Room", Some(1)),
        ("warnings=true", "d-room", None),
        ("warnings=false&limit=0", "", Some(4)),
        ("limit=2", "a b-Room", Some(5)),
        ("order=state&offset=1&limit=3", "e c a", Some(5)),
        ("offset=5", "", Some(5)),
    ] {
        let list = daemon.get(&format!("/v1/streams?{query}")).json();
        let found = list["streams"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
        assert_eq!(Vec::from_iter(found).join(" "), ids, "{query}");
        assert_eq!(list.get("total").map(|total| total.as_u64().unwrap()), total, "{query}");
    }
    for query in ["state=open", "limit=-1", "page=2"] {
        daemon.get(&format!("/v1/streams?{query}")).refusal(400, "bad_request");
    }
}
