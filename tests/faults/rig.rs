//! The whole daemon in this process, on the real CPU back end behind a wrapper that a test can break.

use std::{sync::Arc, thread};

use diarized::{
    config::{Config, EngineConfig},
    engine::Device,
    service::Service,
};
use kernels::{Backend, Description, Fault, Piece, Window, Worker};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::harness::*;

/// What the device does with a window.
pub enum Deed {
    Compute,
    /// Gives its last answer again, at no cost.
    Repeat,
    /// Gives scores that the daemon cannot read.
    Garble,
    Fail,
}

/// Is asked about each window's new audio. It may block, as a hung device does.
type Script = Arc<Mutex<dyn FnMut(&[f32]) -> Deed + Send>>;

struct Wrapped<T>(T, Script);

impl Backend for Wrapped<Arc<dyn Backend>> {
    fn description(&self) -> &Description {
        self.0.description()
    }

    fn workers(&self) -> usize {
        1
    }

    fn worker(&self) -> Result<Box<dyn Worker>, Fault> {
        Ok(Box::new(Wrapped((self.0.worker()?, Vec::new()), self.1.clone())))
    }
}

impl Worker for Wrapped<(Box<dyn Worker>, Vec<f32>)> {
    fn max_windows(&self) -> usize {
        1
    }

    fn segment_and_release(
        &mut self,
        windows: &[Window<'_>],
        _release: &mut dyn FnMut(),
    ) -> Result<&[f32], Fault> {
        let (worker, scores) = &mut self.0;
        // The warm-up brings no audio.
        let fresh = windows[0].fresh;
        match if fresh.is_empty() { Deed::Compute } else { self.1.lock()(fresh) } {
            Deed::Compute => *scores = worker.segment(windows)?.to_vec(),
            Deed::Repeat => {}
            Deed::Garble => return Ok(&scores[1..]),
            Deed::Fail => return Err(Fault("the GPU fell off the bus".into())),
        }
        Ok(scores)
    }

    fn embed(&mut self, pieces: &[Piece<'_>]) -> Result<&[f32], Fault> {
        self.0.0.embed(pieces)
    }
}

/// The CPU, with the tests' models.
pub fn cpu(rings: usize) -> Device {
    let (device, models) = (diarized::config::Device::Cpu, Some(fetched("models")));
    Device::open(&EngineConfig { device, models, ..EngineConfig::default() }, rings).unwrap()
}

/// It stops when dropped.
pub struct Rig {
    address: String,
    thread: thread::JoinHandle<anyhow::Result<()>>,
    _stop: oneshot::Sender<()>,
}

impl Rig {
    pub fn start(
        state: &std::path::Path,
        script: impl FnMut(&[f32]) -> Deed + Send + 'static,
    ) -> Self {
        Self::configured("limits.refuse_when_busy = false", state, script)
    }

    pub fn configured(
        config: &str,
        state: &std::path::Path,
        script: impl FnMut(&[f32]) -> Deed + Send + 'static,
    ) -> Self {
        let mut config: Config =
            toml::from_str(&format!("server.listen = '127.0.0.1:0'\n{config}")).unwrap();
        config.state.directory = Some(state.into());
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let service = runtime.block_on(async { Service::bind(config, None) }).unwrap();
        let (address, (_stop, stopped)) =
            (service.address().unwrap().to_string(), oneshot::channel());
        let open = |config: &Config, _: &_| {
            let mut device = cpu(config.limits.streams.get());
            device.backend = Arc::new(Wrapped(device.backend, Arc::new(Mutex::new(script))));
            Ok(device)
        };
        let thread = thread::spawn(move || {
            runtime.block_on(service.run(open, async { drop(stopped.await) }))
        });
        let rig = Self { address, thread, _stop };
        eventually("the daemon to be ready", || {
            rig.get("/readyz").filter(|reply| reply.status == 200)
        });
        rig
    }

    /// `None` if nothing listens.
    pub fn get(&self, path: &str) -> Option<Reply> {
        try_request(&self.address, "GET", path, &[], b"").ok()
    }

    pub fn socket(&self, rest: &str) -> Socket {
        Socket::open(&self.address, &format!("/v1/streams/{rest}"), &[]).unwrap()
    }

    /// Waits for it to stop by itself, and returns the error that the process would exit with.
    pub fn failure(self) -> String {
        eventually("the daemon to stop", || self.thread.is_finished().then_some(()));
        self.thread.join().unwrap().unwrap_err().to_string()
    }
}

/// Where a hop has its mark: after enough zeros for the level control to pass it on unchanged.
const MARKED_AT: usize = 161;

/// Half a second with a value by which a script can know whose window it is.
pub fn marked_hop(mark: f32) -> Vec<u8> {
    s16le(&[&[0.0; MARKED_AT][..], &[mark; 8_000 - MARKED_AT]].concat())
}

pub fn mark_of(audio: &[f32]) -> f32 {
    audio.get(MARKED_AT).copied().unwrap_or_default()
}
