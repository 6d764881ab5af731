use super::*;

fn captions(daemon: &Daemon) -> Command {
    let mut captions = python();
    captions.args(["captions.py", "--model", "openai/whisper-tiny", "--language", "en"]);
    captions.args(["--stream", "s", "--daemon", &format!("http://{}", daemon.address)]);
    captions
}

fn received(daemon: &Daemon) -> f64 {
    daemon.get("/v1/streams").json()["streams"][0]["received"].as_f64().unwrap_or_default()
}

/// Whisper mishears some words, so any one of each person's will do.
const DIANES: [&str; 3] = ["beep", "Diane", "Jersey"];
const SHEILAS: [&str; 4] = ["Sheila", "Texas", "originally", "Chicago"];

/// Who is shown as the first to say one of these words.
fn who_says<'a>(output: &'a str, words: &[&str]) -> Option<&'a str> {
    let line = output.lines().find(|line| words.iter().any(|word| line.contains(word)))?;
    Some(line.split_once(": ")?.0)
}

#[test]
fn from_a_file_across_a_crash_of_the_daemon() {
    let mut daemon = Daemon::start();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, call_as(10.9..21.6, "-f flac")).unwrap();
    let mut client = Running::start(captions(&daemon).arg(file.path()));
    client.until("some audio", |_| received(&daemon) > 2.0);
    daemon.signal("KILL");
    daemon.restart();

    let output = client.exits(0).output();
    assert!(client.log().contains("lost the daemon"));
    assert_eq!([who_says(&output, &DIANES), who_says(&output, &SHEILAS)], [Some("S1"), Some("S2")]);
    let report = daemon.get("/v1/streams/s").json();
    assert_eq!((&report["state"], &report["received"]), (&json!("ended"), &json!(10.7)));
}

#[test]
#[cfg(feature = "capture")]
fn from_a_microphone_until_ctrl_c() {
    use crate::machine::capture::sound_server::SoundServer;
    let (daemon, sound) = (Daemon::start(), SoundServer::running());
    let alsa = NamedTempFile::new().unwrap();
    fs::write(&alsa, "pcm.default { type pulse device mic }").unwrap();
    let mut command = captions(&daemon);
    // With its home moved, Python would not find the model that is already downloaded.
    sound.reach(&mut command).env("HOME", std::env::home_dir().unwrap());
    let mut client = Running::start(command.env("ALSA_CONFIG_PATH", alsa.path()));
    client.until("the microphone to open", |_| received(&daemon) > 0.0);
    sound.play("room", &call(14.5..18.0));
    client.until("a caption", |client| who_says(&client.output(), &SHEILAS).is_some());
    succeeds(Command::new("sh").arg("-c").arg(format!("kill -INT {}", client.child.id())));
    assert_eq!(who_says(&client.exits(0).output(), &SHEILAS), Some("S1"));
    assert_eq!(daemon.get("/v1/streams/s").json()["state"], "ended");
}
