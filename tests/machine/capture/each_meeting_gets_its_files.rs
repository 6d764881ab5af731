use std::fs;

use super::*;

#[test]
fn after_a_silence_and_when_the_daemon_stops() {
    let (server, folder) = (SoundServer::running(), tempfile::tempdir().unwrap());
    let config = format!("[meetings]\ndirectory = {:?}\nsilence_seconds = 3", folder.path());
    let mut daemon = Daemon::with(&config, |serve| server.reach(serve).arg("--capture=default"));
    let meetings = || {
        let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let mut paths = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "json"));
        paths.sort();
        Vec::from_iter(
            paths.iter().map(|it| fs::read_to_string(it).unwrap().parse::<Value>().unwrap()),
        )
    };
    until_open(&daemon, &["mic"]);
    server.play("room", &call(DIANE));
    let first = eventually("the first meeting's files", || meetings().pop());
    let named = humantime::parse_rfc3339(first["began_at"].as_str().unwrap()).unwrap();
    let spoke_at = began(&daemon) + first["start"].as_f64().unwrap();
    let named = named.duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    assert!((named - spoke_at).abs() < 30.0, "{named} for {spoke_at}");

    server.play("room", &call(SHEILA_EARLIER));
    daemon.signal("TERM");
    assert!(daemon.exit().success());
    let [first, second] = &meetings()[..] else { panic!("{:?}", meetings()) };
    let (first, second) = (turns_of(first), turns_of(second));
    assert!(first.last().unwrap().end + 3_000 <= second[0].start, "{first:?} {second:?}");
}
