//! Streams as rows of `streams.db`.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use rusqlite::{Connection, params};
use tracing::warn;

use super::{
    Head, Increment, Record, history,
    store::{Batch, Contents},
    turns, words,
};
use crate::{
    audio::Format,
    database,
    diarize::{Millis, Speaker, SpeakerId},
    protocol::StreamId,
};

/// Times are milliseconds. Turns are in order of their ends, so a save touches a stream's last page.
const FORMAT_1: &str = "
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
";

/// Format 1 had `active_at` in seconds since 1970. So its clock stands at its last save. Its
/// `trackers` and `history` held the private state of a tracker that is gone: a stream goes on from
/// its speakers, and its turns so far stay as they are.
///
/// A save costs the pages that it touches, twice. So a stream's speakers lie together, and `history`
/// and `turns` say how they keep to few pages.
const FORMAT_2: &str = "
    CREATE TABLE clock (seconds REAL NOT NULL, stopped INTEGER NOT NULL);
    INSERT INTO clock SELECT coalesce(max(active_at), 0), TRUE
        FROM (SELECT iif(json_valid(head), head ->> 'active_at', NULL) AS active_at FROM streams)
        WHERE active_at BETWEEN 0 AND 1e10;
    DROP TABLE history;
    DROP TABLE trackers;
    ALTER TABLE streams ADD COLUMN turns TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE speakers RENAME TO scattered;
    CREATE TABLE speakers (
        stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
        speaker INTEGER NOT NULL,
        embedder TEXT NOT NULL,
        centroid BLOB NOT NULL,
        pieces INTEGER NOT NULL,
        last_heard INTEGER NOT NULL,
        anchor INTEGER NOT NULL,
        channel INTEGER NOT NULL,
        PRIMARY KEY (stream, speaker)
    ) WITHOUT ROWID;
    INSERT INTO speakers SELECT *, 0, 0 FROM scattered WHERE stream IN (SELECT key FROM streams);
    DROP TABLE scattered;
    CREATE TABLE histories (
        stream INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
        embedder TEXT NOT NULL
    );
    CREATE TABLE segments (
        stream INTEGER NOT NULL REFERENCES histories ON DELETE CASCADE,
        start INTEGER NOT NULL,
        track INTEGER NOT NULL,
        speech BLOB NOT NULL,
        UNIQUE (stream, start, track)
    );
";

/// `page` is when a minute of the stream begins, and `words` are those that begin in it.
const FORMAT_3: &str = "
    CREATE TABLE words (
        stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
        page INTEGER NOT NULL,
        words TEXT NOT NULL,
        UNIQUE (stream, page)
    );
";

pub const FORMATS: [&str; 3] = [FORMAT_1, FORMAT_2, FORMAT_3];

/// The network whose centroids can be used, and their length.
#[derive(Clone, Copy)]
pub struct Embedder {
    pub name: &'static str,
    pub len: usize,
}

/// One transaction.
pub fn write(db: &mut Connection, batch: &Batch, embedder: Embedder) -> anyhow::Result<()> {
    let db = db.transaction()?;
    db.prepare_cached("REPLACE INTO clock (rowid, seconds, stopped) VALUES (1, ?, ?)")?
        .execute(params![batch.clock, batch.last])?;
    if batch.afresh {
        db.execute("DELETE FROM streams", [])?;
    }
    for id in &batch.erase {
        db.prepare_cached("DELETE FROM streams WHERE id = ?")?.execute([id.as_str()])?;
    }
    for increment in &batch.increments {
        let head = serde_json::to_string(&increment.head)?;
        let key = db
            .prepare_cached(
                "INSERT INTO streams (id, head) VALUES (?1, ?2)
                 ON CONFLICT (id) DO UPDATE SET head = ?2 RETURNING key",
            )?
            .query_one([increment.id.as_str(), &head], |row| row.get(0))?;
        if increment.goes_on {
            erase_other_embedders(&db, key, embedder.name)?;
        }
        write_speakers(&db, key, increment, embedder.name)?;
        turns::write(&db, key, increment)?;
        words::write(&db, key, increment)?;
        history::write(&db, key, increment, embedder.name)?;
    }
    Ok(db.commit()?)
}

/// Until a stream goes on under this embedder, the next start may be under its own again.
fn erase_other_embedders(db: &Connection, key: i64, embedder: &str) -> rusqlite::Result<()> {
    for sql in [
        "DELETE FROM speakers WHERE stream = ? AND embedder != ?",
        "DELETE FROM histories WHERE stream = ? AND embedder != ?",
    ] {
        db.prepare_cached(sql)?.execute(params![key, embedder])?;
    }
    Ok(())
}

/// SQLite's integers are signed. No real time comes near their end.
pub fn sql(time: Millis) -> i64 {
    time.0.try_into().unwrap_or(i64::MAX)
}

pub fn time(row: &rusqlite::Row<'_>, column: &str) -> rusqlite::Result<Millis> {
    row.get(column).map(|millis: i64| Millis(millis.max(0) as u64))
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
            "INSERT INTO speakers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT DO UPDATE SET centroid = ?4, pieces = ?5, last_heard = ?6, anchor = ?7,
                channel = ?8",
        )?
        .execute(params![
            key,
            id.0,
            embedder,
            centroid,
            speaker.pieces,
            sql(last_heard),
            sql(speaker.anchor),
            speaker.channel
        ])?;
    }
    Ok(())
}

/// Every stream that can be read, without what another embedder made. The others are erased.
pub fn read(db: &Connection, embedder: Embedder) -> anyhow::Result<Contents> {
    if db.prepare("SELECT 1 FROM speakers WHERE embedder != ?")?.exists([embedder.name])? {
        warn!("the embedder has changed: saved streams keep their turns, but speakers get new ids");
    }
    let (clock, stopped) =
        db.query_row("SELECT total(seconds), total(stopped) > 0 FROM clock", [], |row| {
            row.try_into()
        })?;
    let keys = db
        .prepare("SELECT key FROM streams")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<Vec<i64>, _>>()?;
    let mut records = Vec::new();
    for key in keys {
        match read_one(db, key, embedder) {
            Ok(record) => records.push(record),
            Err(error) if is_of_the_whole_file(&error) => return Err(error),
            Err(error) => {
                warn!("a saved stream is damaged, and is erased: {error:#}");
                db.execute("DELETE FROM streams WHERE key = ?", [key])?;
            }
        }
    }
    Ok(Contents { clock, stopped, records })
}

fn is_of_the_whole_file(error: &anyhow::Error) -> bool {
    use rusqlite::Error::{InvalidColumnName, SqlInputError, SqliteFailure};
    matches!(
        error.downcast_ref(),
        Some(SqliteFailure(..) | SqlInputError { .. } | InvalidColumnName(_))
    )
}

fn read_one(db: &Connection, key: i64, embedder: Embedder) -> anyhow::Result<Record> {
    let (id, head): (String, String) = db
        .prepare_cached("SELECT id, head FROM streams WHERE key = ?")?
        .query_one([key], |row| row.try_into())?;
    let id: StreamId = id.parse().map_err(anyhow::Error::msg)?;
    let head: Head = serde_json::from_str(&head).with_context(|| id.clone())?;
    let Format { encoding, sample_rate, channels } = head.options.format;
    Format::new(encoding, sample_rate, channels).with_context(|| id.clone())?;
    let speakers: BTreeMap<_, _> = db
        .prepare_cached(
            "SELECT * FROM speakers WHERE stream = ? AND embedder = ? ORDER BY speaker",
        )?
        .query_map(params![key, embedder.name], |row| {
            let speaker = Speaker {
                centroid: database::from_blob(&row.get::<_, Vec<u8>>("centroid")?),
                pieces: row.get("pieces")?,
                last_heard: time(row, "last_heard")?,
                anchor: time(row, "anchor")?,
                channel: row.get("channel")?,
            };
            Ok((SpeakerId(row.get("speaker")?), speaker))
        })?
        .collect::<Result<_, _>>()?;
    let usable =
        |centroid: &[f32]| centroid.len() == embedder.len && centroid.iter().all(|x| x.is_finite());
    ensure!(
        speakers.values().all(|speaker| usable(&speaker.centroid)),
        "{id}: a centroid is unusable"
    );
    let turns = turns::read(db, key).with_context(|| id.clone())?;
    let words = words::read(db, key).with_context(|| id.clone())?;
    Ok(Record { id, head, speakers, turns, words, history: history::read(db, key, embedder)? })
}
