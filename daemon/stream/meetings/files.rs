//! One meeting's files. Each is whole or absent, and none is replaced unless all could be written.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde::Serialize;

use super::Meeting;
use crate::{
    diarize::{Millis, SpeakerId, Turn},
    protocol::{Line, Name, StreamId, Turns, rttm},
    words::{Excerpt, Format, Labelled},
};

/// Of the JSON file.
const FORMAT: u32 = 1;
/// The last second of the year 9999.
const LATEST: u64 = 253_402_300_799;

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    stream: &'a StreamId,
    began_at: &'a str,
    /// The same moment on the stream's clock.
    start: Millis,
    kept_from: Millis,
    names: BTreeMap<SpeakerId, &'a Name>,
    turns: &'a [Turn],
    lines: Vec<Line>,
    words: Vec<Labelled<'a>>,
}

pub struct Files {
    /// Such as `2026-03-14T09-26-53Z_standup`. No id begins with a dot or holds a separator.
    stem: String,
    /// Each with its extension. The JSON is last, so whoever finds it finds the others.
    contents: Vec<(&'static str, String)>,
}

impl Files {
    pub fn of(stream: &StreamId, meeting: &Meeting, turns: &Turns, words: &Excerpt) -> Self {
        let began_at = UNIX_EPOCH + Duration::from_secs(meeting.began_at.min(LATEST));
        let began_at = humantime::format_rfc3339_seconds(began_at).to_string();
        let present = BTreeSet::from_iter(turns.turns.iter().map(|turn| turn.speaker));
        let named = present.into_iter().filter_map(|id| Some((id, turns.names.get(&id)?)));
        let document = Document {
            format: FORMAT,
            stream,
            began_at: &began_at,
            start: meeting.first_speech,
            kept_from: turns.kept_from.max(words.kept_from()),
            names: named.collect(),
            turns: &turns.turns,
            lines: words.lines(),
            words: words.words(),
        };

        let mut contents = vec![("rttm", rttm(stream, &turns.turns))];
        if !words.is_empty() {
            let write = |format| words.write(format).expect("only SRT refuses a name");
            contents.extend([("txt", write(Format::Text)), ("vtt", write(Format::Vtt))]);
        }
        contents.push(("json", serde_json::to_string(&document).expect("it is plain data") + "\n"));
        Self { stem: format!("{}_{stream}", began_at.replace(':', "-")), contents }
    }

    /// The first number that no other meeting's files have. A crash may have left this meeting's own.
    pub fn free_number(&self, folder: &Path) -> u32 {
        let (_, json) = self.contents.last().expect("there is the JSON");
        let is_taken = |number| {
            let path = folder.join(self.name(number, "json"));
            path.exists() && !fs::read(path).is_ok_and(|found| found == json.as_bytes())
        };
        (1..).find(|&number| !is_taken(number)).expect("a folder is finite")
    }

    pub fn write(&self, folder: &Path, number: u32) -> io::Result<()> {
        let paths = |extension| -> [PathBuf; 2] {
            let name = self.name(number, extension);
            [format!(".{name}.part"), name].map(|name| folder.join(name))
        };
        let written = self.contents.iter().try_for_each(|(extension, text)| {
            let [part, _] = paths(extension);
            let _ = fs::remove_file(&part);
            let mut file = File::options().write(true).create_new(true).mode(0o640).open(part)?;
            file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
        });
        let mut all = self.contents.iter().map(|(extension, _)| paths(extension));
        let moved =
            written.and_then(|()| all.clone().try_for_each(|[part, to]| fs::rename(part, to)));
        if moved.is_err() {
            all.by_ref().for_each(|[part, _]| drop(fs::remove_file(part)));
        }
        moved.and_then(|()| File::open(folder)?.sync_all())
    }

    /// No id holds a `+`.
    fn name(&self, number: u32, extension: &str) -> String {
        match number {
            1 => format!("{}.{extension}", self.stem),
            _ => format!("{}+{number}.{extension}", self.stem),
        }
    }
}
