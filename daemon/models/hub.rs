//! Fetches a file from a hub, or from the mirror that the environment names.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::Url;

use super::catalog::{Hub, Source};
use super::folder::read_bounded;

/// How long a server may be silent. A slow download takes as long as it needs.
const PATIENCE: Duration = Duration::from_secs(30);
/// The hubs use one or two.
const MAX_REDIRECTS: usize = 10;
const PROGRESS: &str = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";

/// The file's bytes, not yet verified. An error gives only the cause.
pub fn download(source: &Source) -> anyhow::Result<Vec<u8>> {
    let address = format!("{}/{}", endpoint(source.hub).trim_end_matches('/'), source.path);
    let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.with_context(|| {
        format!("{} must start with https:// or http://", source.hub.variable())
    })?;
    tracing::info!("downloading {} from {}", source.name, shown_endpoint(source.hub));

    let token = token().filter(|_| source.hub == Hub::HuggingFace);
    let response = follow(url, token.as_deref())?;
    match response.status() {
        StatusCode::OK => {}
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            if source.hub == Hub::HuggingFace =>
        {
            let hint = if token.is_some() { "check HF_TOKEN" } else { "HF_TOKEN is not set" };
            bail!("the hub answered {status} ({hint})")
        }
        status => bail!("the hub answered {status}"),
    }

    let body = response.into_body();
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(ProgressStyle::with_template(PROGRESS)?).with_message(source.name);
    read_bounded(bar.with_finish(ProgressFinish::AndClear).wrap_read(body.into_reader()))
        .map_err(|error| anyhow!("the download was cut off ({error})"))
}

/// Follows redirects itself, so that the token goes to the hub's own scheme, host and port alone.
fn follow(mut url: Url, token: Option<&str>) -> anyhow::Result<Response<Body>> {
    let (agent, hub) = (agent(), url.origin());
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
            anyhow!(
                "no answer from {}{} ({error})",
                url.origin().ascii_serialization(),
                through.unwrap_or_default()
            )
        })?;
        match response.headers().get(header::LOCATION) {
            Some(next) if response.status().is_redirection() => url = url.join(next.to_str()?)?,
            _ => return Ok(response),
        }
    }
    bail!("the hub redirected more than {MAX_REDIRECTS} times")
}

/// Trusts the system's certificates, through the process's default cryptography provider.
/// ureq reads the proxy variables itself.
fn agent() -> Agent {
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("diarized/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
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
