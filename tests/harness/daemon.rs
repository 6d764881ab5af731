//! A running `diarized serve`, with a port and a state directory of its own.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
};

use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

use super::{PATIENCE, Socket, Value, diarized, eventually, succeeds};

/// Killed when dropped. If the test failed, its log is printed.
pub struct Daemon {
    /// `127.0.0.1:PORT`.
    pub address: String,
    command: Command,
    child: Child,
    folder: TempDir,
}

/// An HTTP response.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// The body of a response that must have succeeded.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    /// Checks that this is that error, and returns its message.
    #[track_caller]
    pub fn refusal(&self, status: u16, code: &str) -> String {
        let body: Value = serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"));
        assert_eq!((self.status, body["code"].as_str()), (status, Some(code)), "{self:?}");
        body["message"].as_str().unwrap().into()
    }
}

impl Daemon {
    /// A ready daemon with the default configuration.
    pub fn start() -> Self {
        Self::configured("")
    }

    /// A ready daemon with this configuration file.
    pub fn configured(config: &str) -> Self {
        Self::with(config, |command| command)
    }

    /// The same, keeping its state in `directory`.
    pub fn keeping_state_in(directory: &Path, config: &str) -> Self {
        Self::with(config, |command| command.env("DIARIZED_STATE_DIR", directory))
    }

    /// The same, with more flags or variables.
    pub fn with(config: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut daemon = Self::listening(config, adjust);
        daemon.wait_until_ready();
        daemon
    }

    /// A daemon that listens, and may not be ready.
    pub fn listening(config: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        // How many streams a busy test machine has time for must not decide a test.
        let mut config: toml::Table = config.parse().unwrap();
        let limits =
            config.entry("limits").or_insert(toml::Table::new().into()).as_table_mut().unwrap();
        limits.entry("refuse_when_busy").or_insert(false.into());
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("config.toml"), config.to_string()).unwrap();

        let mut command = diarized();
        command.arg("serve").env("DIARIZED_CONFIG", folder.path().join("config.toml"));
        command
            .env("DIARIZED_LISTEN", "127.0.0.1:0")
            .env("DIARIZED_STATE_DIR", folder.path().join("state"));
        command.stderr(File::create(folder.path().join("log")).unwrap());
        let child = adjust(&mut command).spawn().unwrap();
        let mut daemon = Self { address: String::new(), command, child, folder };
        daemon.address = eventually("the daemon to listen", || {
            let exited = daemon.child.try_wait().unwrap();
            let address = daemon
                .log()
                .split_once("http://")
                .and_then(|(_, rest)| Some(rest.split_once('/')?.0.into()));
            assert!(address.is_some() || exited.is_none(), "the daemon exited");
            address
        });
        daemon.command.env("DIARIZED_LISTEN", &daemon.address);
        daemon
    }

    /// Starts it again, on the same port and state, once it has exited.
    pub fn restart(&mut self) {
        self.exit();
        self.child = self.command.spawn().unwrap();
        self.wait_until_ready();
    }

    pub fn wait_until_ready(&mut self) {
        eventually("the daemon to be ready", || {
            assert!(self.child.try_wait().unwrap().is_none(), "the daemon exited");
            try_request(&self.address, "GET", "/readyz", &[], b"")
                .ok()
                .filter(|reply| reply.status == 200)
        });
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends `TERM`, `KILL`, `STOP` or the like.
    pub fn signal(&self, name: &str) {
        succeeds(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.pid())));
    }

    /// Waits for it to exit.
    pub fn exit(&mut self) -> ExitStatus {
        eventually("the daemon to exit", || self.child.try_wait().unwrap())
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    pub fn state_directory(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, &[], b"")
    }

    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Reply {
        try_request(&self.address, method, path, headers, body).unwrap()
    }

    pub fn send_json(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        self.request(method, path, &[], body.to_string().as_bytes())
    }

    /// Opens `/v1/streams/` followed by `rest`, such as `a/audio?resume=true`.
    pub fn socket(&self, rest: &str) -> Socket {
        Socket::open(&self.address, &format!("/v1/streams/{rest}"), &[]).unwrap()
    }

    /// Sends raw audio as a whole stream, and returns all its events.
    pub fn label(&self, rest: &str, audio: &[u8]) -> Vec<Value> {
        let mut socket = self.socket(rest);
        socket.send(audio);
        socket.end()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the daemon's log:\n{}", self.log());
        }
    }
}

/// One HTTP request to `HOST:PORT`.
pub fn try_request(
    address: &str,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Result<Reply, ureq::Error> {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .timeout_global(Some(PATIENCE));
    let request = Request::builder().method(method).uri(format!("http://{address}{path}"));
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let (head, mut body) = config.build().new_agent().run(request.body(body)?)?.into_parts();
    let text = body.with_config().limit(u64::MAX).read_to_string()?;
    Ok(Reply { status: head.status.as_u16(), headers: head.headers, text })
}
