use std::{
    fs::{self, File},
    time::SystemTime,
};

use crate::harness::*;

#[test]
fn a_folder_is_labelled_once_and_a_bad_file_stops_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir_all(at("calls/may")).unwrap();
    fs::write(at("calls/a.mp3"), "<html>404</html>").unwrap();
    fs::write(at("calls/b.wav"), call_as(11.0..12.5, "-f wav")).unwrap();
    fs::write(at("calls/may/b.flac"), call_as(22.0..23.0, "-f flac")).unwrap();
    fs::write(at("calls/notes.txt"), "").unwrap();
    let run = |arguments: &str| {
        let mut run = diarized();
        run.current_dir(&folder).args(["run", "--format=rttm"]).args(arguments.split(' '));
        run
    };
    assert!(fails(&mut run("calls")).contains("--output-dir"));

    let log = fails(&mut run("calls missing.wav --output-dir out"));
    for expected in [
        "a.mp3\": it is not audio",
        "missing.wav",
        "2 labelled, 0 done before, 1 other",
        "2 could not",
    ] {
        assert!(log.contains(expected), "{log}");
    }
    let result = |name: &str| fs::read_to_string(at("out").join(name)).unwrap();
    assert_eq!(result("b.rttm"), succeeds(&mut run("calls/b.wav")));
    let second = result("may/b.rttm");
    assert!(second.starts_with("SPEAKER b 1 ") && second != result("b.rttm"), "{second}");
    assert_eq!(fs::read_dir(at("out")).unwrap().count(), 2);

    fs::remove_file(at("calls/a.mp3")).unwrap();
    for name in ["out/b.rttm", "out/may/b.rttm"] {
        fs::write(at(name), "as it was").unwrap();
    }
    File::open(at("out/may/b.rttm")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    succeeds(&mut run("calls -o out"));
    assert_eq!([result("b.rttm"), result("may/b.rttm")], ["as it was".into(), second]);
}
