//! The networks' outputs for one recording at one hop, computed once and then read from a file.
//!
//! The file holds 32-bit little-endian floats: the length of an embedding, the embeddings for a
//! piece, and then each window in turn. That is its log-probabilities and its count of pieces, then
//! for each piece whether it is alone, its count of frames, those frames, and its embeddings.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result};
use diarized::{
    database::{from_blob, to_blob},
    diarize::{Activity, Observation, Samples, Selection, select_pieces},
    engine::{Due, Hop, Windower},
};
use kernels::{Backend, CLASSES, FRAMES, Piece, RING, WINDOW};

/// What a stream's tracker is given.
pub enum Step {
    Window([Option<Observation>; 1]),
    Silence(u64),
}

/// A recording as its tracker gets it.
pub struct Kept {
    pub steps: Vec<Step>,
    pub embedding_len: usize,
    pub pieces: usize,
}

impl Kept {
    /// `backend` is called only if the file is not there yet.
    pub fn open(
        path: &Path,
        audio: &[f32],
        hop: Samples,
        backend: impl FnOnce() -> Result<Arc<dyn Backend>>,
    ) -> Result<Self> {
        let mut windower = Windower::new(hop, Samples(0));
        windower.push(audio);
        windower.finish();
        let due =
            Vec::from_iter(std::iter::from_fn(|| windower.take((RING - WINDOW) / hop.0 as usize)));
        if !path.exists() {
            let numbers = compute(&due, hop, &*backend()?)?;
            let partial = path.with_extension("partial");
            fs::write(&partial, to_blob(&numbers))?;
            fs::rename(partial, path)?;
        }
        let numbers = from_blob(&fs::read(path)?);
        read(&due, &numbers).with_context(|| format!("{} is cut off: delete it", path.display()))
    }
}

fn compute(due: &[Due], hop: Samples, backend: &dyn Backend) -> Result<Vec<f32>> {
    let (description, mut worker) = (backend.description(), backend.worker()?);
    let mut numbers = vec![description.embedding_len as f32, description.parts as f32];
    let runs =
        due.iter().filter_map(|due| if let Due::Hops(hops) = due { Some(hops) } else { None });
    for hops in Vec::from_iter(runs.flat_map(|hops| hops.chunks(worker.max_windows()))) {
        let windows = Vec::from_iter(hops.iter().map(|hop| hop.window(0)));
        let scores = worker.segment(&windows)?.to_vec();
        let scores = Vec::from_iter(scores.chunks(FRAMES * CLASSES));
        let selections = scores.iter().zip(&windows).map(|(scores, window)| {
            select_pieces(&Activity::from_log_probs(scores), hop, window.fresh)
        });
        let selections = Vec::from_iter(selections);
        let pieces = selections.iter().enumerate().flat_map(|(window, selections)| {
            selections.iter().map(move |selection| Piece { window, frames: &selection.frames })
        });
        let pieces = Vec::from_iter(pieces);
        let embeddings = if pieces.is_empty() { &[] } else { worker.embed(&pieces)? };
        let mut embeddings = embeddings.chunks(description.embedding_len * description.parts);
        for (scores, selections) in scores.iter().zip(&selections) {
            numbers.extend(scores.iter().chain([&(selections.len() as f32)]));
            for (Selection { frames, alone }, embeddings) in selections.iter().zip(&mut embeddings)
            {
                numbers.extend([f32::from(*alone), frames.len() as f32]);
                numbers.extend(
                    frames.iter().map(|&frame| f32::from(frame)).chain(embeddings.to_vec()),
                );
            }
        }
    }
    Ok(numbers)
}

fn read(due: &[Due], mut numbers: &[f32]) -> Option<Kept> {
    let mut take = |count: usize| numbers.split_off(..count);
    let (embedding_len, parts) = (take(1)?[0] as usize, take(1)?[0] as usize);
    let (mut steps, mut pieces) = (Vec::new(), 0);
    let mut window = |hop: &Hop| {
        let activity = Activity::from_log_probs(take(FRAMES * CLASSES)?);
        let (mut selections, mut embeddings) = (Vec::new(), Vec::new());
        for _ in 0..take(1)?[0] as usize {
            let (alone, count) = (take(1)?[0] != 0.0, take(1)?[0] as usize);
            let frames = take(count)?.iter().map(|&frame| frame as u16).collect();
            selections.push(Selection { frames, alone });
            embeddings.extend(take(parts * embedding_len)?);
        }
        pieces += selections.len();
        let end = Samples(hop.window(0).end);
        let window = Observation::new(end, &activity, &selections, &embeddings, embedding_len);
        Some(Step::Window([Some(window)]))
    };
    for due in due {
        match due {
            Due::Silence(hops) => steps.push(Step::Silence(*hops)),
            Due::Flush(_) => unreachable!("a recording is never flushed"),
            Due::Hops(hops) => {
                steps.extend(hops.iter().map(&mut window).collect::<Option<Vec<_>>>()?)
            }
        }
    }
    Some(Kept { steps, embedding_len, pieces })
}
