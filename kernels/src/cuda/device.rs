//! What all workers share and never change: the context, the kernels and the weights.

use std::collections::HashMap;
use std::sync::Arc;

use super::driver::{Context, Function, Memory, Module};
use super::mode::{Mode, Tier};
use super::program::{Program, Stage};
use super::runner::Which;
use super::{Gpu, OpenError, Options, gpus, lower, ptx, worker};
use crate::plan::Feed;
use crate::{Fault, Networks, RING};

/// A lone stream that is catching up can fill a batch with a dozen hops.
const FEWEST_WINDOWS: usize = 16;
/// Larger batches would be hardly faster, and would keep their first windows waiting.
const MOST_WINDOWS: usize = 256;
/// Room for what the driver allocates along with our memory: code, graphs and rounding.
const DRIVER_BYTES: usize = 32 << 20;

pub struct Device {
    pub gpu: Gpu,
    pub mode: Mode,
    pub context: Arc<Context>,
    pub segmentation: Network,
    pub embedder: Option<Network>,
    pub feed: Feed,
    pub workers: usize,
    /// The two networks run in turn, in the same workspace.
    pub workspace_bytes: usize,
    functions: HashMap<&'static str, Function>,
    _modules: Vec<Module>,
}

/// A program with its weights on the device.
pub struct Network {
    pub program: Program,
    pub weights: Memory,
    /// The greatest batch class.
    pub max_items: usize,
}

impl Network {
    /// The batch classes: 1, 2, 4, … items.
    pub fn classes(&self) -> impl Iterator<Item = usize> + use<> {
        (0..=self.max_items.ilog2()).map(|power| 1 << power)
    }
}

/// How much of everything a stream limit calls for.
pub struct Sizes {
    pub windows: usize,
    pub embedder_items: usize,
    pub workers: usize,
    pub workspace_bytes: usize,
}

impl Sizes {
    pub fn new(
        mode: Mode,
        rings: usize,
        segmentation: &Program,
        embedder: Option<&Program>,
    ) -> Self {
        let windows = rings.div_ceil(2).next_power_of_two().clamp(FEWEST_WINDOWS, MOST_WINDOWS);
        let segmentation_bytes = windows * segmentation.workspace_bytes_per_item;
        // A batch has a little over one piece a window, and what does not fit takes a second round.
        let (embedder_items, embedder_bytes) = embedder.map_or((0, 0), |embedder| {
            let affordable = 2 * segmentation_bytes / embedder.workspace_bytes_per_item;
            let items = 1 << affordable.min(2 * windows).min(embedder.most_items()).max(1).ilog2();
            (items, items * embedder.workspace_bytes_per_item)
        });
        // Hopper's LSTM layers leave more of the GPU to other batches, and it has the memory for those.
        let most_workers = if mode == Mode::Fast(Tier::Sm90) { 10 } else { 6 };
        Self {
            windows,
            embedder_items,
            // One worker computes while another copies. Under a full load, more fill the
            // multiprocessors that LSTMs leave idle, and share the host's part of the work.
            workers: if windows == MOST_WINDOWS {
                rings.div_ceil(MOST_WINDOWS).clamp(3, most_workers)
            } else {
                rings.clamp(1, 2)
            },
            workspace_bytes: segmentation_bytes.max(embedder_bytes),
        }
    }
}

impl Device {
    /// Returns the device and its rings.
    pub fn open(networks: &Networks, options: &Options) -> Result<(Self, Memory), OpenError> {
        let (gpus, ordinal) = (gpus()?, options.ordinal);
        let gpu =
            gpus.get(ordinal).ok_or(OpenError::BadOrdinal { ordinal, count: gpus.len() })?.clone();
        let mode = Mode::choose(&gpu, options.precision, options.tier)?;
        let (segmentation, segmentation_weights) =
            lower::segmentation(&networks.segmentation, mode);
        let (embedder, embedder_weights) =
            networks.embedder.as_ref().map(|embedder| lower::embedder(embedder, mode)).unzip();
        let embedder_weights = embedder_weights.unwrap_or_default();
        let sizes = Sizes::new(mode, options.rings, &segmentation, embedder.as_ref());

        let context = Context::new(ordinal)?;
        let ring_bytes = options.rings.max(1).saturating_mul(4 * RING);
        let worker_bytes = sizes.workspace_bytes + 4 * worker::upload_words(sizes.windows);
        let fixed = segmentation_weights.len() + embedder_weights.len() + DRIVER_BYTES;
        let (needed, free) = (
            ring_bytes.saturating_add(sizes.workers * worker_bytes + fixed),
            context.free_bytes()?,
        );
        if needed > free {
            return Err(OpenError::Memory { gpu: gpu.name, streams: options.rings, needed, free });
        }

        let network = |program, weights: &[u8], max_items| {
            Memory::holding(&context, weights).map(|weights| Network {
                program,
                weights,
                max_items,
            })
        };
        let mut device = Self {
            segmentation: network(segmentation, &segmentation_weights, sizes.windows)?,
            embedder: embedder
                .map(|embedder| network(embedder, &embedder_weights, sizes.embedder_items))
                .transpose()?,
            feed: networks.embedder.as_ref().map_or(Feed::Piece, |embedder| embedder.feed),
            workers: sizes.workers,
            workspace_bytes: sizes.workspace_bytes,
            functions: HashMap::new(),
            _modules: Vec::new(),
            context: Arc::clone(&context),
            gpu,
            mode,
        };
        device.load_kernels()?;
        Ok((device, Memory::new(&context, ring_bytes)?))
    }

    fn load_kernels(&mut self) -> Result<(), Fault> {
        for text in ptx::modules(self.mode) {
            let module = Module::load(&self.context, text)?;
            for (kernel, _) in ptx::kernels(text) {
                let uses = self
                    .stages()
                    .flat_map(|stage| &stage.variants)
                    .filter(|variant| variant.kernel == kernel);
                let shared_bytes = uses.map(|variant| variant.shared_bytes).max().unwrap_or(0);
                self.functions.insert(kernel, module.function(kernel, shared_bytes)?);
            }
            self._modules.push(module);
        }
        Ok(())
    }

    pub fn function(&self, kernel: &str) -> Function {
        self.functions[kernel]
    }

    /// Those that are loaded.
    pub fn networks(&self) -> impl Iterator<Item = Which> + use<> {
        [Which::Segmentation].into_iter().chain(self.embedder.as_ref().map(|_| Which::Embedder))
    }

    /// The numbers that a piece gives.
    pub fn piece_len(&self) -> usize {
        self.embedder.as_ref().map_or(0, |embedder| embedder.program.result.shape.numbers())
    }

    /// The stages of all networks.
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.networks().flat_map(|which| &which.of(self).program.stages)
    }
}
