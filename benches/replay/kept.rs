//! The networks' outputs for one recording, computed once and then read from two files.
//!
//! Both are rows of little-endian records. In `.seg`: a window's end (u64) and its log-probabilities
//! (f32). In `.emb`: a window's end, a count (u16), that many filter-bank frames (u16) and their
//! embedding (f32). So a change to which pieces are embedded computes only the new ones.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Result;
use diarized::diarize::{Activity, Observation, Samples, select_pieces};
use kernels::{CLASSES, FRAMES, Piece, WINDOW, Window, Worker};

/// CAM++'s.
const EMBEDDING_LEN: usize = 192;

pub struct Kept {
    windows: HashMap<u64, Vec<f32>>,
    pieces: HashMap<(u64, Vec<u16>), Vec<f32>>,
    window_file: File,
    piece_file: File,
}

impl Kept {
    pub fn open(stem: &Path) -> Result<Self> {
        let (windows, window_file) = records(&stem.with_extension("seg"), |bytes| {
            let end = take(bytes, 1, u64::from_le_bytes)?[0];
            Some((end, take(bytes, FRAMES * CLASSES, f32::from_le_bytes)?))
        })?;
        let (pieces, piece_file) = records(&stem.with_extension("emb"), |bytes| {
            let end = take(bytes, 1, u64::from_le_bytes)?[0];
            let count = take(bytes, 1, u16::from_le_bytes)?[0];
            let frames = take(bytes, count.into(), u16::from_le_bytes)?;
            Some(((end, frames), take(bytes, EMBEDDING_LEN, f32::from_le_bytes)?))
        })?;
        let (windows, pieces) = (HashMap::from_iter(windows), HashMap::from_iter(pieces));
        Ok(Self { windows, pieces, window_file, piece_file })
    }

    /// The observation of the window with which `audio` ends, and how many pieces it has.
    pub fn observe(
        &mut self,
        audio: &[f32],
        hop: Samples,
        worker: &mut dyn Worker,
    ) -> Result<(Observation, usize)> {
        let end = audio.len() as u64;
        let fresh = &audio[audio.len().saturating_sub(WINDOW)..];
        let window = [Window { ring: 0, end, fresh, heard: fresh.len() }];
        let mut segmented = !self.windows.contains_key(&end);
        if segmented {
            let log_probs = worker.segment(&window)?.to_vec();
            self.window_file.write_all(&record(end, &[], &log_probs))?;
            self.windows.insert(end, log_probs);
        }
        let activity = Activity::from_log_probs(&self.windows[&end]);
        let selections = select_pieces(&activity, hop, fresh);

        let mut embeddings = Vec::new();
        for frames in selections.iter().map(|selection| &selection.frames) {
            let key = (end, frames.clone());
            if !self.pieces.contains_key(&key) {
                // A worker embeds only from the window that it segmented last.
                if !std::mem::replace(&mut segmented, true) {
                    worker.segment(&window)?;
                }
                let embedding = worker.embed(&[Piece { window: 0, frames }])?.to_vec();
                let counted = [&[frames.len() as u16], &frames[..]].concat();
                self.piece_file.write_all(&record(end, &counted, &embedding))?;
                self.pieces.insert(key.clone(), embedding);
            }
            embeddings.extend(&self.pieces[&key]);
        }
        let count = selections.len();
        Ok((Observation::new(Samples(end), activity, selections, &embeddings), count))
    }
}

/// Reads a file's whole records, and drops the part of one that an interrupted run left.
fn records<T>(path: &Path, read: impl Fn(&mut &[u8]) -> Option<T>) -> Result<(Vec<T>, File)> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let (mut rest, mut whole, mut records) = (bytes.as_slice(), 0, Vec::new());
    while let Some(record) = read(&mut rest) {
        records.push(record);
        whole = bytes.len() - rest.len();
    }
    file.set_len(whole as u64)?;
    Ok((records, file))
}

fn take<T, const N: usize>(
    bytes: &mut &[u8],
    count: usize,
    from: fn([u8; N]) -> T,
) -> Option<Vec<T>> {
    Some(bytes.split_off(..count * N)?.as_chunks().0.iter().copied().map(from).collect())
}

fn record(end: u64, shorts: &[u16], floats: &[f32]) -> Vec<u8> {
    let shorts = shorts.iter().flat_map(|short| short.to_le_bytes());
    let floats = floats.iter().flat_map(|float| float.to_le_bytes());
    end.to_le_bytes().into_iter().chain(shorts).chain(floats).collect()
}
