use super::*;

/// One person, and from 3.5 s the other.
fn check(client: &mut Command) {
    let samples = NamedTempFile::new().unwrap();
    fs::write(&samples, s16le(&call(11.0..18.0))).unwrap();
    let output = succeeds(client.stdin(fs::File::open(&samples).unwrap()));
    let first = output.lines().next().unwrap();
    let start: f64 = first.split_once(' ').unwrap().0.parse().unwrap();
    assert!(start < 0.5 && first.ends_with(" S1") && output.contains(" S2\n"), "{output}");
}

#[test]
fn in_python() {
    let daemon = Daemon::start();
    check(python().arg("shortest.py").env("DIARIZED_TO", &daemon.address));
}

#[test]
fn in_javascript() {
    let daemon = Daemon::start();
    let mut node = Command::new("node");
    node.arg("--require").arg(checkout("tests/sidecar/websocket.cjs"));
    check(node.arg(checkout("examples/shortest.mjs")).arg(&daemon.address));
}
