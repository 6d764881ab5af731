use std::{
    fs,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use tempfile::TempDir;

use super::*;
use crate::{
    config::{self, Labels, Limits, Seconds},
    diarize::{Change, SpeakerId, Turn},
    protocol::Requested,
    stream::Stream,
    words::Passage,
};

/// 2001-09-09T01:46:40Z, at which every stream begins.
const EPOCH: u64 = 1_000_000_000;
const STEM: &str = "2001-09-09T01-46-42Z_m";

struct Folder(TempDir, Filer);

impl Folder {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let directory = Some(home.path().join("meetings"));
        let config = config::Meetings { directory, silence_seconds: Seconds::new(300.0) };
        Self(home, Filer::new(&config, 1).unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join("meetings").join(name)
    }

    /// The names of its files after a round.
    #[track_caller]
    fn after_round(&self, streams: &[&Arc<Stream>]) -> Vec<String> {
        assert!(self.1.round(streams.iter().copied().cloned().collect(), false));
        self.names()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// Reads and removes a file, as a program that takes them further does.
    #[track_caller]
    fn take(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(name)).unwrap();
        self.names().iter().for_each(|name| fs::remove_file(self.path(name)).unwrap());
        text
    }
}

fn stream(source: Source, limits: &str) -> Arc<Stream> {
    let options = Requested::default().or(Labels::default().latency, None).unwrap();
    let limits: Limits = toml::from_str(limits).unwrap();
    Stream::new("m".parse().unwrap(), source, Ledger::new(options, &limits)).0
}

fn pass(stream: &Stream, to: u64, changes: Vec<Change>) {
    let mut ledger = stream.ledger.lock();
    ledger.input.frames = 16_000 * to;
    ledger.received_at = Some(UNIX_EPOCH + Duration::from_secs(EPOCH + to));
    ledger.advance(changes, Millis(1_000 * to));
}

fn say(stream: &Stream, speaker: u32, seconds: Range<u64>, text: &str) {
    let (start, end) = (Millis(1_000 * seconds.start), Millis(1_000 * seconds.end));
    let turns = vec![Turn { speaker: SpeakerId(speaker), start, end }];
    pass(stream, seconds.end, vec![Change::Revision { start, end, turns }]);
    stream.keep(Passage::of_text(text, start..end, None));
}

fn ended(text: &str, reason: EndReason) -> Arc<Stream> {
    let stream = stream(Source::Socket, "");
    say(&stream, 1, 2..5, text);
    stream.ledger.lock().finish(reason);
    stream
}

#[test]
fn a_stream_is_written_when_it_has_ended_and_again_after_each_change() {
    let (folder, stream) = (Folder::new(), stream(Source::Socket, ""));
    say(&stream, 1, 2..5, "Hello.");
    say(&stream, 2, 900..903, "Hi.");
    assert_eq!(folder.after_round(&[&stream]), [""; 0]);
    stream.ledger.lock().finish(EndReason::Timeout);
    let all = ["json", "rttm", "txt", "vtt"].map(|extension| format!("{STEM}.{extension}"));
    assert_eq!(folder.after_round(&[&stream]), all);
    let document: serde_json::Value =
        fs::read_to_string(folder.path(&all[0])).unwrap().parse().unwrap();
    assert_eq!(
        (&document["format"], &document["began_at"]),
        (&1.into(), &"2001-09-09T01:46:42Z".into())
    );
    assert_eq!(folder.take(&all[2]), "S1: Hello.\nS2: Hi.\n");
    assert_eq!(folder.after_round(&[&stream]), [""; 0]);

    let [one, two] = [1, 2].map(SpeakerId);
    let changes: [(&dyn Fn(), &str); 3] = [
        (&|| stream.name(one, "Ann".parse().ok()).unwrap(), "Ann: Hello.\nS2: Hi.\n"),
        (&|| _ = stream.merge(two, one).unwrap(), "Ann: Hello.\nAnn: Hi.\n"),
        (
            &|| stream.keep(Passage::gap(Millis(2_000)..Millis(5_000), None)),
            "Ann: [not transcribed]\nAnn: Hi.\n",
        ),
    ];
    for (change, text) in changes {
        change();
        assert_eq!(folder.after_round(&[&stream]), all);
        assert_eq!(folder.take(&all[2]), text);
    }
}

#[test]
fn a_reused_id_overwrites_nothing_and_a_crash_doubles_nothing() {
    let (folder, first) = (Folder::new(), ended("One.", EndReason::End));
    // It is forgotten before any round has seen it.
    folder.1.see_off(&first);
    let second = ended("Two.", EndReason::End);
    let names = folder.after_round(&[&second]);
    let text = |name: &str| fs::read_to_string(folder.path(&format!("{STEM}{name}"))).unwrap();
    assert_eq!([text(".txt"), text("+2.txt")], ["S1: One.\n", "S1: Two.\n"]);

    second.ledger.lock().meetings = Meetings::default();
    let (deleted, silent) = (ended("Three.", EndReason::Deleted), stream(Source::Socket, ""));
    silent.ledger.lock().finish(EndReason::End);
    assert_eq!(folder.after_round(&[&second, &deleted, &silent]), names);
}

#[test]
fn a_write_that_fails_leaves_the_files_as_they_were_and_is_tried_again() {
    let (folder, stream) = (Folder::new(), ended("One.", EndReason::End));
    let names = folder.after_round(&[&stream]);
    stream.name(SpeakerId(1), "Ann".parse().ok()).unwrap();
    folder.1.see_off(&stream);
    let obstacle = folder.path(&format!(".{STEM}.json.part"));
    fs::create_dir(&obstacle).unwrap();
    assert!(!folder.1.round(Vec::new(), false));
    fs::remove_dir(&obstacle).unwrap();
    assert_eq!(folder.names(), names);
    assert_eq!(folder.take(&names[2]), "S1: One.\n");
    assert_eq!(folder.after_round(&[]), names);
    assert_eq!(folder.take(&names[2]), "Ann: One.\n");
    assert_eq!(Arc::strong_count(&stream), 1);
}

#[test]
fn a_captures_meetings_are_parted_by_silence_and_each_is_written_only_for_its_own_changes() {
    let (folder, capture) = (Folder::new(), stream(Source::Capture, "turns = 4"));
    let (first, second) = (format!("{STEM}.txt"), "2001-09-09T02-03-20Z_m.txt");
    say(&capture, 1, 2..5, "One.");
    say(&capture, 2, 304..306, "Two.");
    assert!(folder.1.round(vec![capture.clone()], true), "the daemon stops");
    assert_eq!(folder.take(&first), "S1: One.\nS2: Two.\n");
    say(&capture, 1, 310..312, "Three.");
    assert_eq!(folder.after_round(&[&capture]), [""; 0]);

    say(&capture, 3, 1_000..1_002, "Four.");
    assert_eq!(folder.after_round(&[&capture]).len(), 4);
    assert_eq!(folder.take(&first), "S1: One.\nS2: Two.\nS1: Three.\n");
    pass(&capture, 1_302, Vec::new());
    assert_eq!(folder.after_round(&[&capture]).len(), 4);
    assert_eq!(folder.take(second), "S3: Four.\n");

    capture.name(SpeakerId(2), "Bo".parse().ok()).unwrap();
    assert_eq!(folder.after_round(&[&capture]).len(), 4);
    assert_eq!(folder.take(&first), "S1: One.\nBo: Two.\nS1: Three.\n");
    // The first meeting loses a turn to the limit, so its files know more than the daemon does.
    say(&capture, 3, 2_000..2_002, "Five.");
    capture.name(SpeakerId(2), "Cy".parse().ok()).unwrap();
    capture.ledger.lock().finish(EndReason::Deleted);
    assert_eq!(folder.after_round(&[&capture]), [""; 0]);
}
