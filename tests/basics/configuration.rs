use std::fs;

use diarized::config::{CaptureConfig, Config};

use crate::harness::*;

fn annotated() -> String {
    fs::read_to_string(checkout("config/diarized.toml")).unwrap()
}

fn read(bytes: impl AsRef<[u8]>) -> anyhow::Result<Config> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("diarized.toml"), bytes).unwrap();
    Config::read(&folder.path().join("diarized.toml"))
}

/// The annotated file with its commented-out keys switched on.
fn uncommented() -> String {
    let line = |line: &str| {
        line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line).to_owned()
    };
    annotated().lines().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_annotated_file_holds_the_defaults() {
    assert_eq!(read(annotated()).unwrap(), Config::default());
    let capture = read(uncommented()).unwrap().capture.remove(0);
    assert_eq!(
        CaptureConfig {
            latency: None,
            num_speakers: None,
            min_speakers: None,
            max_speakers: None,
            separation: None,
            ..capture
        },
        CaptureConfig::default()
    );
}

#[test]
fn the_annotated_file_has_every_key() {
    let file: toml::Table = uncommented().parse().unwrap();
    // The refusal of an unknown key lists the known ones.
    let known = |header: &str| {
        let refusal = format!("{:#}", read(format!("{header}\nunknown = 1")).unwrap_err());
        let list = refusal.split_once("expected").unwrap().1;
        list.split('`')
            .skip(1)
            .step_by(2)
            .map(String::from)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(known(""), file.keys().cloned().collect());
    for (name, value) in &file {
        let (header, table) = match value.as_array() {
            Some(tables) => (format!("[[{name}]]"), &tables[0]),
            None => (format!("[{name}]"), value),
        };
        assert_eq!(known(&header), table.as_table().unwrap().keys().cloned().collect(), "{header}");
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = annotated().replace("latency = 1.0", "latency = 2");
    let expected = read(&text).unwrap();
    assert_eq!(expected.labels.latency.get(), 2.0);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(read(&windows).unwrap(), expected);
    assert_eq!(
        read(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(),
        expected
    );
}

#[test]
fn a_mistake_is_named_with_its_line_and_what_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.toml");
    for (table, mistake, allowed) in [
        ("labels", "latencey = 1", "`latency`"),
        ("labels", "latency = 9", "0.25 to 5"),
        ("labels", "latency = \"1s\"", "0.25 to 5"),
        ("limits", "streams = 0", "1 to 100000"),
        ("engine", "device = \"gpu\"", "cuda:N"),
        ("engine", "embedder = \"ecapa\"", "`campplus`"),
        ("server", "listen = \"7007\"", "127.0.0.1:7007"),
        ("server", "allowed_origins = [\"example.com\"]", "https://"),
        ("server", "allowed_hosts = [\"example.com:7007\"]", "without scheme, port"),
        ("server", "allowed_origins = [\"https://*.example.com\"]", "wildcard"),
    ] {
        fs::write(&file, format!("# mine\n[{table}]\n{mistake}\n")).unwrap();
        let error = fails(diarized().args(["serve", "--config"]).arg(&file));
        assert!(
            ["mine.toml", "line 3", allowed].iter().all(|part| error.contains(part)),
            "{error}"
        );
    }
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let daemon =
        Daemon::with("labels = { latency = 2, max_speakers = 2 }\nlimits.streams = 2", |command| {
            command
                .env("DIARIZED_MAX_SPEAKERS", "3")
                .env("DIARIZED_MAX_STREAMS", "3")
                .args(["--max-streams", "4"])
        });
    let options = &daemon.label("a/audio", &[])[0]["options"];
    assert_eq!((&options["latency"], &options["max_speakers"]), (&json!(2.0), &json!(3)));
    assert_eq!(daemon.get("/v1/status").json()["streams"]["limit"], 4);
    assert_eq!(daemon.label("b/audio?latency=0.25", &[])[0]["options"]["latency"], 0.25);
}
