//! SQLite files in the state directory. They hold biometric data, so each is private to its owner,
//! whole after a crash, and keeps no trace of a deleted row.

use std::{
    fs::{self, DirBuilder, OpenOptions, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::Path,
    time::Duration,
};

use anyhow::{Context, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

/// How long to wait for another daemon that shares the file.
const BUSY: Duration = Duration::from_secs(10);

/// A write-ahead log would keep deleted rows until some later checkpoint, and needs shared memory,
/// which a network file system lacks. So the default rollback journal stays.
const SETTINGS: &str = "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; \
                        PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON;";

/// Opens the database at `path`, making it and its directory if need be.
///
/// `steps[n]` is the SQL that takes format `n` to `n + 1`, so the current format is their number.
/// A released step never changes. A file of a later format is refused and left as it is.
pub fn open(path: &Path, steps: &[&str]) -> anyhow::Result<Connection> {
    let opened = || {
        make_private(path)?;
        // Without SQLITE_OPEN_URI, so that a path is only ever a path.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(SETTINGS)?;
        if format(&connection, steps)? < steps.len() {
            // Takes effect only in a file that has no tables yet.
            connection.pragma_update(None, "auto_vacuum", "FULL")?;
            let upgrade = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Read again under the lock: another daemon may have been quicker.
            for step in &steps[format(&upgrade, steps)?..] {
                upgrade.execute_batch(step)?;
            }
            upgrade.pragma_update(None, "user_version", steps.len() as u32)?;
            upgrade.commit()?;
        }
        anyhow::Ok(connection)
    };
    opened().with_context(|| format!("cannot use {}", path.display()))
}

/// The file's format, unless it is a later one than `steps` lead to.
pub fn format(connection: &Connection, steps: &[&str]) -> anyhow::Result<usize> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        found as usize <= steps.len(),
        "a later release wrote it (format {found}, and this one reads up to {}): \
         upgrade diarized, or choose another state directory",
        steps.len()
    );
    Ok(found as usize)
}

/// Fails if the file was cut inside a page. SQLite would read the rest of that page as zeros.
pub fn check_length(connection: &Connection, path: &Path) -> anyhow::Result<()> {
    // Reading keeps another daemon from writing meanwhile.
    let reading = connection.unchecked_transaction()?;
    reading.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    let page: u32 = reading.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let whole = fs::metadata(path)?.len().is_multiple_of(page.into());
    ensure!(whole, Unsound("its end is missing".into()));
    Ok(())
}

/// Fails unless the tables and their indexes agree. A damaged index hides rows without an error.
/// It reads the whole file.
pub fn check_integrity(connection: &Connection) -> anyhow::Result<()> {
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", Unsound(verdict.replace('\n', " ")));
    Ok(())
}

/// What a check found.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unsound(String);

/// Whether an error comes from what the file holds, so that no wait will cure it. Damage takes too
/// many forms to list, so this lists the faults of the machine instead.
pub fn is_damage(error: &anyhow::Error) -> bool {
    use ErrorCode::*;
    let of_the_machine = |code| {
        matches!(
            code,
            DiskFull
                | SystemIoFailure
                | CannotOpen
                | PermissionDenied
                | ReadOnly
                | DatabaseBusy
                | DatabaseLocked
                | FileLockingProtocolFailed
                | OutOfMemory
                | NoLargeFileSupport
        )
    };
    match error.downcast_ref::<rusqlite::Error>() {
        Some(error) => !error.sqlite_error_code().is_some_and(of_the_machine),
        None => error.is::<Unsound>(),
    }
}

/// Makes a state directory, for its owner alone, unless it is there.
pub fn make_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// SQLite gives its journal the mode of the database.
fn make_private(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), make_directory)?;
    // An existing file is not opened here: closing it would drop this process's locks on it.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let mode = fs::metadata(path)?.permissions().mode();
            if mode & 0o077 == 0 {
                return Ok(());
            }
            fs::set_permissions(path, Permissions::from_mode(mode & 0o700))
        }
        made => made.map(drop),
    }
}

/// An embedding as it is stored: little-endian 32-bit floats.
pub fn to_blob(embedding: &[f32]) -> Vec<u8> {
    embedding.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The reverse of [`to_blob`].
pub fn from_blob(blob: &[u8]) -> Vec<f32> {
    blob.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: [&str; 2] =
        ["CREATE TABLE t (a); INSERT INTO t VALUES (7)", "ALTER TABLE t ADD b DEFAULT 8"];

    #[test]
    fn an_earlier_format_is_upgraded_and_a_later_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state/t.db");
        drop(open(&path, &STEPS[..1]).unwrap());
        let sum = |db: Connection| db.query_row("SELECT a + b FROM t", [], |row| row.get(0));
        assert_eq!(sum(open(&path, &STEPS).unwrap()), Ok(15));

        let before = fs::read(&path).unwrap();
        let refusal = format!("{:#}", open(&path, &STEPS[..1]).unwrap_err());
        assert!(refusal.contains("a later release wrote it (format 2"), "{refusal}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }

    #[test]
    fn a_file_that_others_could_read_is_made_private() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::set_permissions(file.path(), Permissions::from_mode(0o664)).unwrap();
        open(file.path(), &STEPS).unwrap();
        assert_eq!(fs::metadata(file.path()).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
