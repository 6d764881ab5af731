//! The real file, on a disk that misbehaves.

use std::{fs, future::pending, os::unix::fs::FileExt, path::PathBuf, sync::Arc, time::Duration};

use anyhow::anyhow;
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::stream::saved::{
    file::{File, NAME},
    store::{Batch, Contents, Failure, Store},
    tests::file_in,
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Well,
    Full,
    /// A write takes longer than a request waits.
    Slow,
    /// A write fails although it took effect.
    Unsure,
    /// The daemon dies in its next write, before or after the commit.
    Fatal,
}

#[derive(Default)]
pub struct Disk {
    pub mood: Mood,
    /// Another daemon's lock on the directory.
    pub rival: Option<fs::File>,
    /// Whether the file is damaged, and has not been replaced by a whole one.
    pub is_damaged: bool,
    /// These three are of the daemon that runs now.
    pub has_crashed: bool,
    pub was_read: bool,
    pub refused_last: bool,
    directory: PathBuf,
    dice: Rng,
}

impl Disk {
    pub fn new(directory: PathBuf, dice: Rng) -> Self {
        Self { directory, dice, ..Self::default() }
    }

    pub fn is_well(&self) -> bool {
        self.mood == Mood::Well && self.rival.is_none() && !self.has_crashed
    }

    pub fn let_a_rival_in(&mut self) {
        fs::create_dir_all(&self.directory).unwrap();
        let rival = fs::File::open(&self.directory).unwrap();
        rival.try_lock().unwrap();
        self.rival = Some(rival);
    }

    pub fn let_the_rival_go(&mut self) {
        self.rival.take().inspect(|rival| rival.unlock().unwrap());
    }

    /// Removes or truncates the file, if there is one.
    pub fn destroy(&mut self) -> Option<&'static str> {
        let path = self.directory.join(NAME);
        let file = fs::File::options().write(true).open(&path).ok()?;
        let (done, how) = match self.dice.u8(..4) {
            0 => (fs::remove_file(path), "removed"),
            1 if self.rival.is_none() => {
                (fs::remove_dir_all(&self.directory), "with its directory")
            }
            2 => (file.set_len(file.metadata().unwrap().len() / 2), "halved"),
            _ => (file.set_len(0), "emptied"),
        };
        done.unwrap();
        Some(how)
    }

    /// Changes a few bytes of the file, if it has any.
    pub fn damage(&mut self) -> Option<&'static str> {
        let path = self.directory.join(NAME);
        let column = fs::read(&path).ok()?.windows(8).position(|bytes| bytes == b"centroid")?;
        let ways: [(usize, &[u8], _); 4] = [
            (18, &[9], "write version"),
            (47, &[9], "schema format"),
            (60, &[0; 4], "user version"),
            (column, b"x", "a column's name"),
        ];
        let (at, bytes, how) = self.dice.choice(ways)?;
        fs::File::options().write(true).open(path).unwrap().write_all_at(bytes, at as u64).unwrap();
        self.is_damaged = true;
        Some(how)
    }
}

/// What a daemon that starts is given as its store.
pub struct Mounted {
    disk: Arc<Mutex<Disk>>,
    file: File,
}

impl Mounted {
    pub fn new(shared: &Arc<Mutex<Disk>>) -> Self {
        let mut disk = shared.lock();
        (disk.has_crashed, disk.was_read, disk.refused_last) = (false, false, false);
        Self { disk: shared.clone(), file: file_in(&disk.directory) }
    }
}

impl Store for Mounted {
    async fn read(&mut self) -> anyhow::Result<Contents> {
        // As when the file has to be made or upgraded.
        let full = self.disk.lock().mood == Mood::Full;
        let read = if full { Err(anyhow!("the disk is full")) } else { self.file.read().await };
        let mut disk = self.disk.lock();
        (disk.was_read, disk.refused_last) = (read.is_ok(), read.is_err());
        read
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), Failure> {
        if batch.idle {
            return self.file.write(batch).await;
        }
        let (mood, millis, commits) = {
            let mut disk = self.disk.lock();
            (disk.mood, disk.dice.u64(1..100), disk.dice.bool())
        };
        sleep(Duration::from_millis(if mood == Mood::Slow { 3_000 } else { millis })).await;
        let outcome = match mood {
            Mood::Well | Mood::Slow => self.file.write(batch).await,
            Mood::Full => Err(Failure::Refused(anyhow!("the disk is full"))),
            Mood::Unsure => {
                self.file.write(batch).await.and(Err(Failure::Lost(anyhow!("no flush"))))
            }
            Mood::Fatal => {
                if commits {
                    let _ = self.file.write(batch).await;
                }
                self.disk.lock().has_crashed = true;
                pending().await
            }
        };
        self.disk.lock().is_damaged &= outcome.is_err();
        self.disk.lock().refused_last = matches!(outcome, Err(Failure::Refused(_)));
        outcome
    }
}
