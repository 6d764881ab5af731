use super::*;

/// One person, and from 3.5 s the other.
fn check(output: &str) {
    let starts = Vec::from_iter(output.lines().map(|line| line.split_once(' ').unwrap()));
    let (time, speaker) = starts[0];
    assert!(time.parse::<f64>().unwrap() < 0.5 && speaker == "S1", "{output}");
    assert!(starts.iter().any(|&(_, speaker)| speaker == "S2"), "{output}");
}

#[test]
fn in_python() {
    let (daemon, wav) = (Daemon::start(), NamedTempFile::new().unwrap());
    fs::write(&wav, call_as(11.0..18.0, "-f wav -ar 44100 -ac 2")).unwrap();
    check(&succeeds(python().arg("shortest.py").arg(wav.path()).arg(&daemon.address)));
}

#[test]
fn in_javascript() {
    let (daemon, samples) = (Daemon::start(), NamedTempFile::new().unwrap());
    fs::write(&samples, s16le(&call(11.0..18.0))).unwrap();
    let mut node = Command::new("node");
    node.arg("--require").arg(checkout("tests/sidecar/websocket.cjs"));
    node.arg(checkout("examples/shortest.mjs")).arg(&daemon.address);
    check(&succeeds(node.stdin(fs::File::open(&samples).unwrap())));
}
