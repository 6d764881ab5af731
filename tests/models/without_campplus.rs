//! Where CAM++ cannot be had, `auto` gives rough labels, says so everywhere, and harms nothing.

use std::{
    fs,
    path::Path,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use tempfile::tempdir;

use super::hub::*;
use crate::harness::*;

fn firewall(path: &str) -> Vec<u8> {
    if path == SEGMENTATION_PATH { published(path) } else { response("403 Forbidden", b"") }
}

fn serve(hub: &Hub, home: &Path) -> Daemon {
    Daemon::with("", |serve| downloading(serve, &hub.url, home))
}

fn embedder(daemon: &Daemon) -> Value {
    daemon.get("/v1/status").json()["engine"]["embedder"].take()
}

#[test]
fn the_log_status_check_and_streams_say_why_and_the_step_that_they_name_cures_it() {
    let (hub, home) = (Hub::start(firewall), tempdir().unwrap());
    let mut daemon = serve(&hub, home.path());
    assert_eq!(embedder(&daemon), "builtin");
    let warnings = daemon.get("/v1/status").json()["warnings"].take();
    let message = warnings[0]["message"].as_str().unwrap();
    assert_says(message, &["labels are rough", &hub.url, "403", CAMPPLUS_ONNX_PATH]);
    assert_says(&daemon.log(), &[&format!("WARN {message}")]);

    let mut sender = daemon.socket("a/audio");
    assert_eq!(sender.until("warning")["message"], message);
    assert_eq!(daemon.socket("a/events").until("warning")["code"], "rough_labels");
    assert_eq!(daemon.get("/v1/streams/a").json()["warnings"], warnings);
    sender.send(&s16le(&call(DIANE)));
    assert!(!final_turns(&sender.end()).is_empty());

    let asked = hub.targets();
    let mut check = diarized();
    check.args(["check", "--listen=127.0.0.1:0", "--state-dir"]).arg(home.path());
    let report = succeeds(downloading(&mut check, &hub.url, home.path()));
    assert_says(
        &report,
        &["note  models         labels are rough", "`diarized models`", "ok    device"],
    );
    assert_eq!(hub.targets(), asked);

    let folder = Path::new(message.rsplit('`').nth(1).unwrap());
    fs::write(folder.join(CAMPPLUS_ONNX_PATH.rsplit('/').next().unwrap()), &*CAMPPLUS_ONNX)
        .unwrap();
    daemon.signal("TERM");
    daemon.restart();
    assert_eq!((embedder(&daemon), hub.targets()), (json!("campplus"), asked));
    assert_eq!(daemon.get("/v1/status").json()["warnings"], json!([]));
}

#[test]
fn voices_and_saved_streams_wait_unharmed_until_a_later_start_gets_campplus() {
    let open = Arc::new(AtomicBool::new(false));
    let is_open = open.clone();
    let hub = Hub::start(
        move |path| if is_open.load(Relaxed) { published(path) } else { firewall(path) },
    );
    let (home, state) = (tempdir().unwrap(), crate::released::RELEASES[0].state());
    let voices = fs::read(state.path().join("voices.db")).unwrap();
    let mut daemon = Daemon::with("", |serve| {
        downloading(serve, &hub.url, home.path()).env("DIARIZED_STATE_DIR", state.path())
    });
    let names = |daemon: &Daemon, id: &str| {
        daemon.label(&format!("{id}/audio"), &s16le(&call(SHEILA_EARLIER)));
        daemon.get(&format!("/v1/streams/{id}/turns")).json()["names"].take()
    };
    assert_eq!(names(&daemon, "rough"), json!({}));
    assert_eq!(daemon.get("/v1/voices").json()["voices"][0]["usable"], false);
    let export = daemon.get("/v1/voices/Sheila").text;
    for (method, path, body) in [
        ("PUT", "/v1/voices/Sheila", export.replace("campplus", "builtin").into_bytes()),
        ("PUT", "/v1/voices/Sheila", call_as(DIANE, "-f flac")),
        ("PATCH", "/v1/streams/rough/speakers/S1", br#"{"name":"Sheila","remember":true}"#.into()),
    ] {
        let refusal = daemon.request(method, path, &[], &body).refusal(422, "wrong_embedder");
        assert_says(&refusal, &["builtin"]);
    }
    daemon.request("PATCH", "/v1/streams/rough/speakers/S1", &[], br#"{"name":"Al"}"#).json();
    assert_eq!(daemon.get("/v1/streams/waiting").json()["warnings"][0]["code"], "rough_labels");
    assert_eq!(daemon.get("/v1/streams/ended").json()["warnings"], json!([]));
    daemon.signal("TERM");
    daemon.exit();
    assert!(fs::read(state.path().join("voices.db")).unwrap() == voices);

    open.store(true, Relaxed);
    daemon.restart();
    assert_eq!(embedder(&daemon), "campplus");
    assert_eq!(names(&daemon, "good"), json!({"S1": "Sheila"}));
    // She is S2 in the saved stream, and would be S3 if it had lost what it knew of her.
    let turns =
        final_turns(&daemon.label("waiting/audio?resume=true", &s16le(&call(SHEILA_EARLIER))));
    assert_eq!(turns.iter().max_by_key(|turn| turn.end).unwrap().speaker, "S2");
}

#[test]
fn hubs_that_never_answer_are_given_up_on() {
    // The kernel accepts connections to it, and nobody reads them.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, home) = (format!("http://{}", silent.local_addr().unwrap()), tempdir().unwrap());
    succeeds(models(&Hub::start(firewall).url, home.path()).args(["--embedder", "builtin"]));
    let daemon = Daemon::with("", |serve| downloading(serve, &url, home.path()));
    assert_eq!(embedder(&daemon), "builtin");
    assert_says(&daemon.log(), &["no answer, timeout"]);
}

#[test]
fn a_named_embedder_a_folder_the_units_and_the_models_command_never_fall_back() {
    let (hub, home) = (Hub::start(firewall), tempdir().unwrap());
    assert_says(&fails(&mut models(&hub.url, home.path())), &["CAM++ cannot be downloaded"]);
    let refusal = |adjust: &dyn Fn(&mut Command) -> &mut Command| {
        let mut serve = diarized();
        fails(adjust(downloading(
            serve.args(["serve", "--listen=127.0.0.1:0"]),
            &hub.url,
            home.path(),
        )))
    };
    assert_says(
        &refusal(&|serve| serve.arg("--embedder=campplus")),
        &["CAM++ cannot be downloaded"],
    );
    let folder = home.path().join(".cache/diarized/models-v1");
    assert_says(&refusal(&|serve| serve.arg("--models").arg(&folder)), &["has no 3dspeaker"]);

    let config = home.path().join("diarized.toml");
    fs::write(&config, "engine.embedder = 'resnet34'").unwrap();
    for unit in ["diarized.service", "diarized@.service", "user/diarized.service"] {
        let unit = fs::read_to_string(checkout("systemd").join(unit)).unwrap();
        let settings =
            unit.lines().filter_map(|line| line.strip_prefix("Environment=")?.split_once('='));
        let settings = || settings.clone().filter(|(name, _)| name.contains("EMBEDDER"));
        assert!(settings().eq([("DIARIZED_AUTO_EMBEDDER", "campplus")]), "{unit}");
    }
    for (config, wanted) in [(checkout("config/diarized.toml"), "CAM++"), (config, "ResNet34-LM")] {
        let message = refusal(&|serve| {
            serve.env("DIARIZED_AUTO_EMBEDDER", "campplus").arg("--config").arg(&config)
        });
        assert_says(&message, &[&format!("{wanted} cannot be downloaded")]);
    }
}

#[test]
fn builtin_by_name_asks_no_hub_for_an_embedder_and_warns_all_the_same() {
    let (hub, home) = (Hub::start(published), tempdir().unwrap());
    let excerpt = home.path().join("call.flac");
    fs::write(&excerpt, call_as(DIANE, "-f flac")).unwrap();
    let mut run = diarized();
    run.args(["run", "--embedder=builtin"]).arg(excerpt);
    let mut run = Running::start(downloading(&mut run, &hub.url, home.path()));
    assert_says(&run.exits(0).log(), &["labels are rough", "--embedder campplus"]);
    assert_says(&run.output(), &["S1"]);
    assert_eq!(hub.targets(), [SEGMENTATION_PATH]);
}
