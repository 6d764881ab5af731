//! The store on this machine: `streams.db` in the state directory, whatever befalls it.

use std::{
    fs::{self, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::{Connection, ErrorCode, ffi};
use tracing::warn;

use super::{
    store::{Batch, Contents, Failure, Store},
    tables::{self, Embedder, FORMATS},
};
use crate::{config, database};

pub const NAME: &str = "streams.db";
/// Where a damaged file is set aside. It holds people's voices, so it does not stay for long.
pub const ASIDE: &str = "streams.db.damaged";

/// The file, which this process alone may use.
pub struct File {
    state: config::State,
    embedder: Embedder,
    open: Option<Open>,
    /// After `open`, so that it is dropped after it.
    lock: Option<Lock>,
    /// Seconds for which a damaged file is kept, unless a stream is erased sooner.
    aside_for: f64,
    /// The clock at the first batch since a file may have been set aside.
    aside_since: Option<f64>,
}

struct Open {
    db: Connection,
    path: PathBuf,
    /// The file as this process last left it.
    stamp: Stamp,
    /// Why it must be replaced, although it could be read.
    damage: Option<anyhow::Error>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    len: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Self> {
        let file = path.metadata()?;
        Ok(Self { inode: file.ino(), len: file.len(), modified: file.modified()? })
    }
}

impl Store for File {
    async fn read(&mut self) -> Result<Contents> {
        let embedder = self.embedder;
        self.open_and(|db| tables::read(db, embedder)).map_err(with_advice)
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), Failure> {
        self.apply(batch)
    }
}

impl File {
    /// Touches nothing yet.
    pub fn new(state: config::State, embedder: Embedder, aside_for: f64) -> Self {
        Self { state, embedder, open: None, lock: None, aside_for, aside_since: None }
    }

    /// Erases every stream. No file is made to do that.
    pub fn erase_all(mut self) -> Result<()> {
        if !self.state.resolve().is_ok_and(|directory| directory.join(NAME).exists()) {
            return Ok(());
        }
        self.aside_for = 0.0;
        self.apply(&Batch { afresh: true, ..Batch::default() }).map_err(Failure::into_cause)
    }

    /// Opens or makes the file, and does `work` on it. If damage prevents that, it makes a new one.
    fn open_and<T>(&mut self, work: impl Fn(&Connection) -> Result<T>) -> Result<T> {
        let directory = self.state.resolve()?;
        if !self.lock.as_ref().is_some_and(|lock| lock.is_on(&directory)) {
            self.lock = Some(Lock::take(&directory)?);
        }
        let path = directory.join(NAME);
        let open = || {
            let db = database::open(&path, &FORMATS)?;
            let found = work(&db).with_context(|| format!("cannot read {}", path.display()))?;
            anyhow::Ok((db, found))
        };
        let (db, found) = match open() {
            Err(error) if is_damage(&error, &path) => {
                self.set_aside(&path, &error)?;
                open()?
            }
            opened => opened?,
        };
        let checked =
            database::check_length(&db, &path).and_then(|()| database::check_integrity(&db));
        let damage = checked.err().filter(database::is_damage);
        self.open = Some(Open { db, stamp: Stamp::of(&path)?, path, damage });
        Ok(found)
    }

    fn apply(&mut self, batch: &Batch) -> Result<(), Failure> {
        if self.open.is_none() {
            self.open_and(|_| Ok(())).map_err(|error| Failure::Refused(with_advice(error)))?;
        }
        // It is put back only if it still holds what it should.
        let Open { mut db, path, stamp, damage } = self.open.take().expect("it was just opened");
        let meddled = || Failure::Lost(anyhow!("{} was removed or changed", path.display()));
        if Stamp::of(&path).ok() != Some(stamp) {
            return Err(meddled());
        }
        let written = match damage {
            Some(damage) => Err(damage),
            None => self.erase_aside(&path, batch).and_then(|()| match batch.idle {
                true => Ok(()),
                false => tables::write(&mut db, batch, self.embedder),
            }),
        };
        let stamp = Stamp::of(&path).ok().filter(|new| new.inode == stamp.inode);
        let stamp = stamp.ok_or_else(meddled)?;
        let context = |error: anyhow::Error| {
            with_advice(error.context(format!("cannot write {}", path.display())))
        };
        match written {
            Err(error) if is_damage(&error, &path) => {
                drop(db);
                let replaced = anyhow!("{} was damaged", path.display());
                Err(Failure::Lost(self.set_aside(&path, &error).err().unwrap_or(replaced)))
            }
            Err(error) if may_follow_a_commit(&error) => Err(Failure::Lost(context(error))),
            written => {
                let written = written.map_err(|error| Failure::Refused(context(error)));
                self.open = Some(Open { db, path, stamp, damage: None });
                written
            }
        }
    }

    fn set_aside(&mut self, path: &Path, damage: &anyhow::Error) -> Result<()> {
        let aside = path.with_file_name(ASIDE);
        fs::rename(path, &aside).with_context(|| format!("cannot move {}", path.display()))?;
        self.aside_since = None;
        warn!(
            "the saved streams are damaged: {damage:#}. The file is set aside as {}, until a stream \
             is erased or limits.ended_seconds have passed",
            aside.display()
        );
        Ok(())
    }

    /// Any stream that is erased may be in a file that was set aside, so that goes first.
    fn erase_aside(&mut self, path: &Path, batch: &Batch) -> Result<()> {
        let since = *self.aside_since.get_or_insert(batch.clock);
        if batch.erase.is_empty() && batch.clock < since + self.aside_for {
            return Ok(());
        }
        match fs::remove_file(path.with_file_name(ASIDE)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).context(ASIDE),
            _ => Ok(()),
        }
    }
}

/// A damaged header can also make SQLite call a file read-only, which the system lets us write.
fn is_damage(error: &anyhow::Error, path: &Path) -> bool {
    database::is_damage(error)
        || (sqlite(error).is_some_and(|error| error.extended_code.get() == ffi::SQLITE_READONLY)
            && fs::File::options().write(true).open(path).is_ok())
}

/// SQLite flushes the directory and shortens the file after the moment of a commit.
fn may_follow_a_commit(error: &anyhow::Error) -> bool {
    sqlite(error).is_some_and(|error| {
        error.code == ErrorCode::SystemIoFailure
            && error.extended_code.get() != ffi::SQLITE_IOERR_WRITE
    })
}

/// SQLite often says no more of a full disk than "I/O error".
fn with_advice(error: anyhow::Error) -> anyhow::Error {
    match sqlite(&error) {
        Some(cause) if cause.code == ErrorCode::SystemIoFailure => {
            anyhow!("{error:#}. Check that its disk has room, and works")
        }
        _ => error,
    }
}

fn sqlite(error: &anyhow::Error) -> Option<&ffi::Error> {
    error.downcast_ref().and_then(rusqlite::Error::sqlite_error)
}

/// On the directory itself, so nothing is left behind and a crash frees it.
struct Lock(fs::File);

impl Lock {
    fn take(directory: &Path) -> Result<Self> {
        let cannot = || format!("cannot use {}", directory.display());
        database::make_directory(directory).with_context(cannot)?;
        let lock = fs::File::open(directory).with_context(cannot)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self(lock)),
            Err(TryLockError::WouldBlock) => bail!(
                "another daemon saves its streams in {}: give each its own --state-dir",
                directory.display()
            ),
            Err(TryLockError::Error(error)) => Err(error).with_context(cannot),
        }
    }

    /// False once the directory has been removed or replaced.
    fn is_on(&self, directory: &Path) -> bool {
        let identity = |found: io::Result<fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
        identity(self.0.metadata()) == identity(directory.metadata())
    }
}

impl Drop for Lock {
    /// Closing would not free it while a child process that is just starting shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
