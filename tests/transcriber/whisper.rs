//! whisper.cpp's server with Whisper tiny, as `scripts/fetch-whisper` installs them.

use std::{io::Write, net::TcpListener, process::Command};

use crate::harness::*;

pub struct Whisper {
    /// Its base.
    pub url: String,
    _server: Running,
}

impl Whisper {
    /// `None`, and aloud, if it is not installed and need not be.
    pub fn start() -> Option<Self> {
        let folder = checkout(".cache/whisper");
        if !folder.join("tiny.bin").exists() {
            let is_required = std::env::var("DIARIZED_REQUIRE_WHISPER").is_ok_and(|it| it == "1");
            assert!(!is_required, "whisper.cpp is not installed: run scripts/fetch-whisper");
            // The test runner would swallow what a macro prints.
            let note = b"SKIPPED a test with a real transcriber: run scripts/fetch-whisper\n";
            std::io::stderr().write_all(note).unwrap();
            return None;
        }
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut server = Command::new(folder.join("bin/whisper-server"));
        server.arg("--model").arg(folder.join("tiny.bin"));
        server.args(["--port", &address.port().to_string()]);
        server.args(["--inference-path", "/v1/audio/transcriptions", "--threads", "1"]);
        server.args(["--no-flash-attn", "--no-language-probabilities", "--no-fallback"]);
        let mut server = Running::start(&mut server);
        server.until("whisper.cpp to listen", |_| {
            try_request(&address.to_string(), "GET", "/health", &[], b"").is_ok()
        });
        Some(Self { url: format!("http://{address}/v1"), _server: server })
    }
}
