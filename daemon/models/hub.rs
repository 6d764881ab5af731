//! Fetches a file from a hub, or from the mirror that the environment names.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde::Serialize;
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::Url;
use utoipa::ToSchema;

use super::catalog::{Hub, Source};
use super::folder::read_bounded;

/// The hubs use one or two.
const MAX_REDIRECTS: usize = 10;
const PROGRESS: &str = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";

/// The download that is under way, for another thread to report.
#[derive(Default)]
pub struct Progress(Mutex<Option<ProgressBar>>);

/// How far the download of a model's file has come.
#[derive(Serialize, ToSchema)]
pub struct Download {
    file: String,
    /// In bytes.
    received: u64,
    /// In bytes, once the hub has said it.
    total: Option<u64>,
}

impl Progress {
    pub fn now(&self) -> Option<Download> {
        let bar = self.0.lock().clone()?;
        Some(Download { file: bar.message(), received: bar.position(), total: bar.length() })
    }
}

/// The hub, or a server that it redirected to, cannot be reached or stays silent.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoAnswer(String);

#[derive(Clone, Copy)]
pub struct Client<'a> {
    /// How long a server may be silent.
    pub patience: Duration,
    pub progress: &'a Progress,
}

impl Client<'_> {
    /// The file's bytes, not yet verified. An error gives only the cause.
    pub fn download(self, source: &Source) -> anyhow::Result<Vec<u8>> {
        let style = ProgressStyle::with_template(PROGRESS)?;
        let bar = ProgressBar::no_length().with_style(style).with_message(source.name);
        *self.progress.0.lock() = Some(bar.clone());
        let bytes = download(&agent(self.patience), source, &bar);
        *self.progress.0.lock() = None;
        bar.finish_and_clear();
        bytes
    }
}

fn download(agent: &Agent, source: &Source, bar: &ProgressBar) -> anyhow::Result<Vec<u8>> {
    let address = format!("{}/{}", endpoint(source.hub).trim_end_matches('/'), source.path);
    let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.with_context(|| {
        format!("{} must start with https:// or http://", source.hub.variable())
    })?;
    tracing::info!("downloading {} from {}", source.name, shown_endpoint(source.hub));

    let token = token().filter(|_| source.hub == Hub::HuggingFace);
    let response = follow(agent, url, token.as_deref())?;
    match response.status() {
        StatusCode::OK => {}
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) if token.is_some() => {
            bail!("answered {status}; check HF_TOKEN")
        }
        status => bail!("answered {status}"),
    }

    let body = response.into_body();
    body.content_length().inspect(|&length| bar.set_length(length));
    read_bounded(bar.wrap_read(body.into_reader()))
        .map_err(|error| anyhow!("the download was cut off, {error}"))
}

/// Follows redirects itself, so that the token goes to the hub's own scheme, host and port alone.
fn follow(agent: &Agent, mut url: Url, token: Option<&str>) -> anyhow::Result<Response<Body>> {
    let hub = url.origin();
    for _ in 0..=MAX_REDIRECTS {
        let mut request = agent.get(url.as_str());
        if let Some(token) = token.filter(|_| url.origin() == hub) {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| {
            let proxy = agent
                .config()
                .proxy()
                .filter(|proxy| url.as_str().parse().is_ok_and(|uri| !proxy.is_no_proxy(&uri)));
            let through =
                proxy.map(|proxy| format!(" through the proxy {}:{}", proxy.host(), proxy.port()));
            let from = (url.origin() != hub)
                .then(|| format!(" from {}", url.origin().ascii_serialization()));
            let [from, through] = [from, through].map(Option::unwrap_or_default);
            NoAnswer(format!("no answer{from}{through}, {error}"))
        })?;
        match response.headers().get(header::LOCATION) {
            Some(next) if response.status().is_redirection() => url = url.join(next.to_str()?)?,
            _ => return Ok(response),
        }
    }
    bail!("redirected more than {MAX_REDIRECTS} times")
}

/// Trusts the system's certificates, through the process's default cryptography provider.
/// ureq reads the proxy variables itself.
fn agent(patience: Duration) -> Agent {
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("diarized/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(Some(patience))
        .timeout_connect(Some(patience))
        .timeout_per_read(Some(patience))
        .build()
        .into()
}

pub fn token() -> Option<String> {
    variable("HF_TOKEN")
}

fn endpoint(hub: Hub) -> String {
    variable(hub.variable()).unwrap_or_else(|| hub.home().into())
}

/// The hub's or mirror's address, without any user name and password before it.
pub fn shown_endpoint(hub: Hub) -> String {
    let endpoint = endpoint(hub);
    endpoint.rsplit_once('@').map_or(&*endpoint, |(_, host)| host).into()
}

/// An empty variable counts as unset, and the line break of a pasted one is dropped.
fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
