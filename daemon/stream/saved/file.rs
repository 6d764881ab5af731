//! The saved streams on disk: `streams.db` in the state directory.

use std::{
    fs::{self, TryLockError},
    path::Path,
};

use anyhow::{Context, bail, ensure};
use rusqlite::{Connection, ErrorCode, params};
use tracing::warn;

use super::{Head, Increment, Record, workings};
use crate::{
    audio::Format,
    database,
    diarize::{Millis, Speaker, SpeakerId, Turn},
    protocol::StreamId,
};

pub const NAME: &str = "streams.db";

/// Times are milliseconds. Turns are in order of their ends, so a save touches a stream's last page.
const FORMATS: [&str; 1] = ["
    CREATE TABLE streams (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, head TEXT NOT NULL);
    CREATE TABLE speakers (
        stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
        speaker INTEGER NOT NULL,
        embedder TEXT NOT NULL,
        centroid BLOB NOT NULL,
        pieces INTEGER NOT NULL,
        last_heard INTEGER NOT NULL,
        PRIMARY KEY (stream, speaker)
    );
    CREATE TABLE turns (
        stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
        end INTEGER NOT NULL,
        speaker INTEGER NOT NULL,
        start INTEGER NOT NULL,
        PRIMARY KEY (stream, end, speaker)
    ) WITHOUT ROWID;
    CREATE TABLE trackers (
        stream INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
        embedder TEXT NOT NULL,
        core BLOB NOT NULL
    );
    CREATE TABLE history (
        stream INTEGER NOT NULL REFERENCES trackers ON DELETE CASCADE,
        page INTEGER NOT NULL,
        blocks BLOB NOT NULL,
        PRIMARY KEY (stream, page)
    );
"];

/// The network whose centroids can be used, and their length.
#[derive(Clone, Copy)]
pub struct Embedder {
    pub name: &'static str,
    pub len: usize,
}

/// The file, which this process alone may use.
pub struct File {
    db: Connection,
    embedder: Embedder,
    _lock: fs::File,
}

impl File {
    /// Opens or makes it, and reads every stream. A damaged file is replaced: set aside, it would
    /// hold people's voices for ever.
    pub fn open(directory: &Path, embedder: Embedder) -> anyhow::Result<(Self, Vec<Record>)> {
        let lock = lock(directory)?;
        let path = directory.join(NAME);
        let open = || {
            let db = database::open(&path, &FORMATS)?;
            let records = read(&db, embedder);
            anyhow::Ok((db, records.with_context(|| format!("cannot read {}", path.display()))?))
        };
        let (db, records) = match open() {
            Err(error) if is_damage(&error) => {
                warn!("the saved streams are damaged, and are erased: {error:#}");
                fs::remove_file(&path)
                    .with_context(|| format!("cannot erase {}", path.display()))?;
                open()?
            }
            opened => opened?,
        };
        Ok((Self { db, embedder, _lock: lock }, records))
    }

    /// Erases, then writes: all of it or nothing.
    pub fn write<'a>(
        &mut self,
        erase: impl IntoIterator<Item = &'a StreamId>,
        increments: impl IntoIterator<Item = &'a Increment>,
    ) -> anyhow::Result<()> {
        let db = self.db.transaction()?;
        for id in erase {
            db.prepare_cached("DELETE FROM streams WHERE id = ?")?.execute([id.as_str()])?;
        }
        for increment in increments {
            let head = serde_json::to_string(&increment.head)?;
            let key = db
                .prepare_cached(
                    "INSERT INTO streams (id, head) VALUES (?1, ?2)
                     ON CONFLICT (id) DO UPDATE SET head = ?2 RETURNING key",
                )?
                .query_one([increment.id.as_str(), &head], |row| row.get(0))?;
            write_speakers(&db, key, increment, self.embedder.name)?;
            write_turns(&db, key, increment)?;
            workings::write(&db, key, increment.workings.as_ref(), self.embedder.name)?;
        }
        Ok(db.commit()?)
    }
}

/// Locks the directory itself, so nothing is left behind and a crash frees it.
fn lock(directory: &Path) -> anyhow::Result<fs::File> {
    let cannot = || format!("cannot use {}", directory.display());
    database::make_directory(directory).with_context(cannot)?;
    let lock = fs::File::open(directory).with_context(cannot)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => bail!(
            "another daemon saves its streams in {}: give each its own --state-dir",
            directory.display()
        ),
        Err(TryLockError::Error(error)) => Err(error).with_context(cannot),
    }
}

fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// SQLite's integers are signed. No real time comes near their end.
fn sql(time: Millis) -> i64 {
    time.0.try_into().unwrap_or(i64::MAX)
}

fn time(row: &rusqlite::Row<'_>, column: &str) -> rusqlite::Result<Millis> {
    row.get(column).map(|millis: i64| Millis(millis.max(0) as u64))
}

fn turn(row: &rusqlite::Row<'_>) -> rusqlite::Result<Turn> {
    let speaker = SpeakerId(row.get("speaker")?);
    Ok(Turn { speaker, start: time(row, "start")?, end: time(row, "end")? })
}

fn write_speakers(
    db: &Connection,
    key: i64,
    increment: &Increment,
    embedder: &str,
) -> rusqlite::Result<()> {
    for (id, speaker) in &increment.speakers {
        let Some(speaker) = speaker else {
            db.prepare_cached("DELETE FROM speakers WHERE stream = ? AND speaker = ?")?
                .execute(params![key, id.0])?;
            continue;
        };
        let (centroid, last_heard) = (database::to_blob(&speaker.centroid), speaker.last_heard);
        db.prepare_cached(
            "INSERT INTO speakers VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET centroid = ?4, pieces = ?5, last_heard = ?6",
        )?
        .execute(params![
            key,
            id.0,
            embedder,
            centroid,
            speaker.pieces,
            sql(last_heard)
        ])?;
    }
    Ok(())
}

fn write_turns(db: &Connection, key: i64, increment: &Increment) -> rusqlite::Result<()> {
    let (from, mut turns) = (increment.turns_from, increment.turns.clone());
    let mut stale = db.prepare_cached(
        "DELETE FROM turns WHERE stream = ? AND end >= ? RETURNING speaker, start, end",
    )?;
    // What lay before `from` still holds. Joined to what follows, a long turn stays one row.
    for old in stale.query_map([key, sql(from)], turn)? {
        let old = old?;
        if old.start < from {
            let mut going_on = turns.iter_mut().take_while(|new| new.start <= from);
            match going_on.find(|new| new.speaker == old.speaker) {
                Some(new) => new.start = old.start,
                None => turns.push(Turn { end: from, ..old }),
            }
        }
    }
    let mut insert = db.prepare_cached("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?)")?;
    for turn in turns {
        insert.execute([key, sql(turn.end), turn.speaker.0.into(), sql(turn.start)])?;
    }
    if increment.head.kept_from > Millis(0) {
        db.prepare_cached("DELETE FROM turns WHERE stream = ? AND end <= ?")?
            .execute([key, sql(increment.head.kept_from)])?;
    }
    Ok(())
}

/// Every stream that can be read. The others are erased, as are another embedder's centroids.
fn read(db: &Connection, embedder: Embedder) -> anyhow::Result<Vec<Record>> {
    if db.execute("DELETE FROM speakers WHERE embedder != ?", [embedder.name])? > 0 {
        warn!("the embedder has changed: saved streams keep their turns, but speakers get new ids");
    }
    db.execute("DELETE FROM trackers WHERE embedder != ?", [embedder.name])?;
    let keys = db
        .prepare("SELECT key FROM streams")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<Vec<i64>, _>>()?;
    let mut records = Vec::new();
    for key in keys {
        match read_one(db, key, embedder) {
            Ok(record) => records.push(record),
            Err(error)
                if matches!(error.downcast_ref(), Some(rusqlite::Error::SqliteFailure(..))) =>
            {
                return Err(error);
            }
            Err(error) => {
                warn!("a saved stream is damaged, and is erased: {error:#}");
                db.execute("DELETE FROM streams WHERE key = ?", [key])?;
            }
        }
    }
    Ok(records)
}

fn read_one(db: &Connection, key: i64, embedder: Embedder) -> anyhow::Result<Record> {
    let (id, head): (String, String) = db
        .prepare_cached("SELECT id, head FROM streams WHERE key = ?")?
        .query_one([key], |row| row.try_into())?;
    let id: StreamId = id.parse().map_err(anyhow::Error::msg)?;
    let head: Head = serde_json::from_str(&head).with_context(|| id.clone())?;
    let Format { encoding, sample_rate, channels } = head.options.format;
    Format::new(encoding, sample_rate, channels).with_context(|| id.clone())?;
    let speakers: Vec<_> = db
        .prepare_cached("SELECT * FROM speakers WHERE stream = ? ORDER BY speaker")?
        .query_map([key], |row| {
            Ok(Speaker {
                id: SpeakerId(row.get("speaker")?),
                centroid: database::from_blob(&row.get::<_, Vec<u8>>("centroid")?),
                pieces: row.get("pieces")?,
                last_heard: time(row, "last_heard")?,
            })
        })?
        .collect::<Result<_, _>>()?;
    let usable =
        |centroid: &[f32]| centroid.len() == embedder.len && centroid.iter().all(|x| x.is_finite());
    ensure!(
        speakers.iter().all(|speaker| usable(&speaker.centroid)),
        "{id}: a centroid is unusable"
    );
    let turns = db
        .prepare_cached("SELECT * FROM turns WHERE stream = ? ORDER BY end")?
        .query_map([key], turn)?
        .collect::<Result<_, _>>()?;
    Ok(Record { id, head, speakers, turns, workings: workings::read(db, key)? })
}
