//! What every route shares. The daemon listens before its engine is ready, so that it can say why not.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;

use super::{recording::Recordings, upload::Uploads};
use crate::{
    config::{Config, Token},
    metrics::Metrics,
    models::Progress,
    protocol::{Code, Problem},
    stream::Streams,
    transcriber::Transcriber,
    voices::Voices,
};

/// How long a sender that came early is held before it is told to try again.
const WAIT_FOR_READY: Duration = Duration::from_secs(30);

/// Where the daemon is in its life.
#[derive(Clone)]
pub enum Phase {
    /// With what it is doing.
    Starting(&'static str),
    Ready(Arc<Streams>),
    /// With what requests are refused with: a restart, or a fault.
    Stopping(Problem),
}

impl Phase {
    fn streams(&self) -> Result<Arc<Streams>, Problem> {
        match self {
            Self::Starting(doing) => {
                Err(Problem::new(Code::NotReady, format!("the daemon is starting: {doing}")))
            }
            Self::Ready(streams) => Ok(streams.clone()),
            Self::Stopping(problem) => Err(problem.clone()),
        }
    }
}

/// The daemon, as its routes see it.
pub struct App {
    pub config: Config,
    pub metrics: Arc<Metrics>,
    pub phase: watch::Sender<Phase>,
    pub download: Progress,
    /// Counts open sockets, so that a stopping daemon can wait for them to close.
    pub sockets: TaskTracker,
    pub voices: Arc<Voices>,
    pub transcriber: Option<Arc<Transcriber>>,
    pub(super) uploads: Uploads,
    pub(super) recordings: Recordings,
    pub(super) token: Option<Token>,
    pub(super) subscriber_places: Semaphore,
    pub(super) started: Instant,
}

impl App {
    pub fn new(config: Config, token: Option<Token>) -> anyhow::Result<Arc<Self>> {
        let metrics = Arc::default();
        Ok(Arc::new(Self {
            transcriber: Transcriber::of(&config, &metrics)?,
            subscriber_places: Semaphore::new(config.limits.subscribers.get()),
            voices: Arc::new(Voices::new(&config)),
            uploads: Uploads::new(&config.limits),
            recordings: Recordings::new(&config.limits),
            config,
            metrics,
            phase: watch::Sender::new(Phase::Starting("loading the models")),
            download: Progress::default(),
            sockets: TaskTracker::new(),
            token,
            started: Instant::now(),
        }))
    }

    /// The streams, or why they cannot be had now.
    pub(super) fn streams(&self) -> Result<Arc<Streams>, Problem> {
        self.phase.borrow().streams()
    }

    /// The same, after giving a starting daemon some time.
    pub(super) async fn streams_when_ready(&self) -> Result<Arc<Streams>, Problem> {
        let mut phase = self.phase.subscribe();
        let started = phase.wait_for(|phase| !matches!(phase, Phase::Starting(_)));
        let _ = tokio::time::timeout(WAIT_FOR_READY, started).await;
        self.streams()
    }
}
