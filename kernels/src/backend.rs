//! What the engine asks of a back end: keep each stream's recent audio, segment windows of it,
//! and embed pieces of those windows.

/// Samples in a window: 10 s at 16 kHz.
pub const WINDOW: usize = 160_000;
/// Samples in a ring. What it holds beyond one window lets a batch take several hops of a stream.
pub const RING: usize = 1 << 18;
/// Segmentation frames in a window. Frame `i` is centred on sample `495 + 270 i`.
pub const FRAMES: usize = 589;
/// Segmentation classes, in the order nobody, A, B, C, AB, AC, BC.
pub const CLASSES: usize = 7;
/// Filter-bank frames in a window. Frame `i` covers samples `160 i .. 160 i + 400`.
pub const BANK_FRAMES: usize = 998;
/// Filter-bank frames that CAM++ takes. A shorter piece is repeated to fill them.
pub const PIECE_FRAMES: usize = 150;
/// The most pieces that one window may give.
pub const PIECES_PER_WINDOW: usize = 3;

/// Why a back end panics if it is given pieces, and was opened for segmentation alone.
pub(crate) const NO_EMBEDDER: &str = "the back end was opened without an embedder";

/// One hop of one stream: new audio for its ring, and the window that ends with that audio.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// Which ring holds the stream, below the count that the back end was opened with.
    pub ring: usize,
    /// Where the window ends. Sample `t` lives at `t % RING`.
    pub end: u64,
    /// The samples just before `end` that the ring does not hold yet; at most `WINDOW`.
    pub fresh: &'a [f32],
    /// How many of the window's last samples come from the ring, at most `WINDOW` and at most
    /// `end`. The rest read as zeros, so a ring is never cleared, not even between two streams.
    pub heard: usize,
}

/// Speech to embed, from one of the windows that the worker segmented last.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// Index into those windows. Pieces come in the order of their windows.
    pub window: usize,
    /// Filter-bank frames of the window, ascending and not empty; for CAM++, at most `PIECE_FRAMES`.
    pub frames: &'a [u16],
}

/// What runs the networks, as the status page and the log report it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Description {
    /// `cpu` or `cuda:N`.
    pub device: String,
    /// The GPU's name, or the CPU's vector instructions.
    pub name: String,
    /// `fp32`, `fp16` or `int16`.
    pub precision: &'static str,
    /// Numbers in an embedding; 0 without an embedder.
    pub embedding_len: usize,
    /// Embeddings that a piece gives.
    #[serde(skip)]
    pub parts: usize,
}

/// A device with the networks loaded and the rings allocated.
pub trait Backend: Send + Sync {
    fn description(&self) -> &Description;

    /// How many workers keep the device busy.
    fn workers(&self) -> usize;

    /// Makes a worker with its own workspace. Call it on the thread that will use the worker.
    fn worker(&self) -> Result<Box<dyn Worker>, Fault>;
}

/// Runs one batch at a time, and blocks until it is done.
///
/// All workers share the rings. The caller gives a ring to one worker at a time, from `segment`
/// until the `embed` after it has returned, or until the worker has released it.
pub trait Worker {
    /// The most windows in a batch.
    fn max_windows(&self) -> usize;

    /// Stores the fresh audio and returns log-probabilities as `[window][FRAMES][CLASSES]`.
    ///
    /// Windows of one ring come in time order, and end at most `RING - WINDOW` samples apart.
    fn segment(&mut self, windows: &[Window<'_>]) -> Result<&[f32], Fault> {
        self.segment_and_release(windows, &mut || {})
    }

    /// The same. A worker that copies the windows out of their rings calls `release` once it has,
    /// so that others can start on the next hops.
    fn segment_and_release(
        &mut self,
        windows: &[Window<'_>],
        release: &mut dyn FnMut(),
    ) -> Result<&[f32], Fault>;

    /// Returns embeddings as `[piece][part][embedding_len]`, not normalised.
    fn embed(&mut self, pieces: &[Piece<'_>]) -> Result<&[f32], Fault>;
}

/// The device failed. Nothing more can be computed on it by this process.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);
