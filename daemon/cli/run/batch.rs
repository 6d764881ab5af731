//! Labels many recordings, several at a time, each into a file of its own.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::task::block_in_place;

use super::{
    output::Output,
    plan::{Job, Plan},
    runner::{Asked, Runner},
};
use crate::{audio::MOST_CHANNELS, cli::log, config::Config, protocol::StreamId};

/// One recording keeps a CPU's cores busy, and a second covers its start and end. A GPU takes many to
/// fill its batches, and their decoding and tracking then spread over the cores.
const AT_ONCE_ON_A_CPU: usize = 2;
const AT_ONCE_ON_A_GPU: usize = 32;

struct Batch {
    runner: Runner,
    output: Output,
    /// In bytes, which unlike seconds are known without opening every file.
    bar: ProgressBar,
}

/// A recording that fails is reported at once, and the others go on.
pub async fn run(plan: Plan, config: Config, asked: Asked, output: Output) -> Result<()> {
    let Plan { jobs, done, others, errors } = plan;
    errors.iter().for_each(log::last_words);
    let (count, mut labelled) = (jobs.len(), 0);
    if count > 0 {
        let channels = if asked.options.multichannel { MOST_CHANNELS.into() } else { 1 };
        let runner = Runner::start(config, asked, channels * count.min(AT_ONCE_ON_A_GPU))?;
        let batch = Arc::new(Batch { runner, output, bar: progress_bar(&jobs) });
        labelled = batch.runner.watch(batch.label_all(jobs)).await?;
        batch.bar.finish_and_clear();
    }
    eprintln!("{labelled} labelled, {done} done before, {others} other file(s) passed over");
    let failed = errors.len() + count - labelled;
    ensure!(failed == 0, "{failed} could not be labelled");
    Ok(())
}

impl Batch {
    /// Returns how many were labelled.
    async fn label_all(self: &Arc<Self>, jobs: Vec<Job>) -> Result<usize> {
        let at_once =
            if self.runner.device().gpu.is_some() { AT_ONCE_ON_A_GPU } else { AT_ONCE_ON_A_CPU };
        let (count, mut finished, mut labelled) = (jobs.len(), 0, 0);
        let tasks = jobs
            .into_iter()
            .enumerate()
            .map(|(index, job)| tokio::spawn(self.clone().label(index, job)));
        let mut outcomes = stream::iter(tasks).buffer_unordered(at_once);
        loop {
            self.bar.set_message(format!("{finished}/{count}"));
            let Some(outcome) = outcomes.next().await else { return Ok(labelled) };
            finished += 1;
            match outcome.unwrap_or_else(|panic| Err(panic.into())) {
                Ok(()) => labelled += 1,
                Err(error) => self.bar.suspend(|| log::last_words(&error)),
            }
        }
    }

    async fn label(self: Arc<Self>, index: usize, job: Job) -> Result<()> {
        let (size, mut shown) = (size(&job), 0);
        let mut show = |share: f64| {
            let bytes = size.min((share * size as f64) as u64).max(shown);
            self.bar.inc(bytes - std::mem::replace(&mut shown, bytes));
        };
        let outcome = async {
            let playback = block_in_place(|| self.runner.asked.open(&job.recording))?;
            let (name, seconds) =
                (playback.name.clone(), playback.seconds.unwrap_or(f64::INFINITY));
            let id = StreamId::like(&index.to_string());
            let result =
                self.runner.label(id, playback, |at| show(at.0 as f64 / 1e3 / seconds)).await;
            let result = result.and_then(|result| result.check_whole().map(|()| result));
            let result = result.with_context(|| format!("cannot label {:?}", job.recording))?;
            block_in_place(|| write(&job.result, &self.output.of(&name, &result)?))
                .with_context(|| format!("cannot write {:?}", job.result))
        }
        .await;
        show(1.0);
        outcome
    }
}

/// Whole or not at all, because a result that is there counts as done.
fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn size(job: &Job) -> u64 {
    job.recording.metadata().map_or(0, |file| file.len())
}

fn progress_bar(jobs: &[Job]) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {msg} files, {eta} left");
    ProgressBar::new(jobs.iter().map(size).sum())
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
