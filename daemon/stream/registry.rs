//! All streams by id: how they begin, are found, and are forgotten.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use parking_lot::Mutex;
use tokio::sync::{SetOnce, oneshot};
use tokio_util::task::TaskTracker;

use super::{
    Sender, Source, Stream, Subscription,
    ledger::Ledger,
    task::{Command, Task},
};
use crate::{
    config::{Labels, Limits},
    diarize::{Samples, Settings, Speaker},
    engine::Engine,
    metrics::Metrics,
    protocol::{Code, Name, Options, Problem, Requested, StreamId},
};

/// Puts names to voices. It is asked about each unnamed speaker whenever more was learnt of them.
pub trait Recogniser: Send + Sync {
    fn recognise(&self, speaker: &Speaker) -> Option<Name>;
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
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    by_id: BTreeMap<StreamId, Arc<Stream>>,
    /// Subscribers to streams that have not begun.
    early: HashMap<StreamId, Vec<oneshot::Sender<Subscription>>>,
    /// Oldest first, with the time of their end.
    ended: VecDeque<(Instant, Arc<Stream>)>,
}

impl Index {
    /// The one way out for a stream.
    fn forget(&mut self, stream: &Arc<Stream>) {
        if self.by_id.get(stream.id()).is_some_and(|current| Arc::ptr_eq(current, stream)) {
            self.by_id.remove(stream.id());
        }
        if let Some(place) = self.ended.iter().position(|(_, ended)| Arc::ptr_eq(ended, stream)) {
            self.ended.remove(place);
        }
        stream.ledger.lock().abandon();
    }
}

impl Streams {
    pub fn new(
        engine: Engine,
        labels: Labels,
        limits: Limits,
        metrics: Arc<Metrics>,
        recogniser: Option<Arc<dyn Recogniser>>,
    ) -> Arc<Self> {
        let (halt, tasks, index) = (SetOnce::new(), TaskTracker::new(), Mutex::default());
        Arc::new(Self { engine, limits, metrics, recogniser, halt, labels, tasks, index })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// By id.
    pub fn all(&self) -> Vec<Arc<Stream>> {
        self.index.lock().by_id.values().cloned().collect()
    }

    pub fn get(&self, id: &StreamId) -> Result<Arc<Stream>, Problem> {
        self.index.lock().by_id.get(id).cloned().ok_or_else(|| not_found(id))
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
                match index.by_id.get(&request.id) {
                    Some(stream) if !stream.has_ended() => stream.clone(),
                    Some(ended) if resume => return Ok((Sender::new().0, ended.subscribe())),
                    None if resume => return Err(not_found(&request.id)),
                    _ => return self.begin(&mut index, request, options),
                }
            };
            let (reply, answer) = oneshot::channel();
            let _ = open
                .commands
                .send(Command::Attach { options, resume, source: request.source, reply })
                .await;
            // No answer means that the stream ended meanwhile.
            if let Ok(answer) = answer.await {
                return answer;
            }
        }
    }

    /// Subscribes to a stream, waiting for it to begin if need be.
    pub async fn subscribe(&self, id: &StreamId) -> Result<Subscription, Problem> {
        let (reply, answer) = oneshot::channel();
        {
            let mut index = self.index.lock();
            if let Some(stream) = index.by_id.get(id) {
                return Ok(stream.subscribe());
            }
            index.early.entry(id.clone()).or_default().push(reply);
        }
        tokio::select! {
            Ok(subscription) = answer => Ok(subscription),
            problem = self.halt.wait() => Err(problem.clone()),
        }
    }

    /// Ends a stream if it is open, and forgets it.
    pub async fn delete(&self, stream: &Arc<Stream>) {
        let _ = stream.commands.send(Command::Delete).await;
        stream.commands.closed().await;
        self.index.lock().forget(stream);
    }

    /// Forgets ended streams whose time is up, and subscribers who gave up waiting. Call it every second.
    pub fn sweep(&self) {
        let mut index = self.index.lock();
        self.expire(&mut index);
        index.early.retain(|_, subscribers| {
            subscribers.retain(|subscriber| !subscriber.is_closed());
            !subscribers.is_empty()
        });
    }

    /// Has every open stream label what it received, and close its sockets with `problem`.
    pub async fn stop(&self, problem: Problem) {
        {
            let _no_stream_begins = self.index.lock();
            let _ = self.halt.set(problem);
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Starts the clock on a stream that has just ended.
    pub(super) fn retire(&self, stream: &Arc<Stream>) {
        let mut index = self.index.lock();
        index.ended.push_back((Instant::now(), stream.clone()));
        self.expire(&mut index);
    }

    fn expire(&self, index: &mut Index) {
        while let Some((at, stream)) = index.ended.front().cloned()
            && (index.ended.len() > self.limits.ended_streams.get()
                || at.elapsed() > self.limits.ended_seconds.duration())
        {
            index.forget(&stream);
        }
    }

    fn begin(
        self: &Arc<Self>,
        index: &mut Index,
        request: Request,
        options: Options,
    ) -> Result<(Sender, Subscription), Problem> {
        let settings = Settings {
            latency: Samples::from_seconds(options.latency.get()),
            max_speakers: options.max_speakers.map(|most| most.get()),
            separation: self.labels.separation.get() as f32,
            forget_after: request.forget_after,
            thresholds: self.engine.device().thresholds(),
        };
        let full = |cause: String| Problem::new(Code::Full, format!("{cause}; try again later"));
        if self.limits.refuse_when_busy
            && request.source == Source::Socket
            && !self.engine.has_time_for(settings.hop())
        {
            return Err(full(
                "one more stream would delay the running ones (limits.refuse_when_busy)".into(),
            ));
        }
        let limit = self.limits.streams.get();
        let ring = self
            .engine
            .ring()
            .ok_or_else(|| full(format!("{limit} streams are open (limits.streams)")))?;

        if let Some(ended) = index.by_id.get(&request.id).cloned() {
            index.forget(&ended);
        }
        let (stream, commands) =
            Stream::new(request.id.clone(), request.source, Ledger::new(options, &self.limits));
        for subscriber in index.early.remove(&request.id).into_iter().flatten() {
            let _ = subscriber.send(stream.subscribe());
        }
        index.by_id.insert(request.id, stream.clone());
        let mut task = Task::new(self.clone(), stream, ring, settings);
        let attached = task.connect();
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
