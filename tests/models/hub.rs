//! A local server that plays both hubs, or a proxy to them.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, thread};

use crate::harness::{diarized, fetched};

pub const SEGMENTATION_PATH: &str = "/onnx-community/pyannote-segmentation-3.0/resolve/733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx";
pub const SPEAKRS_PATH: &str = "/avencera/speakrs-models/resolve/67f963b6a1d94fcd4678948237b3cc8bd69bf1d8/segmentation-3.0.safetensors";
pub const GATED_PATH: &str =
    "/pyannote/segmentation-3.0/resolve/e66f3d3b9eb0873085418a7b813d3b369bf160bb/pytorch_model.bin";
pub const CAMPPLUS_ONNX_PATH: &str = "/csukuangfj/speaker-embedding-models/resolve/0743f301363dec56491a490f6d6cbc9d67f9a3bf/3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx";
pub const CAMPPLUS_PATH: &str = "/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/resolve/v1.0.0/campplus_cn_en_common.pt";

pub static SEGMENTATION: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read(fetched("models/segmentation-3.0/pytorch_model.bin")).unwrap());
pub static SEGMENTATION_ONNX: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read(fetched("onnx/segmentation-3.0.onnx")).unwrap());
pub static CAMPPLUS_ONNX: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read(fetched("onnx/campplus-published.onnx")).unwrap());
pub static CAMPPLUS: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read(fetched("models/campplus_cn_en_common.pt")).unwrap());

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// A path, or the host and port that a proxy is asked for.
    pub target: String,
    pub authorization: Option<String>,
}

pub struct Hub {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Hub {
    /// `answer` gives the whole response to a path.
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let hub = Self { url, requests: Arc::default() };
        let requests = Arc::clone(&hub.requests);
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let mut request = read_request(&socket);
                if !request.target.starts_with('/') {
                    requests.lock().unwrap().push(request);
                    socket.write_all(b"HTTP/1.1 200 Tunnel\r\n\r\n").unwrap();
                    request = read_request(&socket);
                }
                requests.lock().unwrap().push(request.clone());
                let _ = socket.write_all(&answer(&request.target));
            }
        });
        hub
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn targets(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.target).collect()
    }
}

fn read_request(socket: &TcpStream) -> Request {
    let lines = BufReader::new(socket).lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let authorization = head.iter().find_map(|line| line.strip_prefix("authorization: "));
    Request {
        target: head[0].split(' ').nth(1).unwrap().into(),
        authorization: authorization.map(String::from),
    }
}

/// `status` may go on with header lines.
pub fn response(status: &str, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

/// What working hubs answer.
pub fn published(path: &str) -> Vec<u8> {
    match path {
        SEGMENTATION_PATH => response("200 OK", &SEGMENTATION_ONNX),
        CAMPPLUS_ONNX_PATH => response("200 OK", &CAMPPLUS_ONNX),
        GATED_PATH => response("200 OK", &SEGMENTATION),
        CAMPPLUS_PATH => response("200 OK", &CAMPPLUS),
        _ => response("404 Not Found", b""),
    }
}

/// Has a command use the cache of `home`, with both hubs at `url` and no other way out.
pub fn downloading<'a>(command: &'a mut Command, url: &str, home: &Path) -> &'a mut Command {
    let ours = command.get_envs().filter(|(name, _)| *name != "DIARIZED_MODELS");
    let ours =
        Vec::from_iter(ours.filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))));
    command.env_clear().envs(ours).env("HOME", home);
    command.env("HF_ENDPOINT", url).env("MODELSCOPE_ENDPOINT", url)
}

/// `diarized models`, likewise.
pub fn models(url: &str, home: &Path) -> Command {
    let mut command = diarized();
    downloading(&mut command, url, home).arg("models");
    command
}

/// The files in the cache of `home`, but for its lock.
pub fn cached(home: &Path) -> Vec<String> {
    let entries = fs::read_dir(home.join(".cache/diarized/models-v1")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name != ".lock").collect();
    names.sort();
    names
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
