//! `[transcriber]`: someone else's server, which turns speech into words.

use std::{fmt, path::PathBuf, str::FromStr};

use serde::Deserialize;
use url::{Host, Position, Url};

use super::Seconds;
use crate::{ranged::ranged, text::from_text};

ranged! {
    /// How many requests may be under way. Each has a thread.
    Requests(usize), 1..=256, "a whole number"
}

ranged! {
    /// How much speech may wait, at 32 kB a second.
    Backlog(f64), 1.0..=3_600.0, "seconds"
}

/// The `[transcriber]` table. Without a `url` there is no transcriber.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TranscriberConfig {
    pub url: Option<Endpoint>,
    pub model: String,
    pub language: Option<String>,
    pub key_file: Option<PathBuf>,
    pub requests: Requests,
    pub timeout_seconds: Seconds,
    pub backlog_seconds: Backlog,
}

impl Default for TranscriberConfig {
    fn default() -> Self {
        Self {
            url: None,
            model: "whisper-1".into(),
            language: None,
            key_file: None,
            requests: Requests::new(16),
            timeout_seconds: Seconds::new(60.0),
            backlog_seconds: Backlog::new(300.0),
        }
    }
}

/// The route that takes audio. It is shown without a user, password or query, as those may be secret.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(Url);

from_text!(Endpoint);

impl Endpoint {
    /// With its secrets.
    pub fn expose(&self) -> &Url {
        &self.0
    }

    /// Whether it is on this machine.
    pub fn is_local(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
            host => host == Some(Host::Domain("localhost")),
        }
    }
}

impl FromStr for Endpoint {
    type Err = &'static str;

    /// Takes the API's base, or the route itself: OpenAI's, or the `/inference` of whisper.cpp.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("expected a base URL, such as http://127.0.0.1:8000/v1")?;
        let path = url.path().trim_end_matches('/');
        let is_route = path.ends_with("/audio/transcriptions") || path.ends_with("/inference");
        url.set_path(&format!("{path}{}", if is_route { "" } else { "/audio/transcriptions" }));
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.0.scheme(), &self.0[Position::BeforeHost..Position::AfterPath])
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_or_a_route_is_taken_and_shown_without_its_secrets() {
        let route = "https://a.example/v1/audio/transcriptions";
        for (given, shown) in [
            ("https://a.example/v1", route),
            (" https://me:secret@a.example/v1/?key=secret#top", route),
            ("https://a.example/v1/audio/transcriptions/", route),
            ("http://[::1]:8080/inference", "http://[::1]:8080/inference"),
        ] {
            assert_eq!(given.parse::<Endpoint>().unwrap().to_string(), shown);
        }
        assert!(
            ["localhost:8000/v1", "ws://a/v1", ""]
                .map(Endpoint::from_str)
                .iter()
                .all(Result::is_err)
        );
    }
}
