//! A PulseAudio of the test's own. What is played to the output `room` is heard by the microphone,
//! and `speakers` is the default output.

use std::{
    fs,
    io::Write,
    process::{Child, Command, Stdio},
    thread::{self, JoinHandle},
};

use tempfile::TempDir;

use crate::harness::*;

/// Killed when dropped.
pub struct SoundServer {
    folder: TempDir,
    process: Option<Child>,
}

impl SoundServer {
    /// One that is not running yet.
    pub fn stopped() -> Self {
        let folder = TempDir::new().unwrap();
        // ALSA's only device leads to this server, so that no test can open a real sound card.
        fs::write(
            folder.path().join("alsa.conf"),
            "pcm.card { type pulse device mic hint.show on }",
        )
        .unwrap();
        Self { folder, process: None }
    }

    /// One that runs, with its microphone.
    pub fn running() -> Self {
        let mut server = Self::stopped();
        server.start();
        server.plug_in();
        server
    }

    pub fn start(&mut self) {
        let mut command = Command::new("pulseaudio");
        command.args([
            "-n",
            "--daemonize=no",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            "--log-level=error",
        ]);
        command.args(["--load", "module-native-protocol-unix auth-anonymous=1"]);
        self.process = Some(self.reach(&mut command).spawn().expect("these tests need pulseaudio"));
        eventually("the sound server", || {
            self.reach(Command::new("pactl").arg("info"))
                .output()
                .unwrap()
                .status
                .success()
                .then_some(())
        });
        self.add_output("speakers", "rate=44100 channels=2");
        self.add_output("room", "rate=48000 channels=2");
        self.pactl("set-default-sink speakers");
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }

    pub fn add_output(&self, name: &str, format: &str) {
        // Without `norewinds`, an idle output sleeps for two seconds at a time.
        self.pactl(&format!("load-module module-null-sink sink_name={name} norewinds=1 {format}"));
    }

    /// Adds the input `mic`, and makes it the default.
    pub fn plug_in(&self) {
        self.pactl("load-module module-remap-source master=room.monitor source_name=mic");
        self.pactl("set-default-source mic");
    }

    pub fn unplug(&self) {
        self.pactl("unload-module module-remap-source");
    }

    pub fn pactl(&self, arguments: &str) {
        succeeds(self.reach(Command::new("pactl").args(arguments.split(' '))));
    }

    /// Makes a command find this server, and no other.
    pub fn reach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let folder = self.folder.path();
        for name in [
            "PULSE_RUNTIME_PATH",
            "PULSE_COOKIE",
            "XDG_CONFIG_HOME",
            "DBUS_SESSION_BUS_ADDRESS",
            "DISPLAY",
        ] {
            command.env_remove(name);
        }
        command
            .env("HOME", folder)
            .env("XDG_RUNTIME_DIR", folder)
            .env("ALSA_CONFIG_PATH", folder.join("alsa.conf"));
        command.env("PULSE_SERVER", format!("unix:{}/pulse/native", folder.display()))
    }

    /// A daemon that mixes these devices.
    pub fn daemon(&self, devices: &[&str]) -> Daemon {
        Daemon::with("", |command| {
            self.reach(command).args(devices.iter().map(|name| format!("--capture={name}")))
        })
    }

    /// Plays 16 kHz samples to an output, and returns when they have been heard.
    pub fn play(&self, output: &str, samples: &[f32]) {
        let mut command = Command::new("pacat");
        command.args(["--format=float32le", "--rate=16000", "--channels=1", "--device", output]);
        let mut player = self.reach(&mut command).stdin(Stdio::piped()).spawn().unwrap();
        player.stdin.take().unwrap().write_all(&f32le(samples)).unwrap();
        assert!(player.wait().unwrap().success());
    }

    /// Plays 16 kHz frames with this channel map to an output, over and over until the server stops.
    pub fn repeat(&self, output: &str, map: &str, frames: &[f32]) -> JoinHandle<()> {
        let mut command = Command::new("pacat");
        command.args([
            "--format=float32le",
            "--rate=16000",
            "--device",
            output,
            "--channel-map",
            map,
        ]);
        command.arg(format!("--channels={}", map.split(',').count())).stderr(Stdio::null());
        let mut player = self.reach(&mut command).stdin(Stdio::piped()).spawn().unwrap();
        let bytes = f32le(frames);
        thread::spawn(move || {
            while player.stdin.as_mut().unwrap().write_all(&bytes).is_ok() {}
            player.wait().unwrap();
        })
    }

    /// Plays a tone at -9 dB to an output from now on.
    pub fn hum(&self, output: &str) {
        self.pactl(&format!("load-module module-sine sink={output}"));
    }
}

impl Drop for SoundServer {
    fn drop(&mut self) {
        self.kill();
    }
}
