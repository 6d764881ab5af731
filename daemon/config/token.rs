//! The access token, and where it comes from.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use subtle::ConstantTimeEq;

/// The secret that clients must send. It has no `Debug` or `Display`, so it cannot reach a log.
#[derive(Clone)]
pub struct Token(String);

/// Room for any key that a tool generates, and far below what a header may hold.
const MAX_LEN: usize = 1024;

impl Token {
    /// The first of: the flag's file, `DIARIZED_TOKEN`, the configured file, systemd's credential `token`.
    pub fn find(flag: Option<&Path>, configured: Option<&Path>) -> anyhow::Result<Option<Self>> {
        let from_file =
            |path: &Path| Self::new(&crate::text::read(path)?, &path.display().to_string());
        let variable =
            || Some(Self::new(&env::var_os("DIARIZED_TOKEN")?.to_string_lossy(), "DIARIZED_TOKEN"));
        let credential = || {
            let path = PathBuf::from(env::var_os("CREDENTIALS_DIRECTORY")?).join("token");
            path.exists().then(|| from_file(&path))
        };
        flag.map(from_file)
            .or_else(variable)
            .or_else(|| configured.map(from_file))
            .or_else(credential)
            .transpose()
    }

    fn new(text: &str, source: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        ensure!(
            !text.is_empty(),
            "the token in {source} is empty: make one with `openssl rand -hex 32`"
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

    /// The value of the `Authorization` header that carries it.
    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.0)
    }
}
