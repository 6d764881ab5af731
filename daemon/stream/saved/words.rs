//! A stream's kept words on disk: a row for each page, so that a save writes about a minute of them.

use anyhow::{Result, bail, ensure};
use rusqlite::{Connection, params};

use super::{Increment, tables::sql};
use crate::{
    diarize::Millis,
    words::{Kind, Word},
};

/// A word's start and end in milliseconds, channel, kind and text. As JSON, an array.
type Row<Text> = (u64, u64, Option<u8>, usize, Text);

/// By their stored numbers.
const KINDS: [Kind; 3] = [Kind::Spaced, Kind::Close, Kind::Gap];

fn row(word: &Word) -> Row<&str> {
    let kind = KINDS.iter().position(|&kind| kind == word.kind).expect("every kind has a number");
    (word.start.0, word.end.0, word.channel, kind, &word.text)
}

pub fn write(db: &Connection, stream: i64, increment: &Increment) -> Result<()> {
    for (&start, page) in &increment.pages {
        match page {
            Some(words) => {
                db.prepare_cached("REPLACE INTO words VALUES (?, ?, ?)")?.execute(params![
                    stream,
                    sql(start),
                    serde_json::to_string(&Vec::from_iter(words.iter().map(row)))?
                ])?
            }
            None => db
                .prepare_cached("DELETE FROM words WHERE stream = ? AND page = ?")?
                .execute([stream, sql(start)])?,
        };
    }
    Ok(())
}

/// By start.
pub fn read(db: &Connection, stream: i64) -> Result<Vec<Word>> {
    let mut pages = db.prepare_cached("SELECT words FROM words WHERE stream = ? ORDER BY page")?;
    let mut words = Vec::new();
    for page in pages.query_map([stream], |row| row.get::<_, String>(0))? {
        // The parser's own message could quote what was said, and it goes to the log.
        let Ok(rows) = serde_json::from_str::<Vec<Row<Box<str>>>>(&page?) else {
            bail!("a page of words is unreadable");
        };
        for (start, end, channel, kind, text) in rows {
            ensure!(start <= end && end < 1 << 62 && kind < KINDS.len(), "a word is unusable");
            let (start, end) = (Millis(start), Millis(end));
            words.push(Word { start, end, channel, text, kind: KINDS[kind] });
        }
    }
    Ok(words)
}
