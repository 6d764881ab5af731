//! Captures from a real PulseAudio, in real time.

mod a_call_is_heard;
mod a_microphone_comes_and_goes;
mod any_device_format_is_read;
mod check_and_devices;
mod each_meeting_gets_its_files;
pub(crate) mod sound_server;
mod the_microphone_hears_the_loudspeakers;
mod the_wrong_device_is_open;

use std::time::UNIX_EPOCH;

use self::sound_server::SoundServer;
use crate::harness::*;

fn report(daemon: &Daemon) -> Value {
    let started = || Some(daemon.get("/v1/streams/capture")).filter(|reply| reply.status == 200);
    eventually("the capture's stream", started).json()
}

/// Waits until the capture has exactly these devices open; an empty name is one that is not.
fn until_open(daemon: &Daemon, names: &[&str]) -> Value {
    eventually(&format!("{names:?} to be open"), || {
        let report = report(daemon);
        let inputs = report["inputs"].as_array().unwrap().iter();
        let open: Vec<_> =
            inputs.map(|input| input["opened"]["name"].as_str().unwrap_or("")).collect();
        (open == names).then_some(report)
    })
}

/// When the stream began, in seconds since 1970.
fn began(daemon: &Daemon) -> f64 {
    let log = daemon.log();
    let line = log.lines().find(|line| line.contains("stream open")).unwrap();
    let time = humantime::parse_rfc3339(line.split(' ').next().unwrap()).unwrap();
    time.duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// What the stream's clock will read for this moment. On a busy machine, `received` is behind that.
fn now(daemon: &Daemon) -> f64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs_f64() - began(daemon)
}

/// The turns of all that has been played so far.
fn turns(daemon: &Daemon) -> Vec<Turn> {
    let due = now(daemon) + 0.5;
    eventually("the labels", || {
        let turns = daemon.get("/v1/streams/capture/turns").json();
        (turns["labelled"].as_f64() >= Some(due)).then(|| turns_of(&turns))
    })
}
