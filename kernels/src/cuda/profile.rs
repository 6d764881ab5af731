//! Each kernel's time, beside the least that this GPU could do its work in.

use std::fmt;

use super::Cuda;
use super::device::Device;
use super::driver::{Launch, Memory, Stream};
use super::mode::{Mode, Tier};
use super::probe::{self, REPEATS};
use crate::Fault;

/// Copied from one half to the other, and several times any GPU's cache.
const COPY_BYTES: usize = 512 << 20;

/// A table of kernels, to be printed.
pub struct Profile {
    limits: Limits,
    sections: Vec<Section>,
}

/// Measured, since a data sheet holds neither for every GPU nor for these instructions.
#[derive(Clone, Copy)]
struct Limits {
    flops_per_second: f64,
    bytes_per_second: f64,
}

struct Section {
    network: &'static str,
    items: usize,
    rows: Vec<Row>,
}

struct Row {
    step: String,
    kernel: &'static str,
    seconds: f64,
    flops: f64,
    bytes: f64,
}

impl Cuda {
    /// Times each kernel on a batch of so many windows, and on as many of the embedder's items,
    /// or on the largest batches if those are smaller.
    pub fn profile(&self, windows: usize) -> Result<Profile, Fault> {
        let (device, windows) = (&self.device, windows.clamp(1, self.max_windows()));
        let mut worker = probe::worker(device, windows, &self.choices)?;
        let mut sections = Vec::new();
        for which in device.networks() {
            let items = windows.min(which.of(device).max_items);
            probe::run(&mut worker, device.feed, which, items)?;
            let class = items.next_power_of_two();
            let timed =
                which.of(device).program.stages_of(class).zip(probe::time_stages(&worker, which)?);
            let rows = timed.map(|(stage, seconds)| {
                let (work, runs) = (stage.work, items * stage.runs_per_item);
                Row {
                    step: stage.name.clone(),
                    kernel: self.choices.variant(stage, class, device.gpu.multiprocessors).kernel,
                    seconds,
                    flops: (runs * work.flops_per_run) as f64,
                    bytes: (runs * work.bytes_per_run + work.weight_bytes) as f64,
                }
            });
            sections.push(Section { network: which.name(), items, rows: rows.collect() });
        }
        Ok(Profile { limits: Limits::measure(device, &worker.runner.stream)?, sections })
    }
}

impl Limits {
    fn measure(device: &Device, stream: &Stream) -> Result<Self, Fault> {
        const THREADS: usize = 256;
        const ROUNDS: u32 = 2048;
        let time = |queue: &dyn Fn() -> Result<(), Fault>| {
            let marks = (0..=REPEATS)
                .map(|_| queue().and_then(|()| stream.mark()))
                .collect::<Result<Vec<_>, _>>()?;
            stream.wait()?;
            marks
                .windows(2)
                .map(|pair| pair[1].seconds_since(&pair[0]))
                .collect::<Result<_, _>>()
                .map(probe::median)
        };
        let memory = Memory::new(&device.context, COPY_BYTES)?;
        let blocks = 8 * device.gpu.multiprocessors;
        // Multiply-adds of a thread in a round: 16 of its own, or its share of a warp's or warpgroup's 8 products.
        let (kernel, products) = match device.mode {
            Mode::Exact => ("ceiling", 16),
            Mode::Fast(Tier::Sm90) => ("warpgroup_ceiling", 8 * 64 * 32 * 16 / 128),
            Mode::Fast(_) => ("tensor_ceiling", 8 * 16 * 8 * 16 / 32),
        };
        let parameters =
            [&memory.address.to_le_bytes()[..], &0.013_f32.to_le_bytes(), &ROUNDS.to_le_bytes()]
                .concat();
        let launch = Launch {
            function: device.function(kernel),
            grid: [blocks, 1],
            threads: THREADS,
            shared_bytes: 0,
            parameters,
        };
        // SAFETY: the kernel writes one float a thread, far less than `memory` holds.
        let computing = time(&|| unsafe { stream.launch(&launch) })?;
        Ok(Self {
            flops_per_second: (2 * products * blocks * THREADS) as f64 * f64::from(ROUNDS)
                / computing,
            bytes_per_second: COPY_BYTES as f64 / time(&|| stream.copy_half(&memory))?,
        })
    }

    /// The least time for a row's work, and what decides it.
    fn floor(self, row: &Row) -> (f64, &'static str) {
        let (computing, moving) =
            (row.flops / self.flops_per_second, row.bytes / self.bytes_per_second);
        if computing > moving { (computing, "arithmetic") } else { (moving, "memory") }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits = self.limits;
        let (tflops, gigabytes) = (limits.flops_per_second / 1e12, limits.bytes_per_second / 1e9);
        writeln!(
            f,
            "Limits measured on this GPU: {tflops:.0} TFLOP/s of arithmetic, {gigabytes:.0} GB/s of memory"
        )?;
        for Section { network, items, rows } in &self.sections {
            let title = format!("{network}, batch of {items}");
            let width = rows.iter().map(|row| row.step.len()).fold(title.len(), usize::max);
            writeln!(
                f,
                "\n{title:width$}  {:17} {:>8} {:>8} {:>6}  share of the limit",
                "kernel", "µs", "TFLOP/s", "GB/s"
            )?;
            let mut line = |Row { step, kernel, seconds, flops, bytes }: &Row,
                            (floor, bound): (f64, &str)| {
                let (micros, tflops, gigabytes) =
                    (seconds * 1e6, flops / seconds / 1e12, bytes / seconds / 1e9);
                let share = 100.0 * floor / seconds;
                writeln!(
                    f,
                    "{step:width$}  {kernel:17} {micros:8.1} {tflops:8.1} {gigabytes:6.0}  {share:3.0} % of {bound}"
                )
            };
            rows.iter().try_for_each(|row| line(row, limits.floor(row)))?;
            let sum = |part: &dyn Fn(&Row) -> f64| rows.iter().map(part).sum();
            let (seconds, flops, bytes) =
                (sum(&|row| row.seconds), sum(&|row| row.flops), sum(&|row| row.bytes));
            line(
                &Row { step: "all".into(), kernel: "", seconds, flops, bytes },
                (sum(&|row| limits.floor(row).0), "both"),
            )?;
        }
        Ok(())
    }
}
