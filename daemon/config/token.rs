//! The access token and the transcriber's key, and where they come from.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use subtle::ConstantTimeEq;

/// A secret that is sent as a bearer token. It has no `Debug` or `Display`, so it cannot reach a log.
#[derive(Clone)]
pub struct Token(String);

/// Room for any key that a tool generates, and far below what a header may hold.
const MAX_LEN: usize = 1024;

impl Token {
    /// The first of: the flag's file, `DIARIZED_TOKEN`, the configured file, systemd's credential `token`.
    pub fn find(flag: Option<&Path>, configured: Option<&Path>) -> anyhow::Result<Option<Self>> {
        flag.map(Self::read)
            .or_else(|| Self::variable("DIARIZED_TOKEN"))
            .or_else(|| configured.map(Self::read))
            .or_else(|| Self::credential("token"))
            .transpose()
    }

    /// The first of: the file, `DIARIZED_TRANSCRIBER_KEY`, systemd's credential `transcriber-key`.
    pub fn of_transcriber(file: Option<&Path>) -> anyhow::Result<Option<Self>> {
        file.map(Self::read)
            .or_else(|| Self::variable("DIARIZED_TRANSCRIBER_KEY"))
            .or_else(|| Self::credential("transcriber-key"))
            .transpose()
            .context("cannot use the transcriber's key")
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        Self::new(&crate::text::read(path)?, &path.display().to_string())
    }

    fn variable(name: &str) -> Option<anyhow::Result<Self>> {
        Some(Self::new(&env::var_os(name)?.to_string_lossy(), name))
    }

    fn credential(name: &str) -> Option<anyhow::Result<Self>> {
        let path = PathBuf::from(env::var_os("CREDENTIALS_DIRECTORY")?).join(name);
        path.exists().then(|| Self::read(&path))
    }

    fn new(text: &str, source: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        ensure!(
            !text.is_empty(),
            "the token in {source} is empty. One of your own can be made with `openssl rand -hex 32`"
        );
        ensure!(
            text.len() <= MAX_LEN && text.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token in {source} must be one word of at most {MAX_LEN} printable ASCII characters"
        );
        Ok(Self(text.into()))
    }

    /// Compares in constant time.
    pub fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }

    /// Someone else's text, without this secret.
    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.0, "…")
    }

    /// The value of the `Authorization` header that carries it.
    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.0)
    }
}
