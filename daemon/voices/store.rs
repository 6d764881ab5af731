//! The voices' SQLite file. It is opened for each operation, so a file that was removed or restored
//! from a backup meanwhile is simply what the next one finds.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params, types::Type};

use super::{Entry, Gallery, Voice, voice::FORMAT};
use crate::{database, protocol::Name};

const STEPS: &[&str] = &["CREATE TABLE voices (
    name TEXT PRIMARY KEY NOT NULL,
    embedder TEXT NOT NULL,
    stored_at INTEGER NOT NULL,
    embedding BLOB NOT NULL
) STRICT"];

/// File systems keep times this coarsely at worst, so a younger file may change and keep its time.
const SETTLED: Duration = Duration::from_secs(2);

/// The file's inode and the time of its last change.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp(u64, SystemTime);

pub(super) struct Store(PathBuf);

impl Store {
    pub fn new(directory: &Path) -> Self {
        Self(directory.join("voices.db"))
    }

    /// Something that will differ once the file has changed, if there is such a thing yet.
    pub fn stamp(&self) -> Option<Stamp> {
        let file = self.0.metadata().ok()?;
        let modified = file.modified().ok()?;
        let young = modified.elapsed().is_ok_and(|age| age < SETTLED);
        (!young).then_some(Stamp(file.ino(), modified))
    }

    pub fn list(&self, own_embedder: &str) -> Result<Vec<Entry>> {
        self.if_present(|file| {
            let sql = "SELECT name, embedder, stored_at, embedder = ? FROM voices ORDER BY name";
            let entry = |row: &Row| {
                let (embedder, stored_at, usable) = (row.get(1)?, row.get(2)?, row.get(3)?);
                Ok(Entry { name: name(row)?, embedder, stored_at, usable })
            };
            file.prepare(sql)?.query_map([own_embedder], entry)?.collect()
        })
    }

    pub fn gallery(&self, embedder: &str) -> Result<Gallery> {
        self.if_present(|file| {
            let sql = "SELECT name, embedding FROM voices WHERE embedder = ?";
            let voice = |row: &Row| Ok((name(row)?, embedding(row)?));
            file.prepare(sql)?.query_map([embedder], voice)?.collect()
        })
    }

    pub fn get(&self, wanted: &Name) -> Result<Option<Voice>> {
        self.if_present(|file| {
            let sql = "SELECT name, embedding, embedder, stored_at FROM voices WHERE name = ?";
            let voice = |row: &Row| {
                let (name, embedding) = (name(row)?, embedding(row)?);
                let (embedder, stored_at) = (row.get(2)?, row.get(3)?);
                Ok(Voice { format: FORMAT, name, embedder, stored_at, embedding })
            };
            file.query_row(sql, [wanted.as_str()], voice).optional()
        })
    }

    /// Whether it replaced a voice, or `None` if it would be one more than `limit`.
    pub fn put(&self, voice: &Voice, limit: usize) -> Result<Option<bool>> {
        self.open().and_then(|file| Self::put_in(file, voice, limit)).map_err(|e| self.explain(e))
    }

    fn put_in(mut file: Connection, voice: &Voice, limit: usize) -> Result<Option<bool>> {
        let change = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let replaced = remove(&change, &voice.name)?;
        let others: u32 = change.query_row("SELECT count(*) FROM voices", [], |row| row.get(0))?;
        if !replaced && others as usize >= limit {
            return Ok(None);
        }
        let blob = database::to_blob(&voice.embedding);
        change.execute(
            "INSERT INTO voices (name, embedder, stored_at, embedding) VALUES (?, ?, ?, ?)",
            params![voice.name.as_str(), voice.embedder, voice.stored_at, blob],
        )?;
        change.commit()?;
        Ok(Some(replaced))
    }

    /// `false` if there was no such voice.
    pub fn delete(&self, name: &Name) -> Result<bool> {
        self.if_present(|file| remove(file, name))
    }

    /// Without a file there are no voices, and none is made to find that out. A damaged file is
    /// never taken at its word that a voice is not there.
    fn if_present<T: Default>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        use std::io::ErrorKind::{NotADirectory, NotFound};
        match self.0.metadata() {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(T::default()),
            _ => self
                .open()
                .and_then(|file| {
                    database::check_integrity(&file)?;
                    Ok(work(&file)?)
                })
                .map_err(|error| self.explain(error)),
        }
    }

    fn open(&self) -> Result<Connection> {
        let file = database::open(&self.0, STEPS)?;
        database::check_length(&file, &self.0)?;
        Ok(file)
    }

    /// A damaged file is left for its owner: unlike streams, voices are in no other place.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if !database::is_damage(&error) {
            return error;
        }
        anyhow!(
            "{} is damaged ({}). Restore it from a backup, or remove it, which erases every voice, \
             and enrol them again. The daemon needs no restart",
            self.0.display(),
            error.root_cause()
        )
    }
}

fn remove(file: &Connection, name: &Name) -> rusqlite::Result<bool> {
    Ok(file.execute("DELETE FROM voices WHERE name = ?", [name.as_str()])? > 0)
}

/// From the first column.
fn name(row: &Row) -> rusqlite::Result<Name> {
    let invalid =
        |cause: &str| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into());
    row.get_ref(0)?.as_str()?.parse().map_err(invalid)
}

/// From the second column.
fn embedding(row: &Row) -> rusqlite::Result<Vec<f32>> {
    Ok(database::from_blob(row.get_ref(1)?.as_blob()?))
}
