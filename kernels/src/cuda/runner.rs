//! One worker's queue and workspace, and the graphs that run a network in them.

use std::sync::Arc;

use super::device::{Device, Network};
use super::driver::{Graph, Launch, Memory, Pinned, Stream};
use super::program::{Addresses, COUNT_WORDS, Program, SOURCE_WORDS, Stage};
use super::tuning::Choices;
use crate::{Fault, NO_EMBEDDER};

/// Which of the two networks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Which {
    Segmentation,
    Embedder,
}

impl Which {
    pub fn name(self) -> &'static str {
        match self {
            Self::Segmentation => "segmentation",
            Self::Embedder => "embedder",
        }
    }

    pub fn of(self, device: &Device) -> &Network {
        match self {
            Self::Segmentation => &device.segmentation,
            Self::Embedder => device.embedder.as_ref().expect(NO_EMBEDDER),
        }
    }
}

/// The kernels' `Source`: a ring, where in it a window starts, and how many of its samples are silent.
pub type Source = [u32; SOURCE_WORDS];

/// Every method returns with the queue empty, so the host's buffers are never shared with a copy.
pub struct Runner {
    /// By network, then by the logarithm of the class.
    graphs: [Vec<Graph>; 2],
    pub stream: Stream,
    pub workspace: Memory,
    pub rings: Arc<Memory>,
    counters: Memory,
    job: Pinned,
    /// The network whose job that is.
    last: Option<Which>,
    job_on_device: Memory,
    pub choices: Choices,
    /// Dropped last, since the graphs use its kernels.
    pub device: Arc<Device>,
}

impl Runner {
    pub fn new(device: &Arc<Device>, rings: Arc<Memory>, choices: &Choices) -> Result<Self, Fault> {
        let context = &device.context;
        context.enter()?;
        let networks = device.networks().map(|which| which.of(device));
        let job_words = networks.map(|it| it.program.job_words(it.max_items)).fold(0, usize::max);
        let items = device.networks().map(|which| which.of(device).max_items).fold(0, usize::max);
        let mut runner = Self {
            graphs: Default::default(),
            stream: Stream::new(context)?,
            workspace: Memory::new(context, device.workspace_bytes)?,
            rings,
            counters: Memory::new(context, 4 * items)?,
            job: Pinned::new(context, job_words)?,
            last: None,
            job_on_device: Memory::new(context, 4 * job_words)?,
            choices: choices.clone(),
            device: Arc::clone(device),
        };
        for which in device.networks() {
            let graphs = which
                .of(device)
                .classes()
                .map(|class| runner.stream.capture(&runner.launches(which, class)));
            runner.graphs[which as usize] = graphs.collect::<Result<_, _>>()?;
        }
        let zeros = &mut runner.job[..items];
        zeros.fill(0);
        // SAFETY: the wait follows.
        unsafe { runner.stream.upload(zeros, &runner.counters) }?;
        runner.stream.wait()?;
        Ok(runner)
    }

    /// A launch for each stage. They stay inside this runner's memory for any job that [`Runner::run`] takes.
    pub fn launches(&self, which: Which, class: usize) -> Vec<Launch> {
        let Network { program, weights, .. } = which.of(&self.device);
        let at = Addresses {
            weights: weights.address,
            workspace: self.workspace.address,
            job: self.job_on_device.address,
            rings: self.rings.address,
            counters: self.counters.address,
        };
        let launches = program.stages_of(class).map(|stage| {
            let variant = self.choices.variant(stage, class, self.device.gpu.multiprocessors);
            Launch {
                function: self.device.function(variant.kernel),
                grid: variant.grid.size(class * stage.runs_per_item),
                threads: variant.threads,
                shared_bytes: variant.shared_bytes,
                parameters: stage.parameters(program, class, at),
            }
        });
        launches.collect()
    }

    /// Runs a network on `sources`, and fills `results`, whose length says how many there are.
    ///
    /// # Safety
    /// Each source's ring must exist, and each mask that `fill_table` writes must name one of the sources.
    pub unsafe fn run(
        &mut self,
        which: Which,
        sources: &[Source],
        fill_table: impl FnOnce(&mut [u32]),
        results: &mut [u32],
    ) -> Result<(), Fault> {
        let (program, class) = (&which.of(&self.device).program, sources.len().next_power_of_two());
        let graph = &self.graphs[which as usize][class.ilog2() as usize];
        let job = &mut self.job[..program.job_words(class)];
        let counts: [usize; COUNT_WORDS] =
            [sources.len(), results.len() / program.result.shape.numbers()];
        job[..COUNT_WORDS].copy_from_slice(&counts.map(|count| count as u32));
        job[COUNT_WORDS..][..sources.len() * SOURCE_WORDS].copy_from_slice(sources.as_flattened());
        self.last = Some(which);
        fill_table(&mut job[Program::table_word(class)..]);
        // SAFETY: the download waits for the upload. The graph is of `launches`, and the job is sound by the caller's promise.
        unsafe {
            self.stream.upload(job, &self.job_on_device)?;
            self.stream.replay(graph)?;
        }
        self.stream.download(
            &self.workspace,
            class * program.offsets[program.result.tensor],
            results,
        )
    }

    /// Launches the stages of the network that ran last again, one by one, and calls `after` with each.
    pub fn rerun(
        &self,
        which: Which,
        mut after: impl FnMut(&Stage) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        assert!(self.last == Some(which));
        let class = (self.job[0] as usize).next_power_of_two();
        let stages = which.of(&self.device).program.stages_of(class);
        for (stage, launch) in stages.zip(&self.launches(which, class)) {
            // SAFETY: the job is still the one that `run` took.
            unsafe { self.stream.launch(launch) }?;
            after(stage)?;
        }
        Ok(())
    }
}
