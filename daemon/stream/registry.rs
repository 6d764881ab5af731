//! All streams: how they begin, are found, and stop.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{SetOnce, oneshot},
    time::timeout,
};
use tokio_util::task::TaskTracker;

use super::{
    Sender, Source, Stream, Subscription,
    index::Index,
    ledger::Ledger,
    saved::Saver,
    task::{Command, LAST_WORK, Task},
};
use crate::{
    config::{Labels, Limits},
    diarize::{Samples, Settings},
    engine::{Engine, Ring},
    metrics::Metrics,
    protocol::{Code, Name, Options, Problem, Requested, StreamId},
};

/// How long a stream's end, or its deletion, waits to be on disk before it is confirmed anyway.
const WAIT_FOR_DISK: Duration = Duration::from_secs(2);

/// Puts names to voices. It is asked about each unnamed speaker whenever more was learnt of them.
pub trait Recogniser: Send + Sync {
    /// `centroid` has length 1, and was made from that many pieces.
    fn recognise(&self, centroid: &[f32], pieces: u32) -> Option<Name>;
}

/// What a sender asks for.
#[derive(Clone, Debug)]
pub struct Request {
    pub id: StreamId,
    pub options: Requested,
    pub source: Source,
    /// Silence after which a speaker is forgotten.
    pub forget_after: Option<Samples>,
}

impl Request {
    /// A client's request.
    pub fn new(id: StreamId, options: Requested) -> Self {
        Self { id, options, source: Source::Socket, forget_after: None }
    }
}

/// The daemon's streams, and what their tasks share.
pub struct Streams {
    pub(super) engine: Engine,
    pub(super) limits: Limits,
    pub(super) metrics: Arc<Metrics>,
    pub(super) recogniser: Option<Arc<dyn Recogniser>>,
    /// Set when the daemon stops: what sockets are closed with.
    pub(super) halt: SetOnce<Problem>,
    labels: Labels,
    tasks: TaskTracker,
    pub(super) index: Mutex<Index>,
}

impl Streams {
    pub fn new(
        engine: Engine,
        labels: Labels,
        limits: Limits,
        metrics: Arc<Metrics>,
        recogniser: Option<Arc<dyn Recogniser>>,
    ) -> Arc<Self> {
        let (halt, tasks, index) =
            (SetOnce::new(), TaskTracker::new(), Mutex::new(Index::new(&limits)));
        Arc::new(Self { engine, limits, metrics, recogniser, halt, labels, tasks, index })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// By id.
    pub fn all(&self) -> Vec<Arc<Stream>> {
        self.index.lock().all()
    }

    pub fn get(&self, id: &StreamId) -> Result<Arc<Stream>, Problem> {
        self.index.lock().get(id).cloned().ok_or_else(|| not_found(id))
    }

    /// Makes the caller the stream's sender: of a new stream, or of one that it comes back to.
    pub async fn attach(
        self: &Arc<Self>,
        request: Request,
    ) -> Result<(Sender, Subscription), Problem> {
        let options = request.options.or(self.labels.latency, self.labels.max_speakers)?;
        let (resume, max_rate) = (request.options.resume, self.limits.sample_rate.get());
        if options.format.sample_rate > max_rate {
            return Err(Problem::bad_request(format!(
                "sample_rate may be {max_rate} at most (limits.sample_rate)"
            )));
        }
        loop {
            let open = {
                let mut index = self.index.lock();
                if let Some(problem) = self.halt.get() {
                    return Err(problem.clone());
                }
                match index.get(&request.id) {
                    Some(stream) if !stream.has_ended() => stream.clone(),
                    Some(ended) if resume => return Ok((Sender::new().0, ended.subscribe())),
                    None if resume => return Err(not_found(&request.id)),
                    _ => return self.begin(&mut index, request, options),
                }
            };
            let (reply, answer) = oneshot::channel();
            let _ = open
                .commands
                .send(Command::Attach { request: request.clone(), options, reply })
                .await;
            // No answer means that the stream ended meanwhile.
            if let Ok(answer) = answer.await {
                return answer;
            }
        }
    }

    /// Subscribes to a stream, waiting for it to begin if need be.
    pub async fn subscribe(&self, id: &StreamId) -> Result<Subscription, Problem> {
        let answer = self.index.lock().subscribe(id);
        tokio::select! {
            biased;
            Ok(subscription) = answer => Ok(subscription),
            problem = self.halt.wait() => Err(problem.clone()),
        }
    }

    /// Ends a stream if it is open, forgets it, and erases what was saved of it. `false` if the
    /// disk has not done that yet.
    pub async fn delete(&self, stream: &Arc<Stream>) -> bool {
        let _ = stream.commands.send(Command::Delete).await;
        stream.commands.closed().await;
        self.index.lock().forget(stream);
        self.wait_for_disk().await
    }

    /// Forgets what has had its time. Call it every second.
    pub fn sweep(&self) {
        self.index.lock().sweep();
    }

    /// Has every open stream label what it received and close its sockets with `problem`. Then it
    /// saves them all.
    pub async fn stop(&self, problem: Problem) {
        {
            let _no_stream_begins = self.index.lock();
            let _ = self.halt.set(problem);
        }
        self.tasks.close();
        // A task that waits for a hung device must not keep the others from being saved.
        let _ = timeout(LAST_WORK + Duration::from_millis(100), self.tasks.wait()).await;
        if let Some(saver) = self.saver() {
            saver.stop().await;
        }
    }

    /// Starts the clock on a stream that has just ended, and saves it.
    pub(super) async fn retire(&self, stream: &Arc<Stream>) {
        self.index.lock().retire(stream);
        self.wait_for_disk().await;
    }

    /// Adds a saved stream: a waiting one with its ring, or an ended one.
    pub(super) fn bring_back(
        self: &Arc<Self>,
        id: StreamId,
        source: Source,
        ledger: Ledger,
        ring: Option<Arc<Ring>>,
    ) {
        let settings = self.settings(ledger.options, None);
        let (stream, commands) = Stream::new(id, source, ledger);
        let mut index = self.index.lock();
        index.add(&stream);
        let Some(ring) = ring else { return index.retire(&stream) };
        let mut task = Task::new(self.clone(), stream, ring, settings);
        task.restored = true;
        self.tasks.spawn(task.supervise(commands));
    }

    /// Whether one more sender would delay the running streams. A capture is never turned away.
    pub(super) fn is_too_busy_for(&self, source: Source, hop: Samples) -> bool {
        self.limits.refuse_when_busy && source != Source::Capture && !self.engine.has_time_for(hop)
    }

    fn saver(&self) -> Option<Saver> {
        self.index.lock().saver.clone()
    }

    async fn wait_for_disk(&self) -> bool {
        let Some(saver) = self.saver() else { return true };
        timeout(WAIT_FOR_DISK, saver.done()).await == Ok(true)
    }

    fn settings(&self, options: Options, forget_after: Option<Samples>) -> Settings {
        Settings {
            latency: options.latency.samples(),
            max_speakers: options.max_speakers.map(|most| most.get()),
            separation: self.labels.separation.get() as f32,
            forget_after,
            thresholds: self.engine.device().thresholds(),
        }
    }

    fn begin(
        self: &Arc<Self>,
        index: &mut Index,
        request: Request,
        options: Options,
    ) -> Result<(Sender, Subscription), Problem> {
        let settings = self.settings(options, request.forget_after);
        let full = |cause: String| Problem::new(Code::Full, format!("{cause}; try again later"));
        if self.is_too_busy_for(request.source, settings.hop()) {
            return Err(full(
                "one more stream would delay the running ones (limits.refuse_when_busy)".into(),
            ));
        }
        let limit = self.limits.streams.get();
        let ring = self
            .engine
            .ring()
            .ok_or_else(|| full(format!("{limit} streams are open (limits.streams)")))?;

        let (stream, commands) =
            Stream::new(request.id, request.source, Ledger::new(options, &self.limits));
        index.add(&stream);
        let mut task = Task::new(self.clone(), stream, ring, settings);
        let attached = task.connect(&request.options);
        self.tasks.spawn(task.supervise(commands));
        Ok(attached)
    }
}

fn not_found(id: &StreamId) -> Problem {
    Problem::new(
        Code::NotFound,
        format!("there is no stream {id}: it never began here, or ended and was forgotten"),
    )
}
