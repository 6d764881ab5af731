//! A worker: from windows and pieces to jobs.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::device::Device;
use super::driver::{Launch, Memory, Pinned};
use super::runner::{Runner, Source, Which};
use super::tuning::Choices;
use crate::plan::{self, Feed, MASK_STRIDE};
use crate::{
    CLASSES, FRAMES, Fault, PIECE_FRAMES, PIECES_PER_WINDOW, Piece, RING, WINDOW, Window, Worker,
};

/// Words in the kernels' `Fresh`.
const FRESH_WORDS: usize = 4;
/// The fresh samples that a window can bring without its batch needing a second upload: 1 s.
const USUAL_FRESH: usize = 16_000;

/// An upload is a `Fresh` for each window of the largest batch, and then their samples.
pub fn upload_words(max_windows: usize) -> usize {
    max_windows * (FRESH_WORDS + USUAL_FRESH) + WINDOW
}

pub struct CudaWorker {
    pub runner: Runner,
    upload: Pinned,
    upload_on_device: Memory,
    store: Launch,
    results: Pinned,
    /// The windows that were segmented last.
    windows: Vec<Source>,
    /// The items of the embedder's next job.
    items: Vec<Source>,
}

impl CudaWorker {
    pub fn new(device: &Arc<Device>, rings: Arc<Memory>, choices: &Choices) -> Result<Self, Fault> {
        let runner = Runner::new(device, rings, choices)?;
        let (context, max_windows) = (&device.context, device.segmentation.max_items);
        let upload_on_device = Memory::new(context, 4 * upload_words(max_windows))?;
        let pointers = [upload_on_device.address, upload_on_device.address, runner.rings.address];
        let store = Launch {
            function: device.function("store"),
            // Rows are set for each upload.
            grid: [16, 0],
            threads: 256,
            shared_bytes: 0,
            parameters: cast_slice(&pointers).into(),
        };
        let embeddings = PIECES_PER_WINDOW * device.piece_len();
        Ok(Self {
            upload: Pinned::new(context, upload_words(max_windows))?,
            results: Pinned::new(context, max_windows * embeddings.max(FRAMES * CLASSES))?,
            windows: Vec::with_capacity(max_windows),
            items: Vec::new(),
            runner,
            upload_on_device,
            store,
        })
    }

    /// Queues the fresh audio of as many windows as fit in an upload, and returns the others.
    /// The caller waits for the queue before it touches the upload again.
    fn store<'a, 'b>(&mut self, windows: &'a [Window<'b>]) -> Result<&'a [Window<'b>], Fault> {
        let (mut used, mut stored) = (FRESH_WORDS * windows.len(), 0);
        for Window { ring, end, fresh, .. } in windows {
            let Some(room) = self.upload.get_mut(used..used + fresh.len()) else { break };
            room.copy_from_slice(cast_slice(fresh));
            let run =
                [*ring as u32, ring_position(*end, fresh.len()), used as u32, fresh.len() as u32];
            self.upload[FRESH_WORDS * stored..][..FRESH_WORDS].copy_from_slice(&run);
            used += fresh.len();
            stored += 1;
        }
        self.store.grid[1] = stored;
        // SAFETY: the caller waits; each run lies inside the upload, and names a ring that `segment` has checked.
        unsafe {
            self.runner.stream.upload(&self.upload[..used], &self.upload_on_device)?;
            self.runner.stream.launch(&self.store)?;
        }
        Ok(&windows[stored..])
    }
}

/// Where in a ring the `len` samples before `end` start.
fn ring_position(end: u64, len: usize) -> u32 {
    (end.wrapping_sub(len as u64) % RING as u64) as u32
}

/// Whether two pieces in a row are pooled from one item.
fn share_item(feed: Feed, a: &Piece<'_>, b: &Piece<'_>) -> bool {
    feed != Feed::Piece && a.window == b.window
}

fn fill_table(feed: Feed, pieces: &[Piece<'_>], table: &mut [u32]) {
    match feed {
        Feed::Piece => {
            for (piece, rows) in
                pieces.iter().zip(cast_slice_mut::<_, u16>(table).chunks_mut(PIECE_FRAMES))
            {
                rows.iter_mut()
                    .zip(piece.frames.iter().cycle())
                    .for_each(|(row, frame)| *row = *frame);
            }
        }
        Feed::Span(span) => {
            let mut masks =
                cast_slice_mut::<_, f32>(table).chunks_mut(1 + span.div_ceil(MASK_STRIDE));
            for (item, own) in pieces.chunk_by(|a, b| share_item(feed, a, b)).enumerate() {
                assert!(own.len() <= PIECES_PER_WINDOW);
                for (piece, mask) in own.iter().zip(&mut masks) {
                    mask[0] = item as f32;
                    plan::mask(piece.frames, span, &mut mask[1..]);
                }
            }
        }
    }
}

impl Worker for CudaWorker {
    fn max_windows(&self) -> usize {
        self.runner.device.segmentation.max_items
    }

    fn segment_and_release(
        &mut self,
        windows: &[Window<'_>],
        _release: &mut dyn FnMut(),
    ) -> Result<&[f32], Fault> {
        assert!(windows.len() <= self.max_windows());
        self.windows.clear();
        for &Window { ring, end, fresh, heard } in windows {
            assert!(
                ring < self.runner.rings.bytes / (4 * RING)
                    && fresh.len() <= WINDOW
                    && heard <= WINDOW
            );
            self.windows.push([ring as u32, ring_position(end, WINDOW), (WINDOW - heard) as u32]);
        }
        if windows.is_empty() {
            return Ok(&[]);
        }
        self.runner.device.context.enter()?;
        let mut rest = self.store(windows)?;
        while !rest.is_empty() {
            self.runner.stream.wait()?;
            rest = self.store(rest)?;
        }
        let results = &mut self.results[..windows.len() * FRAMES * CLASSES];
        // SAFETY: the rings were checked above, and there is no table.
        unsafe { self.runner.run(Which::Segmentation, &self.windows, |_| {}, results) }?;
        Ok(cast_slice(results))
    }

    fn embed(&mut self, pieces: &[Piece<'_>]) -> Result<&[f32], Fault> {
        let device = &self.runner.device;
        let (feed, len) = (device.feed, device.piece_len());
        let max_items = Which::Embedder.of(device).max_items;
        device.context.enter()?;
        let mut done = 0;
        while done < pieces.len() {
            self.items.clear();
            let mut end = done;
            for own in pieces[done..].chunk_by(|a, b| share_item(feed, a, b)).take(max_items) {
                self.items.push(self.windows[own[0].window]);
                end += own.len();
            }
            let results = &mut self.results[done * len..end * len];
            // SAFETY: `segment` checked the rings, and `fill_table` groups the pieces as the loop above did.
            unsafe {
                self.runner.run(
                    Which::Embedder,
                    &self.items,
                    |table| fill_table(feed, &pieces[done..end], table),
                    results,
                )
            }?;
            done = end;
        }
        Ok(cast_slice(&self.results[..done * len]))
    }
}
