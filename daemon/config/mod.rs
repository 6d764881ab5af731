//! The configuration: one TOML file, whose keys `config/diarized.toml` explains.

mod capture;
mod engine;
mod limits;
mod token;
mod transcriber;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde::Deserialize;

pub use self::{
    capture::{CaptureConfig, validate_captures},
    engine::{Device, EmbedderChoice, EngineConfig, PrecisionChoice},
    limits::{Limits, Seconds, StreamLimit},
    token::Token,
    transcriber::{Endpoint, TranscriberConfig},
};
use crate::{
    protocol::{Latency, MaxSpeakers, Separation},
    text::from_text,
};

/// The whole file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub server: Server,
    pub engine: EngineConfig,
    pub labels: Labels,
    pub state: State,
    pub meetings: Meetings,
    pub limits: Limits,
    pub transcriber: TranscriberConfig,
    pub capture: Vec<CaptureConfig>,
}

/// `[server]`: where the daemon listens, and who may use it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: Listen,
    pub token_file: Option<PathBuf>,
    pub allow_network_without_token: bool,
    pub allowed_origins: Vec<Origin>,
    pub allowed_hosts: Vec<HostName>,
    pub diart: Diart,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: Listen((Ipv4Addr::LOCALHOST, 7007).into()),
            token_file: None,
            allow_network_without_token: false,
            allowed_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            diart: Diart::Off,
        }
    }
}

/// Whether diart's clients, which cannot send a token, are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Diart {
    /// They are refused.
    Off,
    /// They are served, on a daemon that has no token.
    On,
    /// They are served although the daemon has a token.
    WithoutToken,
}

from_text!(Listen, Origin, HostName, Device, EmbedderChoice);

/// An address to listen on.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

impl std::str::FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.replacen("localhost:", "127.0.0.1:", 1).parse();
        address.map(Self).map_err(|_| {
            "expected an IP address and a port, such as 127.0.0.1:7007 or [::]:7007".into()
        })
    }
}

/// A web page's origin, as browsers write it in the `Origin` header, or `*`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(pub String);

impl std::str::FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match url::Url::parse(text) {
            Ok(url) if url.has_host() && !text.contains('*') && matches!(url.path(), "" | "/") => {
                Ok(Self(url[..url::Position::AfterPort].to_owned()))
            }
            _ if text == "*" => Ok(Self(text.into())),
            _ => Err(
                r#"expected one origin, without a path or wildcard, such as "https://notes.example.com", or "*""#
                    .into(),
            ),
        }
    }
}

/// A host name in lower case, or `*`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostName(pub String);

impl std::str::FromStr for HostName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let host = url::Host::parse(text.trim_end_matches('.'))
            .ok()
            .filter(|_| text == "*" || !text.contains('*') && !text.starts_with('.'));
        host.map(|host| Self(host.to_string()))
            .ok_or_else(|| r#"expected a host name without scheme, port or wildcard, such as "studio.example.com", or "*""#.into())
    }
}

/// `[labels]`: the defaults of every stream.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    pub latency: Latency,
    pub max_speakers: Option<MaxSpeakers>,
    pub separation: Separation,
}

impl Default for Labels {
    fn default() -> Self {
        Self { latency: Latency::new(1.0), max_speakers: None, separation: Separation::new(0.5) }
    }
}

/// `[state]`: what is kept on disk.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    pub directory: Option<PathBuf>,
    pub save_streams: bool,
}

impl Default for State {
    fn default() -> Self {
        Self { directory: None, save_streams: true }
    }
}

impl State {
    /// The configured directory, or else the one systemd gives, or else the user's.
    pub fn resolve(&self) -> anyhow::Result<PathBuf> {
        let directory =
            self.directory.clone().or_else(|| own_directory("STATE_DIRECTORY", dirs::state_dir()));
        directory.context("there is no home directory to keep state in: set `directory` under [state], or --state-dir")
    }
}

/// `[meetings]`: the folder that receives transcripts and turns.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Meetings {
    pub directory: Option<PathBuf>,
    pub silence_seconds: Seconds,
}

impl Default for Meetings {
    fn default() -> Self {
        Self { directory: None, silence_seconds: Seconds::new(300.0) }
    }
}

/// Where what can be made again is kept: the directory that systemd gives, or else the user's.
pub fn cache_directory() -> Option<PathBuf> {
    own_directory("CACHE_DIRECTORY", dirs::cache_dir())
}

fn own_directory(systemd_variable: &str, users: Option<PathBuf>) -> Option<PathBuf> {
    let list = std::env::var_os(systemd_variable).filter(|list| !list.is_empty());
    list.and_then(|list| std::env::split_paths(&list).next())
        .or_else(|| Some(users?.join("diarized")))
}

impl Config {
    /// Reads the file. Paths in it count from its own folder.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = crate::text::read(path)?;
        let mut config: Self =
            toml::from_str(&text).with_context(|| format!("cannot use {}", path.display()))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let paths = [
            &mut config.server.token_file,
            &mut config.engine.models,
            &mut config.state.directory,
            &mut config.meetings.directory,
            &mut config.transcriber.key_file,
        ];
        for path in paths.into_iter().flatten() {
            *path = match (path.strip_prefix("~"), dirs::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
        }
        Ok(config)
    }
}
