//! A plan as kernel launches, for any batch class and before any address is known.

use std::ops::Range;

use crate::plan::{Shape, View};

/// The most rows that a grid may have.
const GRID_ROWS: usize = 65_535;
pub const EVERY_CLASS: Range<usize> = 1..usize::MAX;
/// Words at the start of a job: the counts of items and of pieces.
pub const COUNT_WORDS: usize = 2;
/// Words in the kernels' `Source`.
pub const SOURCE_WORDS: usize = 3;

/// A network's launches. An item is what fills its input once: a window, or one of CAM++'s pieces.
///
/// What changes between two runs is in the job: the counts, then a `Source` for each item of the
/// class, then a table (the frames of CAM++'s pieces, or the masks of ResNet34's).
pub struct Program {
    pub stages: Vec<Stage>,
    /// Where each tensor starts in the workspace of class 1. For class `n`, multiply by `n`.
    pub offsets: Vec<usize>,
    pub workspace_bytes_per_item: usize,
    pub table_words_per_item: usize,
    /// Always floats, without padding.
    pub result: Place,
}

impl Program {
    /// The stages that run in a batch class.
    pub fn stages_of(&self, class: usize) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(move |stage| stage.classes.contains(&class))
    }

    /// The greatest class whose grids the device can launch.
    pub fn most_items(&self) -> usize {
        let limit =
            |stage: &Stage, grid: Grid| GRID_ROWS * grid.tile / (grid.rows * stage.runs_per_item);
        let limits = self
            .stages
            .iter()
            .flat_map(|stage| stage.variants.iter().map(|variant| limit(stage, variant.grid)));
        limits.min().unwrap_or(1)
    }

    /// Where the table starts in a job.
    pub fn table_word(class: usize) -> usize {
        COUNT_WORDS + class * SOURCE_WORDS
    }

    pub fn job_words(&self, class: usize) -> usize {
        Self::table_word(class) + class * self.table_words_per_item
    }
}

/// One launch.
pub struct Stage {
    /// The last step of the plan that it works on.
    pub name: String,
    /// Stages of one kind do the same work, so they share a choice of variant.
    pub kind: String,
    /// Kernels that take the same arguments and give the same bits, best for large batches first.
    pub variants: Vec<Variant>,
    pub arguments: Vec<Argument>,
    /// 1, or the most pieces of a window where a stage runs for each of them.
    pub runs_per_item: usize,
    /// The batch classes in which it runs. In the rest, other stages give the same bits.
    pub classes: Range<usize>,
    pub output: Option<Output>,
    pub work: Work,
}

/// The plan's numbers that a stage finishes, and where it leaves them.
pub struct Output {
    pub view: View,
    pub place: Place,
    /// By channel, what the stored numbers lack: see `cu/fast/front.cuh`.
    pub rests: Vec<f32>,
}

/// The least that a stage has to do: the plan's arithmetic, and each tensor moved once.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub flops_per_run: usize,
    pub bytes_per_run: usize,
    pub weight_bytes: usize,
}

#[derive(Clone, Copy)]
pub struct Variant {
    pub kernel: &'static str,
    pub threads: usize,
    /// Dynamic shared memory only.
    pub shared_bytes: usize,
    pub grid: Grid,
}

impl Variant {
    /// A kernel with a row of `across` blocks for each item.
    pub fn per_item(kernel: &'static str, threads: usize, across: usize) -> Self {
        Self { kernel, threads, shared_bytes: 0, grid: Grid { across, rows: 1, tile: 1 } }
    }
}

/// Each item has `rows` of work, and a row of `across` blocks does `tile` of them.
#[derive(Clone, Copy)]
pub struct Grid {
    pub across: usize,
    pub rows: usize,
    pub tile: usize,
}

impl Grid {
    pub fn size(self, items: usize) -> [usize; 2] {
        [self.across, (items * self.rows).div_ceil(self.tile)]
    }

    pub fn blocks(self, items: usize) -> usize {
        self.size(items).iter().product()
    }
}

/// Channels of a tensor, from `first` on.
#[derive(Clone, Copy)]
pub struct Place {
    pub tensor: usize,
    pub first: usize,
    /// With as many channels as are in view.
    pub shape: Shape,
    /// Channels in the tensor, padding included.
    pub pitch: usize,
    pub number: Number,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Half,
    Float,
}

impl Number {
    pub fn bytes(self) -> usize {
        if self == Self::Half { 2 } else { 4 }
    }
}

#[derive(Clone, Copy)]
pub enum Argument {
    /// An integer, or the bits of a float.
    Word(u32),
    Null,
    /// So many bytes into the weights.
    Weights(usize),
    Tensor(Place),
    Rings,
    /// A word for each item, which is zero between two launches.
    Counters,
    // The parts of the job.
    Items,
    Pieces,
    Sources,
    Table,
}

impl From<usize> for Argument {
    fn from(value: usize) -> Self {
        Self::Word(value as u32)
    }
}

impl From<f32> for Argument {
    fn from(value: f32) -> Self {
        Self::Word(value.to_bits())
    }
}

impl From<Place> for Argument {
    fn from(place: Place) -> Self {
        Self::Tensor(place)
    }
}

impl<T: Into<Argument>> From<Option<T>> for Argument {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Where a worker keeps things on the device.
#[derive(Clone, Copy, Default)]
pub struct Addresses {
    pub weights: u64,
    pub workspace: u64,
    pub job: u64,
    pub rings: u64,
    pub counters: u64,
}

impl Stage {
    /// The arguments as the kernel takes them: words, and pointers on multiples of 8.
    pub fn parameters(&self, program: &Program, class: usize, at: Addresses) -> Vec<u8> {
        let mut bytes = Vec::new();
        for argument in &self.arguments {
            let (base, offset) = match *argument {
                Argument::Word(word) => {
                    bytes.extend(word.to_le_bytes());
                    continue;
                }
                Argument::Null => (0, 0),
                Argument::Weights(offset) => (at.weights, offset),
                Argument::Tensor(place) => (
                    at.workspace,
                    class * program.offsets[place.tensor] + place.first * place.number.bytes(),
                ),
                Argument::Rings => (at.rings, 0),
                Argument::Counters => (at.counters, 0),
                Argument::Items => (at.job, 0),
                Argument::Pieces => (at.job, 4),
                Argument::Sources => (at.job, 4 * COUNT_WORDS),
                Argument::Table => (at.job, 4 * Program::table_word(class)),
            };
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            bytes.extend((base + offset as u64).to_le_bytes());
        }
        bytes
    }
}
