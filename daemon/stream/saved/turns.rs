//! A stream's turns on disk.
//!
//! They have a row each, but for the last few that changed. Those wait in the stream's own row, which
//! every save writes anyway, so that most saves leave the table's pages alone.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::{Increment, tables::sql};
use crate::diarize::{Millis, SpeakerId, Turn};

/// When more turns than this wait, they go to the table.
const MOST_WAITING: usize = 32;
/// But not so many of the newest, which are the likeliest to change again.
const NEWEST: usize = 4;

/// A turn's end, speaker and start. As JSON, an array of three integers.
type Row = (i64, u32, i64);

fn row(turn: Turn) -> Row {
    (sql(turn.end), turn.speaker.0, sql(turn.start))
}

fn turn((end, speaker, start): Row) -> Turn {
    let [start, end] = [start, end].map(|millis| Millis(millis.max(0) as u64));
    Turn { speaker: SpeakerId(speaker), start, end }
}

/// Writes only the rows that differ, however far back the increment reaches.
pub fn write(db: &Connection, stream: i64, increment: &Increment) -> Result<()> {
    let (from, kept_from) = (increment.turns_from, sql(increment.head.kept_from));
    let (mut waiting, stored) = (waiting(db, stream)?, stored(db, stream, sql(from))?);
    let stale = waiting.split_off(&(sql(from), 0, 0));

    // What lay before `from` still holds. Joined to what follows, a long turn stays one row.
    let mut turns = increment.turns.clone();
    for old in stored.union(&stale).copied().map(turn).filter(|old| old.start < from) {
        let mut going_on = turns.iter_mut().take_while(|new| new.start <= from);
        match going_on.find(|new| new.speaker == old.speaker) {
            Some(new) => new.start = old.start,
            None => turns.push(Turn { end: from, ..old }),
        }
    }
    let rows = BTreeSet::from_iter(turns.into_iter().map(row));

    for &(end, speaker, _) in stored.difference(&rows) {
        db.prepare_cached("DELETE FROM turns WHERE stream = ? AND end = ? AND speaker = ?")?
            .execute([stream, end, speaker.into()])?;
    }
    waiting.extend(rows.difference(&stored));
    let mut waiting = Vec::from_iter(waiting.into_iter().filter(|row| row.0 > kept_from));
    if waiting.len() > MOST_WAITING {
        for (end, speaker, start) in waiting.drain(..waiting.len() - NEWEST) {
            db.prepare_cached("REPLACE INTO turns VALUES (?, ?, ?, ?)")?.execute([
                stream,
                end,
                speaker.into(),
                start,
            ])?;
        }
    }
    if kept_from > 0 {
        db.prepare_cached("DELETE FROM turns WHERE stream = ? AND end <= ?")?
            .execute([stream, kept_from])?;
    }
    db.prepare_cached("UPDATE streams SET turns = ? WHERE key = ?")?
        .execute(params![serde_json::to_string(&waiting)?, stream])?;
    Ok(())
}

/// By their ends.
pub fn read(db: &Connection, stream: i64) -> Result<Vec<Turn>> {
    Ok(stored(db, stream, 0)?.union(&waiting(db, stream)?).copied().map(turn).collect())
}

/// Those in the table that end at `from` or later.
fn stored(db: &Connection, stream: i64, from: i64) -> Result<BTreeSet<Row>> {
    let mut rows =
        db.prepare_cached("SELECT end, speaker, start FROM turns WHERE stream = ? AND end >= ?")?;
    Ok(rows.query_map([stream, from], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

fn waiting(db: &Connection, stream: i64) -> Result<BTreeSet<Row>> {
    let json: String = db
        .prepare_cached("SELECT turns FROM streams WHERE key = ?")?
        .query_one([stream], |row| row.get(0))?;
    Ok(serde_json::from_str(&json)?)
}
