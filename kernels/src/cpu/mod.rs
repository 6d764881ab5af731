//! The CPU back end: for machines without a GPU, and the oracle for the CUDA kernels.
//!
//! A worker is one thread, and runs one window or piece at a time. So a result depends on nothing
//! but its own audio.

mod bank;
mod conv;
mod filters;
mod gated;
mod lstm;
mod product;
mod program;
mod reduce;
mod vector;

use std::sync::{Arc, Mutex, PoisonError};

pub use bank::Bank;
pub use product::Precision;
use program::{Program, Workspace};
pub use vector::{Instructions, widely};

use crate::plan::{self, EmbedderPlan, Feed, MASK_STRIDE, Plan};
use crate::{
    Backend, Description, Fault, NO_EMBEDDER, Networks, Piece, RING, WINDOW, Window, Worker,
};

/// Opens the back end in fp32, with the fastest instructions that this CPU has.
pub fn open(networks: Arc<Networks>, rings: usize) -> Cpu {
    Cpu::new(&networks, rings, Instructions::best(), Precision::Fp32)
}

/// Runs a plan once, and returns its result.
pub fn run(plan: &Plan, input: &[f32]) -> Vec<f32> {
    let program = Program::new(plan, Instructions::best(), Precision::Fp32);
    let mut workspace = program.workspace();
    program.run_trunk(&mut workspace, input);
    program.run_head(&mut workspace, None).into()
}

/// Runs a plan once, and returns all its buffers: each step's output is a view of one.
pub fn trace(plan: &Plan, input: &[f32], mask: Option<&[f32]>) -> Vec<Vec<f32>> {
    let program = Program::keeping_buffers(plan, Instructions::best(), Precision::Fp32);
    let mut workspace = program.workspace();
    program.run_trunk(&mut workspace, input);
    program.run_head(&mut workspace, mask);
    (0..plan.buffers.len()).map(|buffer| program.buffer(&workspace, buffer).into()).collect()
}

/// The networks, packed for this CPU, and the rings.
pub struct Cpu(Arc<Shared>);

struct Shared {
    description: Description,
    segmentation: Program,
    embedder: Option<(Program, Bank, Feed)>,
    /// A ring takes no memory until a stream uses it.
    rings: Vec<Mutex<Vec<f32>>>,
}

impl Cpu {
    /// Opens the back end with chosen instructions and precision.
    pub fn new(
        networks: &Networks,
        rings: usize,
        instructions: Instructions,
        precision: Precision,
    ) -> Self {
        let embedder = networks.embedder.as_ref();
        let result = embedder.map(EmbedderPlan::result);
        Self(Arc::new(Shared {
            description: Description {
                device: "cpu".into(),
                name: instructions.name.into(),
                precision: precision.name(),
                embedding_len: result.map_or(0, |shape| shape.channels),
                parts: result.map_or(1, |shape| shape.time),
            },
            segmentation: Program::new(&networks.segmentation, instructions, precision),
            embedder: embedder.map(|embedder| {
                (
                    Program::new(&embedder.plan, instructions, precision),
                    Bank::new(embedder),
                    embedder.feed,
                )
            }),
            rings: (0..rings).map(|_| Mutex::default()).collect(),
        }))
    }
}

impl Backend for Cpu {
    fn description(&self) -> &Description {
        &self.0.description
    }

    fn workers(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    fn worker(&self) -> Result<Box<dyn Worker>, Fault> {
        Ok(Box::new(CpuWorker {
            shared: Arc::clone(&self.0),
            segmentation: self.0.segmentation.workspace(),
            embedder: self.0.embedder.as_ref().map(|(program, ..)| program.workspace()),
            windows: Vec::new(),
            results: Vec::new(),
        }))
    }
}

struct CpuWorker {
    shared: Arc<Shared>,
    segmentation: Workspace,
    embedder: Option<Workspace>,
    /// The samples of the windows that were segmented last.
    windows: Vec<f32>,
    results: Vec<f32>,
}

impl Worker for CpuWorker {
    /// A batch would be no faster here, and would keep its windows from idle cores.
    fn max_windows(&self) -> usize {
        1
    }

    fn segment_and_release(
        &mut self,
        windows: &[Window<'_>],
        release: &mut dyn FnMut(),
    ) -> Result<&[f32], Fault> {
        let Shared { segmentation, rings, .. } = &*self.shared;
        self.windows.resize(windows.len() * WINDOW, 0.0);
        self.results.clear();
        for (window, samples) in windows.iter().zip(self.windows.chunks_mut(WINDOW)) {
            let mut ring = rings[window.ring].lock().unwrap_or_else(PoisonError::into_inner);
            advance(&mut ring, window, samples);
        }
        release();
        for samples in self.windows.chunks(WINDOW) {
            segmentation.run_trunk(&mut self.segmentation, samples);
            self.results.extend(segmentation.run_head(&mut self.segmentation, None));
        }
        Ok(&self.results)
    }

    fn embed(&mut self, pieces: &[Piece<'_>]) -> Result<&[f32], Fault> {
        let ((embedder, bank, feed), workspace) =
            self.shared.embedder.as_ref().zip(self.embedder.as_mut()).expect(NO_EMBEDDER);
        self.results.clear();
        let mut trunk_of = None;
        for piece in pieces {
            if *feed == Feed::Piece || trunk_of != Some(piece.window) {
                let samples = &self.windows[piece.window * WINDOW..][..WINDOW];
                embedder.run_trunk(workspace, &bank.input(samples, piece.frames));
                trunk_of = Some(piece.window);
            }
            let mask = match *feed {
                Feed::Piece => None,
                Feed::Span(span) => {
                    let mut weights = vec![0.0; span.div_ceil(MASK_STRIDE)];
                    plan::mask(piece.frames, span, &mut weights);
                    Some(weights)
                }
            };
            self.results.extend(embedder.run_head(workspace, mask.as_deref()));
        }
        Ok(&self.results)
    }
}

/// Stores a window's fresh audio in its ring, and copies the window out.
fn advance(ring: &mut Vec<f32>, window: &Window<'_>, samples: &mut [f32]) {
    ring.resize(RING, 0.0);
    // Where the last `len` samples start, and how many of them come before the ring wraps.
    let locate = |len: usize| {
        let start = (window.end.wrapping_sub(len as u64) % RING as u64) as usize;
        (start, len.min(RING - start))
    };
    let (start, unwrapped) = locate(window.fresh.len());
    let (first, second) = window.fresh.split_at(unwrapped);
    ring[start..][..first.len()].copy_from_slice(first);
    ring[..second.len()].copy_from_slice(second);

    let (zeros, heard) = samples.split_at_mut(WINDOW - window.heard);
    zeros.fill(0.0);
    let (start, unwrapped) = locate(window.heard);
    let (first, second) = heard.split_at_mut(unwrapped);
    first.copy_from_slice(&ring[start..][..first.len()]);
    second.copy_from_slice(&ring[..second.len()]);
}
