//! `diarized check`: tries all that `serve` would need with the same flags, and says what to mend.

use std::{
    io::{self, ErrorKind, Write, stdout},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::serve;
use crate::{
    audio::capture::{self, Captured, Input},
    config::{CaptureConfig, Config, Token, validate_captures},
    engine::{Device, Engine},
    models::{self, Models},
    service::Service,
    transcriber::Transcriber,
};

/// A sound server can take two seconds to wake a device.
const LISTEN_AT_MOST: Duration = Duration::from_secs(4);

/// How one part fared, unless it failed.
enum Finding {
    Works(String),
    /// `serve` would run, but perhaps not as its user means it to.
    Doubtful(String),
}

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn add(&mut self, part: &str, finding: Result<Finding>) -> io::Result<()> {
        self.failures += usize::from(finding.is_err());
        let (verdict, text) = match finding {
            Ok(Finding::Works(text)) => ("ok", text),
            Ok(Finding::Doubtful(text)) => ("note", text),
            Err(error) => ("FAIL", format!("{error:#}")),
        };
        writeln!(
            stdout(),
            "{verdict:4}  {part:13}  {}",
            text.replace('\n', &format!("\n{:21}", ""))
        )
    }
}

/// Fails if any part does. It downloads no model, and leaves a running daemon alone.
pub async fn run(args: serve::Args) -> Result<()> {
    let mut report = Report::default();
    match args
        .resolve()
        .and_then(|(config, token)| validate_captures(&config.capture).map(|()| (config, token)))
    {
        Ok((config, token)) => check(&mut report, &config, token)?,
        Err(error) => report.add("configuration", Err(error))?,
    }
    ensure!(report.failures == 0, "{} of the checks failed", report.failures);
    Ok(())
}

fn check(report: &mut Report, config: &Config, token: Option<Token>) -> Result<()> {
    let guard = if token.is_some() { "with a token" } else { "without a token" };
    report.add("configuration", Ok(Finding::Works(format!("valid, {guard}"))))?;
    report.add("address", address(config, token))?;
    report.add("state", config.state.resolve().and_then(|path| writable(&path, "--state-dir")))?;
    if let Some(directory) = &config.meetings.directory {
        report.add("meetings", writable(directory, "--meetings-dir"))?;
    }

    match models::load_offline(config.engine.models.as_deref(), config.engine.embedder) {
        Ok(models) => {
            let finding = match &models.rough {
                Some(rough) => Finding::Doubtful(rough.clone()),
                None => Finding::Works(format!("segmentation and {}", models.embedder.name())),
            };
            report.add("models", Ok(finding))?;
            report.add("device", device(Models { rough: None, ..models }, config))?;
        }
        Err(error) => {
            report.add("models", Err(error))?;
            report.add("device", gpus_alone())?;
        }
    }

    if let Some(transcriber) = Transcriber::of(config, &Arc::default()).transpose() {
        report.add("transcriber", transcriber.and_then(|it| try_transcriber(&it)))?;
    }

    if config.capture.is_empty() {
        let hint = "none is configured; `diarized check --capture default` tries the microphone";
        report.add("input", Ok(Finding::Works(hint.into())))?;
    }
    for capture in &config.capture {
        for heard in tokio::task::block_in_place(|| listen(capture))? {
            report.add("input", input(heard))?;
        }
    }
    Ok(())
}

fn address(config: &Config, token: Option<Token>) -> Result<Finding> {
    let address = config.server.listen.0;
    match Service::bind(Config { transcriber: Default::default(), ..config.clone() }, token) {
        Ok(_) => Ok(Finding::Works(format!("{address} is free"))),
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::AddrInUse) => {
            Ok(Finding::Doubtful(format!(
                "{address} is in use: by diarized, if it is running, or else pick another with --listen"
            )))
        }
        Err(error) => Err(error),
    }
}

fn writable(directory: &Path, flag: &str) -> Result<Finding> {
    let directory = std::path::absolute(directory)?;
    let existing = directory.ancestors().find(|path| path.exists()).unwrap_or(&directory);
    tempfile::tempfile_in(existing).with_context(|| {
        format!("cannot write in {} ({flag} picks another place)", existing.display())
    })?;
    Ok(Finding::Works(directory.display().to_string()))
}

/// Runs the networks, as the daemon does before it is ready.
fn device(models: Models, config: &Config) -> Result<Finding> {
    let device = Device::with(models, &config.engine, config.limits.streams.get())?;
    let engine = Engine::start(device, Arc::default())?;
    let description = engine.device().description();
    let text = format!("{} ({}, {})", description.device, description.name, description.precision);
    Ok(match &engine.device().fallback {
        Some(reason) => Finding::Doubtful(format!("{text}, because {reason}")),
        None => Finding::Works(text),
    })
}

fn try_transcriber(transcriber: &Transcriber) -> Result<Finding> {
    let began = Instant::now();
    let takes_times = transcriber.probe().map_err(anyhow::Error::msg)?;
    let (endpoint, seconds) = (transcriber.endpoint(), began.elapsed().as_secs_f64());
    let how = if takes_times { "" } else { ", with text alone: words get estimated times" };
    let text = format!("{endpoint} answers in {seconds:.1} s{how}");
    Ok(match transcriber.sends_key_in_clear() {
        true => Finding::Doubtful(format!(
            "{text}\nIts key and the speech cross the network unencrypted."
        )),
        false => Finding::Works(text),
    })
}

fn gpus_alone() -> Result<Finding> {
    let gpus = match kernels::cuda::gpus() {
        Ok(gpus) => gpus.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        Err(error) => error.to_string(),
    };
    Ok(Finding::Doubtful(format!("cannot be tried without the models\n{gpus}")))
}

/// Captures until each device has given sound or an error, or the time is up.
fn listen(config: &CaptureConfig) -> Result<Vec<Input>> {
    let (mut captured, began) =
        (capture::start(&config.devices, config.channels())?, Instant::now());
    loop {
        if let Captured::Status(inputs) = captured.blocking_recv().context("the capture stopped")?
            && (began.elapsed() > LISTEN_AT_MOST
                || inputs.iter().all(|input| input.level_db.is_some() || input.error.is_some()))
        {
            return Ok(inputs);
        }
    }
}

fn input(Input { wanted, opened, error, level_db, .. }: Input) -> Result<Finding> {
    let opened = opened.with_context(|| {
        error.unwrap_or_else(|| format!("{wanted:?} does not answer. Restart the sound server"))
    })?;
    Ok(match level_db {
        Some(level) => Finding::Works(format!("{wanted:?} is {opened}, at {level} dB")),
        None => Finding::Doubtful(format!(
            "{wanted:?} is {opened}, with no signal: is it muted, or is nothing playing?"
        )),
    })
}
