//! The tables that hold the trackers' workings.

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::diarize::{NewWorkings, Workings};

/// Brings a stream's workings up to date, or erases them.
pub fn write(db: &Connection, key: i64, new: Option<&NewWorkings>, embedder: &str) -> Result<()> {
    let Some(NewWorkings { workings, kept }) = new else {
        return db
            .prepare_cached("DELETE FROM trackers WHERE stream = ?")?
            .execute([key])
            .map(drop);
    };
    let mut upsert = db.prepare_cached(
        "INSERT INTO trackers VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET core = ?3 WHERE embedder = ?2",
    )?;
    if upsert.execute(params![key, embedder, workings.core])? == 0 {
        // Another embedder's stay as they are.
        return Ok(());
    }
    // Two statements, so that each is a range of the index.
    db.prepare_cached("DELETE FROM history WHERE stream = ? AND page < ?")?
        .execute([key, kept.start])?;
    db.prepare_cached("DELETE FROM history WHERE stream = ? AND page >= ?")?
        .execute([key, kept.end])?;
    let mut insert = db.prepare_cached("INSERT INTO history VALUES (?, ?, ?)")?;
    for (page, blocks) in &workings.pages {
        insert.execute(params![key, page, blocks])?;
    }
    Ok(())
}

pub fn read(db: &Connection, key: i64, embedder: &str) -> Result<Option<Workings>> {
    let pages = db
        .prepare_cached("SELECT page, blocks FROM history WHERE stream = ? ORDER BY page")?
        .query_map([key], |row| row.try_into())?
        .collect::<Result<_>>()?;
    db.prepare_cached("SELECT core FROM trackers WHERE stream = ? AND embedder = ?")?
        .query_one(params![key, embedder], |row| Ok(Workings { core: row.get(0)?, pages }))
        .optional()
}
