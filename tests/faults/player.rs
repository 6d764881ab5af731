//! A running `diarized send`.

use std::process::Command;

use tempfile::NamedTempFile;

use crate::harness::*;

pub struct Player {
    pub send: Running,
    _file: NamedTempFile,
}

/// Has it send as fast as the daemon takes it.
pub fn fast(send: &mut Command) -> &mut Command {
    send.arg("--fast")
}

impl Player {
    /// Plays `audio`, in the default format, to the daemon at `to`.
    pub fn start(
        to: &str,
        id: &str,
        audio: &[u8],
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let file = NamedTempFile::new().unwrap();
        let header = b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0\x01\0\x01\0\x80\x3e\0\0\0\x7d\0\0\x02\0\x10\0data";
        let length = (audio.len() as u32).to_le_bytes();
        std::fs::write(&file, [header, &length[..], audio].concat()).unwrap();
        let mut command = diarized();
        command.arg("send").arg(file.path()).args(["--to", to, "--stream", id, "--format", "json"]);
        Self { send: Running::start(adjust(&mut command)), _file: file }
    }

    /// The events printed so far.
    pub fn events(&self) -> Vec<Value> {
        self.send.output().lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Waits for it to succeed, and returns all its events.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<Value> {
        self.send.exits(0);
        self.events()
    }
}
