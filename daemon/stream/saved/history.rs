//! The tables that hold what hindsight can reach: each open stream's segments.

use rusqlite::{Connection, Result, params};
use tracing::warn;

use super::{
    Increment,
    tables::{Embedder, sql, time},
};
use crate::diarize::{Segment, SpeakerId};

/// Adds a stream's new and relabelled segments and drops its oldest. An ended stream keeps none.
pub fn write(db: &Connection, key: i64, increment: &Increment, embedder: &str) -> Result<()> {
    if increment.head.end.is_some() {
        return db
            .prepare_cached("DELETE FROM histories WHERE stream = ?")?
            .execute([key])
            .map(drop);
    }
    db.prepare_cached("DELETE FROM segments WHERE stream = ? AND start < ?")?
        .execute([key, sql(increment.history_from)])?;
    if !increment.segments.is_empty() {
        db.prepare_cached("INSERT OR IGNORE INTO histories VALUES (?, ?)")?
            .execute(params![key, embedder])?;
    }
    let mut replace = db.prepare_cached("REPLACE INTO segments VALUES (?, ?, ?, ?, ?)")?;
    for (&(start, track), segment) in &increment.segments {
        let speaker = segment.speaker().map(|id| id.0);
        replace.execute(params![key, sql(start), track, speaker, segment.to_bytes()])?;
    }
    Ok(())
}

/// Nothing, if any is damaged: a revision would take the turns of that one away.
pub fn read(db: &Connection, key: i64, embedder: Embedder) -> Result<Vec<Segment>> {
    let segments: Option<_> = db
        .prepare_cached(
            "SELECT start, track, speaker, speech FROM segments JOIN histories USING (stream)
             WHERE stream = ? AND embedder = ? ORDER BY start",
        )?
        .query_map(params![key, embedder.name], |row| {
            let speaker = row.get::<_, Option<_>>("speaker")?.map(SpeakerId);
            let (key, speech) =
                ((time(row, "start")?, row.get("track")?), row.get::<_, Vec<u8>>("speech")?);
            Ok(Segment::from_bytes(key, speaker, &speech, embedder.len))
        })?
        .collect::<Result<_>>()?;
    Ok(segments.unwrap_or_else(|| {
        warn!("a saved stream's history is damaged: its turns so far will not be revised");
        Vec::new()
    }))
}
