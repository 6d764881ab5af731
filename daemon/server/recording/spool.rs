//! Where an uploaded recording waits while it is labelled.
//!
//! A decoder may seek anywhere, as for an MP4 whose index comes last, and a client's going away shows
//! only once all that it sent has been read. So the body is taken as fast as it comes, into a
//! temporary file without a name. That is encrypted with a key that is only in memory: whatever
//! blocks a disk keeps after the upload, or after a crash, hold no audio.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    sync::Arc,
};

use parking_lot::{Condvar, Mutex};
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, MAX_TAG_LEN, Nonce, UnboundKey},
    rand::{SystemRandom, generate},
};
use symphonia::core::io::MediaSource;

/// The bytes that are encrypted together.
const BLOCK: usize = 64 << 10;
const SEALED_BLOCK: usize = BLOCK + MAX_TAG_LEN;

/// What both ends share. The file is gone with the last of them.
struct Spool {
    file: File,
    key: LessSafeKey,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// How many are in the file.
    blocks: u64,
    /// What follows them.
    tail: Vec<u8>,
    is_whole: bool,
    writer_left: bool,
}

/// If it is dropped before `finish`, reading fails.
pub(in crate::server) struct Writer(Arc<Spool>);

/// Reads as from the whole file, waiting for what has not come yet.
pub(in crate::server) struct Reader {
    spool: Arc<Spool>,
    position: u64,
    /// The block that was read last, and its number.
    block: (Option<u64>, Vec<u8>),
}

/// An empty spool in the system's temporary directory.
pub(super) fn open() -> io::Result<(Writer, Reader)> {
    let secret: [u8; 32] = generate(&SystemRandom::new()).map_err(cipher_failed)?.expose();
    let key =
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &secret).map_err(cipher_failed)?);
    let (state, changed) = Default::default();
    let spool = Arc::new(Spool { file: tempfile::tempfile()?, key, state, changed });
    Ok((Writer(spool.clone()), Reader { spool, position: 0, block: (None, Vec::new()) }))
}

fn cipher_failed(_: ring::error::Unspecified) -> io::Error {
    io::Error::other("the cipher of its temporary file failed")
}

/// Each block is written once under its key, so its number will do.
fn nonce(block: u64) -> Nonce {
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&block.to_le_bytes());
    Nonce::assume_unique_for_key(bytes)
}

impl Writer {
    /// Blocks while it writes.
    pub fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Spool { file, key, state, changed } = &*self.0;
        while !bytes.is_empty() {
            let mut state = state.lock();
            let (now, later) = bytes.split_at(bytes.len().min(BLOCK - state.tail.len()));
            state.tail.extend_from_slice(now);
            bytes = later;
            if state.tail.len() == BLOCK {
                let (number, mut block) = (state.blocks, std::mem::take(&mut state.tail));
                key.seal_in_place_append_tag(nonce(number), Aad::empty(), &mut block)
                    .map_err(cipher_failed)?;
                file.write_all_at(&block, number * SEALED_BLOCK as u64)?;
                state.blocks += 1;
            }
        }
        changed.notify_all();
        Ok(())
    }

    pub fn finish(self) {
        self.0.state.lock().is_whole = true;
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.state.lock().writer_left = true;
        self.0.changed.notify_all();
    }
}

impl Spool {
    /// Waits until it has the byte at a position or has ended, and returns its length so far.
    fn reach(&self, position: u64) -> io::Result<u64> {
        let mut state = self.state.lock();
        loop {
            let length = state.blocks * BLOCK as u64 + state.tail.len() as u64;
            if state.writer_left && !state.is_whole {
                return Err(io::Error::other("the upload broke off"));
            } else if position < length || state.is_whole {
                return Ok(length);
            }
            self.changed.wait(&mut state);
        }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { spool, position, block: (cached, block) } = self;
        if *position >= spool.reach(*position)? {
            return Ok(0);
        }
        let (number, offset) = (*position / BLOCK as u64, (*position % BLOCK as u64) as usize);
        let state = spool.state.lock();
        let read = if number == state.blocks {
            (&state.tail[offset..]).read(buffer)?
        } else {
            drop(state);
            if cached.take() != Some(number) {
                block.resize(SEALED_BLOCK, 0);
                spool.file.read_exact_at(block, number * SEALED_BLOCK as u64)?;
                spool
                    .key
                    .open_in_place(nonce(number), Aad::empty(), block)
                    .map_err(cipher_failed)?;
            }
            *cached = Some(number);
            (&block[offset..BLOCK]).read(buffer)?
        };
        *position += read as u64;
        Ok(read)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => self.spool.reach(u64::MAX)?.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl MediaSource for Reader {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        self.spool.reach(u64::MAX).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_as_a_file_while_it_is_written_and_the_disk_holds_none_of_it() {
        let bytes = b"a private word ".repeat(10_000);
        let (mut writer, mut reader) = open().unwrap();
        writer.append(&bytes[..100]).unwrap();
        assert_eq!(reader.read(&mut [0; 200]).unwrap(), 100);
        let mut read = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                bytes[100..].chunks(50_000).for_each(|chunk| writer.append(chunk).unwrap());
                writer.finish();
            });
            assert_eq!(reader.seek(SeekFrom::End(-149_999)).unwrap(), 1);
            reader.read_to_end(&mut read).unwrap();
        });
        assert!(read == bytes[1..]);
        let mut stored = Vec::new();
        assert_eq!((&reader.spool.file).read_to_end(&mut stored).unwrap(), 2 * SEALED_BLOCK);
        assert!(!stored.windows(7).any(|stored| stored == b"private"));
    }

    #[test]
    fn an_upload_that_breaks_off_is_not_read_as_a_short_file() {
        let (mut writer, mut reader) = open().unwrap();
        writer.append(b"half").unwrap();
        drop(writer);
        assert!(reader.read_to_end(&mut Vec::new()).is_err());
    }
}
