//! Flags that several commands share. A flag beats its variable, which beats the file.

use std::path::PathBuf;

use crate::{
    config::{Config, Device, EmbedderChoice, Endpoint, PrecisionChoice, TranscriberConfig},
    protocol::{ChannelNames, Latency, MaxSpeakers, Requested, Separation},
};

/// Replaces the file's value with the flag's, if there is one.
pub fn prefer<T>(value: &mut T, flag: Option<impl Into<T>>) {
    if let Some(flag) = flag {
        *value = flag.into();
    }
}

/// The configuration file, and which models to load.
#[derive(clap::Args)]
pub struct ModelArgs {
    /// The configuration file
    #[arg(long, env = "DIARIZED_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read the models from this folder instead of downloading them
    #[arg(long, env = "DIARIZED_MODELS", value_name = "DIR")]
    models: Option<PathBuf>,
    /// What tells voices apart: auto, campplus, the experimental resnet34, or the rough builtin,
    /// which needs no weights. auto is campplus, or builtin if that cannot be downloaded [default: auto]
    #[arg(long, env = "DIARIZED_EMBEDDER", value_name = "NAME")]
    embedder: Option<EmbedderChoice>,
    /// What auto stands for. It stops the fall back, and lets the file name another embedder
    #[arg(long, env = "DIARIZED_AUTO_EMBEDDER", value_name = "NAME")]
    auto_embedder: Option<EmbedderChoice>,
}

impl ModelArgs {
    pub fn config(self) -> anyhow::Result<Config> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        prefer(&mut config.engine.models, self.models);
        prefer(&mut config.engine.embedder, self.embedder);
        if config.engine.embedder == EmbedderChoice::Auto {
            prefer(&mut config.engine.embedder, self.auto_embedder);
        }
        Ok(config)
    }
}

/// The models, and where they run.
#[derive(clap::Args)]
pub struct EngineArgs {
    #[command(flatten)]
    models: ModelArgs,
    /// auto, cpu, cuda or cuda:N. Only auto falls back to the CPU [default: auto]
    #[arg(long, env = "DIARIZED_DEVICE")]
    device: Option<Device>,
    /// The arithmetic of the networks [default: auto]
    #[arg(long, env = "DIARIZED_PRECISION")]
    precision: Option<PrecisionChoice>,
    /// Use an older GPU's kernels: sm_75 or sm_80
    #[arg(long, env = "DIARIZED_TIER")]
    tier: Option<kernels::cuda::Tier>,
}

impl EngineArgs {
    pub fn config(self) -> anyhow::Result<Config> {
        let mut config = self.models.config()?;
        prefer(&mut config.engine.device, self.device);
        prefer(&mut config.engine.precision, self.precision);
        prefer(&mut config.engine.tier, self.tier);
        Ok(config)
    }
}

/// What each stream may choose.
#[derive(clap::Args)]
pub struct StreamArgs {
    /// How long after a sound its label is due: 0.25 to 5 [default: 1]
    #[arg(long, env = "DIARIZED_LATENCY", value_name = "SECONDS")]
    pub latency: Option<Latency>,
    /// The most speakers to tell apart in a stream
    #[arg(long, env = "DIARIZED_MAX_SPEAKERS", value_name = "N")]
    pub max_speakers: Option<MaxSpeakers>,
    /// 0 to 1. Raise it if two people get one id, lower it if one person gets two [default: 0.5]
    #[arg(long, env = "DIARIZED_SEPARATION", value_name = "AMOUNT")]
    pub separation: Option<Separation>,
}

/// What the user knows of one recording or capture.
#[derive(Default, PartialEq, clap::Args)]
pub struct KnownArgs {
    /// How many people there are
    #[arg(long, value_name = "N")]
    pub num_speakers: Option<MaxSpeakers>,
    /// How many people there are at least
    #[arg(long, value_name = "N")]
    pub min_speakers: Option<MaxSpeakers>,
    /// Mix nothing: each channel, sound track or captured device has its own speakers
    #[arg(long)]
    pub multichannel: bool,
    /// The name of each channel's speakers, such as `Me,Them`. Leave one empty for none
    #[arg(long, value_name = "NAMES", requires = "multichannel")]
    pub channel_names: Option<ChannelNames>,
}

impl KnownArgs {
    /// A sender's options, but for its format.
    pub fn requested(&self, stream: &StreamArgs) -> anyhow::Result<Requested> {
        let requested = Requested {
            multichannel: self.multichannel,
            channel_names: self.channel_names.clone().unwrap_or_default(),
            latency: stream.latency,
            num_speakers: self.num_speakers,
            min_speakers: self.min_speakers,
            max_speakers: stream.max_speakers,
            separation: stream.separation,
            ..Requested::default()
        };
        requested.check_counts()?;
        Ok(requested)
    }
}

/// The server that turns speech into words.
#[derive(clap::Args)]
pub struct TranscriberArgs {
    /// Transcribe with this server, which has OpenAI's API. Give its base, such as http://127.0.0.1:8000/v1
    #[arg(long, env = "DIARIZED_TRANSCRIBER", value_name = "URL", hide_env_values = true)]
    transcriber: Option<Endpoint>,
    /// The model to ask it for [default: whisper-1]
    #[arg(long, env = "DIARIZED_TRANSCRIBER_MODEL", value_name = "NAME")]
    transcriber_model: Option<String>,
    /// What is spoken, such as `en` [default: left to the transcriber]
    #[arg(long, env = "DIARIZED_TRANSCRIBER_LANGUAGE", value_name = "CODE")]
    transcriber_language: Option<String>,
    /// Send it the key in this file. DIARIZED_TRANSCRIBER_KEY may hold the key itself
    #[arg(long, value_name = "FILE")]
    transcriber_key_file: Option<PathBuf>,
}

impl TranscriberArgs {
    pub fn apply(self, config: &mut TranscriberConfig) {
        prefer(&mut config.url, self.transcriber);
        prefer(&mut config.model, self.transcriber_model);
        prefer(&mut config.language, self.transcriber_language);
        prefer(&mut config.key_file, self.transcriber_key_file);
    }
}

/// All that decides the labels.
#[derive(clap::Args)]
pub struct LabelArgs {
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    pub stream: StreamArgs,
}

impl LabelArgs {
    pub fn config(self) -> anyhow::Result<Config> {
        let mut config = self.engine.config()?;
        prefer(&mut config.labels.latency, self.stream.latency);
        prefer(&mut config.labels.max_speakers, self.stream.max_speakers);
        prefer(&mut config.labels.separation, self.stream.separation);
        Ok(config)
    }
}
