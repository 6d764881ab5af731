//! `diarized tune`: finds this GPU's fastest kernels, and keeps the choice for later starts.

use std::{
    io::{self, Write},
    sync::Arc,
};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use kernels::cuda;
use tracing::{info, warn};

use super::args::EngineArgs;
use crate::{config::Device, engine, models};

pub fn run(args: EngineArgs) -> anyhow::Result<()> {
    let config = args.config()?;
    ensure!(
        config.engine.device != Device::Cpu,
        "only a GPU has kernels to tune, and the device is the CPU: pass `--device cuda`"
    );
    // The stream limit decides which batches can occur, and so which are worth timing.
    let options = engine::gpu_options(&config.engine, config.limits.streams.get());
    let path = options
        .tuning
        .clone()
        .context("there is no cache folder to keep the choices in: set XDG_CACHE_HOME")?;
    // Without a GPU, say so before downloading anything.
    cuda::gpus()?;
    let (dir, embedder) = (config.engine.models.as_deref(), config.engine.embedder);
    let models = models::load(dir, embedder, &Default::default())?;
    models.rough.inspect(|rough| warn!("{rough}"));
    let networks = Arc::new(models.networks);
    let gpu = cuda::open(networks.clone(), options)?;

    let bar = ProgressBar::no_length();
    let tuned = gpu.tune(&networks, |done, passes| {
        bar.set_length(passes as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    let tuned = tuned?.context("there is nothing to tune: fp32 has one kernel for each step")?;
    write!(io::stdout(), "{tuned}")?;
    tuned.save(&path).with_context(|| format!("cannot write {}", path.display()))?;
    info!("the choices are in {}, and count from the next start", path.display());
    Ok(())
}
