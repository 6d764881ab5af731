//! Times every variant of every kernel at every batch class, having checked it against the CPU.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::mode::{Mode, Tier};
use super::program::{Stage, Variant};
use super::runner::Which;
use super::tuning::{self, Choices, Table};
use super::{Cuda, probe};
use crate::{Backend, Fault, Networks, cpu};

/// How far a result may lie from the CPU's, relative to that one's length. Rounding to fp16 stays
/// well under it, and a wrong kernel lands far over.
const TOLERANCE: f32 = 0.05;
/// From this many items on, other workers are taken to have batches waiting too.
const BUSY_CLASS: usize = 64;

/// The fastest kernels of a GPU. Printing it shows what they gain.
pub struct Tuned {
    gpu: String,
    tier: Tier,
    table: Table,
    /// For each network and class: seconds with the kernels in use, and with the fastest.
    gains: Vec<(Which, usize, f64, f64)>,
}

/// Seconds for all stages of a kind, by the kind and the kernel.
type Timings<'a> = BTreeMap<(&'a str, &'static str), f64>;

impl Cuda {
    /// Measures the variants. `networks` are those that the GPU was opened with. Returns nothing in
    /// fp32, which has one kernel for each step. `progress` hears how many of how many passes are done.
    pub fn tune(
        &self,
        networks: &Arc<Networks>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Option<Tuned>, Fault> {
        let device = &self.device;
        let Mode::Fast(tier) = device.mode else { return Ok(None) };
        let mut oracle = cpu::open(Arc::clone(networks), 1).worker()?;
        let expected =
            device.networks().map(|which| probe::run(&mut *oracle, device.feed, which, 1));
        let expected = expected.collect::<Result<Vec<_>, _>>()?;

        let batches = device
            .networks()
            .flat_map(|which| which.of(device).classes().map(move |class| (which, class)));
        let mut batches: Vec<_> =
            batches.map(|(which, class)| (which, class, Timings::new())).collect();
        let passes = self.variants() * batches.len();
        for index in 0..self.variants() {
            let mut worker = probe::worker(device, self.max_windows(), &Choices::Forced(index))?;
            for (pass, (which, class, timings)) in (index * batches.len()..).zip(&mut batches) {
                progress(pass, passes);
                let results = probe::run(&mut worker, device.feed, *which, *class)?;
                if !agrees(&results, &expected[*which as usize]) {
                    return Err(Fault(format!(
                        "variant {index} of the kernels gives wrong results at a batch of {class} on the {}. \
                         Please report this, and use `--precision fp32` meanwhile.",
                        device.gpu.name
                    )));
                }
                let stages = which
                    .of(device)
                    .program
                    .stages_of(*class)
                    .zip(probe::time_stages(&worker, *which)?);
                for (stage, seconds) in stages.filter(|(stage, _)| index < stage.variants.len()) {
                    *timings.entry((&stage.kind, stage.variants[index].kernel)).or_default() +=
                        seconds;
                }
            }
        }

        let mut tuned =
            Tuned { gpu: device.gpu.name.clone(), tier, table: Table::new(), gains: Vec::new() };
        for (which, class, timings) in &batches {
            self.choose(*which, *class, timings, &mut tuned);
        }
        Ok(Some(tuned))
    }

    fn choose(&self, which: Which, class: usize, timings: &Timings<'_>, tuned: &mut Tuned) {
        let multiprocessors = self.device.gpu.multiprocessors;
        let stages = which.of(&self.device).program.stages_of(class);
        let kinds: BTreeMap<&str, &Stage> = stages.map(|stage| (&*stage.kind, stage)).collect();
        let (mut before, mut after) = (0.0, 0.0);
        for (kind, stage) in kinds {
            let seconds = |variant: &Variant| timings[&(kind, variant.kernel)];
            // On a busy GPU, multiprocessors that a kernel leaves free are not wasted, so it pays half for those.
            let cost = |variant: &Variant| {
                let used = variant.grid.blocks(class * stage.runs_per_item) as f64
                    / multiprocessors as f64;
                seconds(variant) * if class >= BUSY_CLASS { 0.5 + 0.5 * used.min(1.0) } else { 1.0 }
            };
            let best = stage
                .variants
                .iter()
                .min_by(|a, b| cost(a).total_cmp(&cost(b)))
                .expect("a stage has a kernel");
            before += seconds(&self.choices.variant(stage, class, multiprocessors));
            after += seconds(best);
            if stage.variants.len() > 1 {
                tuned.table.entry(kind.into()).or_default().push(best.kernel.into());
            }
        }
        tuned.gains.push((which, class, before, after));
    }
}

/// Whether every item of a batch is near the one expected. A NaN is not.
fn agrees(results: &[f32], expected: &[f32]) -> bool {
    let squares: f32 = expected.iter().map(|value| value * value).sum();
    results.chunks(expected.len()).all(|result| {
        result.iter().zip(expected).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
            <= TOLERANCE * TOLERANCE * squares
    })
}

impl Tuned {
    /// Stores the choices in the file that `Options::tuning` names.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        tuning::save(path, &self.gpu, self.tier, &self.table)
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {}: every variant agrees with the CPU\n", self.gpu, self.tier)?;
        writeln!(f, "{:12} {:>6} {:>10} {:>10}", "network", "batch", "ms before", "ms now")?;
        for (which, class, before, after) in &self.gains {
            writeln!(
                f,
                "{:12} {class:6} {:10.3} {:10.3}",
                which.name(),
                before * 1e3,
                after * 1e3
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::agrees;

    #[test]
    fn one_wrong_item_fails_a_batch() {
        assert!(agrees(&[3.0, 4.0, 3.01, 4.0], &[3.0, 4.0]));
        assert!(!agrees(&[3.0, 4.0, 3.5, 4.0], &[3.0, 4.0]));
        assert!(!agrees(&[3.0, 4.0, 3.0, f32::NAN], &[3.0, 4.0]));
    }
}
