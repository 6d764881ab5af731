//! The tables that hold what hindsight can reach: each open stream's segments.
//!
//! A row holds a run of them, and new rows go to the table's end. With a row for each segment, in a
//! stream's order, every save would split and rebalance pages in the table's middle.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Result, params};
use tracing::warn;

use super::{
    Increment,
    tables::{Embedder, sql, time},
};
use crate::diarize::{Millis, Segment, SpeakerId};

/// The most segments in a row, which is then about a page.
const RUN: usize = 52;

type Key = (Millis, u8);
/// Each segment's speaker, or 0, and the rest of it as `Segment::to_bytes` gives it.
type Run = BTreeMap<Key, (u32, Vec<u8>)>;

/// Adds a stream's new and relabelled segments and drops its oldest. An ended stream keeps none.
pub fn write(db: &Connection, stream: i64, increment: &Increment, embedder: &str) -> Result<()> {
    if increment.head.end.is_some() {
        return db
            .prepare_cached("DELETE FROM histories WHERE stream = ?")?
            .execute([stream])
            .map(drop);
    }
    drop_before(db, stream, increment.history_from)?;
    if !increment.segments.is_empty() {
        db.prepare_cached("INSERT OR IGNORE INTO histories VALUES (?, ?)")?
            .execute(params![stream, embedder])?;
    }
    let stored = |segment: &Segment| (segment.speaker().map_or(0, |id| id.0), segment.to_bytes());
    let mut changed = Run::from_iter(increment.segments.iter().map(|(&key, it)| (key, stored(it))));
    while let Some((&(start, track), _)) = changed.last_key_value() {
        let row = db
            .prepare_cached(
                "SELECT * FROM segments WHERE stream = ? AND (start, track) <= (?, ?)
                 ORDER BY start DESC, track DESC LIMIT 1",
            )?
            .query_one(params![stream, sql(start), track], |row| {
                let first = (time(row, "start")?, row.get("track")?);
                Ok((first, decode(&row.get::<_, Vec<u8>>("speech")?)))
            });
        let (first, run) = row.optional()?.unwrap_or((Key::default(), Some(Run::new())));
        let mut own = changed.split_off(&first.min((start, track)));
        // A damaged row stays as it is, so that reading finds the damage.
        let Some(mut run) = run else { continue };
        // Filling a row up would cost its page, and the ones that it is then rebalanced with.
        if run.len() + own.len() > RUN {
            let last = run.last_key_value().map(|(&key, _)| key);
            put(db, stream, own.extract_if(.., |&key, _| Some(key) > last).collect())?;
        }
        if !own.is_empty() {
            run.extend(own);
            put(db, stream, run)?;
        }
    }
    Ok(())
}

fn drop_before(db: &Connection, stream: i64, time: Millis) -> Result<()> {
    let mut rows =
        db.prepare_cached("DELETE FROM segments WHERE stream = ? AND start < ? RETURNING speech")?;
    let mut kept = Run::new();
    for bytes in rows.query_map([stream, sql(time)], |row| row.get::<_, Vec<u8>>(0))? {
        kept.append(&mut decode(&bytes?).unwrap_or_default().split_off(&(time, 0)));
    }
    put(db, stream, kept)
}

/// Writes rows, each under its first segment's key.
fn put(db: &Connection, stream: i64, run: Run) -> Result<()> {
    let mut put = db.prepare_cached(
        "INSERT INTO segments VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET speech = ?4",
    )?;
    for row in Vec::from_iter(run).chunks(RUN) {
        let mut bytes = Vec::new();
        for ((start, track), (speaker, speech)) in row {
            bytes.extend(start.0.to_le_bytes());
            bytes.extend(speaker.to_le_bytes());
            bytes.extend([*track, speech.len() as u8].iter().chain(speech));
        }
        let (start, track) = row[0].0;
        put.execute(params![stream, sql(start), track, bytes])?;
    }
    Ok(())
}

/// Each segment is its start in eight bytes and its speaker in four, the lowest first, then its
/// track, and the length of the rest.
fn decode(mut bytes: &[u8]) -> Option<Run> {
    let mut run = Run::new();
    while !bytes.is_empty() {
        let (&start, rest) = bytes.split_first_chunk()?;
        let (&speaker, rest) = rest.split_first_chunk()?;
        let (&[track, len], rest) = rest.split_first_chunk()?;
        let (speech, rest) = rest.split_at_checked(len.into())?;
        let key = (Millis(u64::from_le_bytes(start)), track);
        run.insert(key, (u32::from_le_bytes(speaker), speech.to_vec()));
        bytes = rest;
    }
    Some(run)
}

/// Nothing, if any is damaged: a revision would take the turns of that one away.
pub fn read(db: &Connection, stream: i64, embedder: Embedder) -> Result<Vec<Segment>> {
    let segment = |(key, (speaker, speech)): (Key, (u32, Vec<u8>))| {
        Segment::from_bytes(key, Some(SpeakerId(speaker)), &speech, embedder.len)
    };
    let runs: Option<Vec<Vec<_>>> = db
        .prepare_cached(
            "SELECT speech FROM segments JOIN histories USING (stream)
             WHERE stream = ? AND embedder = ? ORDER BY start, track",
        )?
        .query_map(params![stream, embedder.name], |row| {
            let run = decode(&row.get::<_, Vec<u8>>(0)?);
            Ok(run.and_then(|run| run.into_iter().map(segment).collect()))
        })?
        .collect::<Result<_>>()?;
    Ok(runs.map(|runs| runs.concat()).unwrap_or_else(|| {
        warn!("a saved stream's history is damaged: its turns so far will not be revised");
        Vec::new()
    }))
}
