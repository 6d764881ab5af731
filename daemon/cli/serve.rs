//! `diarized serve`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::BoolishValueParser;
use tokio::signal::unix::{SignalKind, signal};

use super::args::{KnownArgs, LabelArgs, TranscriberArgs, prefer};
use crate::{
    config::{CaptureConfig, Config, Diart, Listen, StreamLimit, Token},
    engine::Device,
    models::{self, Progress},
    service::Service,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on [default: 127.0.0.1:7007]
    #[arg(long, env = "DIARIZED_LISTEN", value_name = "ADDR")]
    listen: Option<Listen>,
    /// Label a sound device, as the stream `capture`: `default`, `loopback`, or a name from
    /// `diarized devices`. Several are mixed, unless --multichannel
    #[arg(long, env = "DIARIZED_CAPTURE", value_name = "DEVICE")]
    capture: Vec<String>,
    /// Require the token in this file. DIARIZED_TOKEN may hold the token itself
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Listen beyond this machine although there is no token
    #[arg(long, env = "DIARIZED_ALLOW_NETWORK_WITHOUT_TOKEN", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    allow_network_without_token: Option<bool>,
    /// Serve diart's clients on `/` [default: off]
    #[arg(long, env = "DIARIZED_DIART", num_args = 0..=1, default_missing_value = "on", value_name = "MODE")]
    diart: Option<Diart>,
    /// Where remembered voices and saved streams are kept
    #[arg(long, env = "DIARIZED_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Write each meeting's transcript and turns into this folder when it is over
    #[arg(long, env = "DIARIZED_MEETINGS_DIR", value_name = "DIR")]
    meetings_dir: Option<PathBuf>,
    /// The most streams open at once. The GPU's memory is taken for that many [default: 64]
    #[arg(long, env = "DIARIZED_MAX_STREAMS", value_name = "N")]
    max_streams: Option<StreamLimit>,
    #[command(flatten)]
    labels: LabelArgs,
    #[command(flatten, next_help_heading = "With --capture")]
    known: KnownArgs,
    #[command(flatten, next_help_heading = "Transcriber")]
    transcriber: TranscriberArgs,
}

impl Args {
    /// The configuration and the token that these flags come to.
    pub fn resolve(self) -> anyhow::Result<(Config, Option<Token>)> {
        self.known.requested(&self.labels.stream)?;
        let mut config = self.labels.config()?;
        prefer(&mut config.server.listen, self.listen);
        prefer(&mut config.server.allow_network_without_token, self.allow_network_without_token);
        prefer(&mut config.server.diart, self.diart);
        prefer(&mut config.state.directory, self.state_dir);
        prefer(&mut config.meetings.directory, self.meetings_dir);
        prefer(&mut config.limits.streams, self.max_streams);
        self.transcriber.apply(&mut config.transcriber);
        if self.capture.is_empty() {
            ensure!(
                self.known == KnownArgs::default(),
                "--num-speakers, --min-speakers and --multichannel describe a --capture. A sender \
                 gives its own, and a [[capture]] has keys of those names"
            );
        } else {
            let KnownArgs { num_speakers, min_speakers, multichannel, channel_names } = self.known;
            config.capture = vec![CaptureConfig {
                devices: self.capture,
                multichannel,
                channel_names: channel_names.unwrap_or_default(),
                num_speakers,
                min_speakers,
                ..Default::default()
            }];
        }
        let token = Token::find(self.token_file.as_deref(), config.server.token_file.as_deref())?;
        Ok((config, token))
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (config, token) = args.resolve()?;
    // Each socket is an open file, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let open = |config: &Config, progress: &Progress| {
        let engine = &config.engine;
        let models = models::load(engine.models.as_deref(), engine.embedder, progress)?;
        Device::with(models, engine, config.limits.streams.get())
    };
    Service::bind(config, token)?.run(open, stop).await
}
