use std::{io::ErrorKind, os::unix::net::UnixDatagram, process::Command, time::Duration};

use tempfile::TempDir;

use crate::harness::*;

/// The socket on which systemd would hear from a service.
pub struct Manager {
    socket: UnixDatagram,
    folder: TempDir,
}

impl Manager {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { socket: UnixDatagram::bind(folder.path().join("notify")).unwrap(), folder }
    }

    pub fn supervise<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("NOTIFY_SOCKET", self.folder.path().join("notify")).env_remove("WATCHDOG_PID")
    }

    pub fn hear(&self, within: Duration) -> Option<String> {
        let mut message = [0; 1_024];
        self.socket.set_read_timeout(Some(within)).unwrap();
        match self.socket.recv(&mut message) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            length => Some(String::from_utf8_lossy(&message[..length.unwrap()]).into()),
        }
    }
}

#[test]
fn ready_comes_after_the_warm_up_then_the_watchdog_is_fed_until_stopping() {
    let manager = Manager::new();
    let mut daemon =
        Daemon::listening("", |command| manager.supervise(command).env("WATCHDOG_USEC", "900000"));
    let ready = manager.hear(PATIENCE).unwrap();
    assert!(ready.starts_with("READY=1\nSTATUS=ready on cpu"), "{ready}");
    assert_eq!(daemon.get("/readyz").status, 200);
    for _ in 0..3 {
        assert_eq!(manager.hear(PATIENCE).unwrap(), "WATCHDOG=1\n");
    }
    daemon.signal("TERM");
    let last =
        std::iter::from_fn(|| manager.hear(PATIENCE)).find(|message| message != "WATCHDOG=1\n");
    assert_eq!(last.unwrap(), "STOPPING=1\n");
    assert!(daemon.exit().success());
    assert_eq!(manager.hear(Duration::from_millis(1)), None);
}
