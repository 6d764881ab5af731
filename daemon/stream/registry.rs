//! All streams: how they begin, are found, and stop.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::ensure;
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit, SetOnce, oneshot},
    task::yield_now,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::task::TaskTracker;

use super::{
    Recogniser, Sender, Source, Stream, Subscription,
    index::Index,
    ledger::Ledger,
    saved::Saver,
    task::{Command, LAST_WORK, Task},
};
use crate::{
    clock::{Clock, TICK},
    config::{Labels, Limits},
    diarize::{Samples, Settings},
    engine::{Engine, Ring},
    metrics::Metrics,
    protocol::{Code, EndReason, Options, Problem, Requested, StreamId, Warning},
    transcriber::{Fields, Transcriber},
};

/// How long a change waits to be on disk before the reply says that it is not.
const WAIT_FOR_DISK: Duration = Duration::from_secs(2);
/// An end costs a last window, the final hindsight, a line of the log and closing sockets. If
/// thousands come together, this many at most are ahead of a live stream's hop.
const ENDINGS_AT_ONCE: usize = 32;
/// How often streams and subscribers that have had their time are forgotten.
const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// What a sender asks for.
#[derive(Clone)]
pub struct Request {
    pub id: StreamId,
    pub options: Requested,
    pub source: Source,
    /// Silence after which a speaker is forgotten.
    pub forget_after: Option<Samples>,
    /// What to tell the transcriber, such as a language.
    pub hints: Fields,
    /// In the place of the remembered voices.
    pub recogniser: Option<Arc<dyn Recogniser>>,
}

impl Request {
    /// A client's request.
    pub fn new(id: StreamId, options: Requested) -> Self {
        let (hints, recogniser) = (Fields::new(), None);
        Self { id, options, source: Source::Socket, forget_after: None, hints, recogniser }
    }
}

/// The daemon's streams, and what their tasks share.
pub struct Streams {
    pub(super) engine: Engine,
    pub(super) limits: Limits,
    pub(super) metrics: Arc<Metrics>,
    pub(super) recogniser: Option<Arc<dyn Recogniser>>,
    transcriber: OnceLock<Option<Arc<Transcriber>>>,
    /// Set when the daemon stops: what sockets are closed with.
    pub(super) halt: SetOnce<Problem>,
    pub(super) clock: Clock,
    labels: Labels,
    tasks: TaskTracker,
    endings: Semaphore,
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
        let (clock, endings) = (Clock::default(), Semaphore::new(ENDINGS_AT_ONCE));
        Arc::new(Self {
            engine,
            limits,
            metrics,
            recogniser,
            transcriber: OnceLock::new(),
            halt,
            clock,
            labels,
            tasks,
            endings,
            index,
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Call it once, before any stream begins or is restored.
    pub fn transcribe_with(&self, transcriber: Option<Arc<Transcriber>>) {
        let _ = self.transcriber.set(transcriber);
    }

    /// The error is for a client that asks for one.
    pub fn transcriber(&self) -> Result<Arc<Transcriber>, Problem> {
        self.transcriber.get().cloned().flatten().ok_or_else(|| {
            Problem::bad_request("the daemon has no transcriber: start it with --transcriber URL")
        })
    }

    /// By id.
    pub fn all(&self) -> Vec<Arc<Stream>> {
        self.index.lock().all()
    }

    pub fn get(&self, id: &StreamId) -> Result<Arc<Stream>, Problem> {
        self.index.lock().get(id).cloned().ok_or_else(|| not_found(id))
    }

    /// Fails if a stream of this id is open, which an upload would rather know before it is sent.
    pub fn check_free(&self, id: &StreamId) -> Result<(), Problem> {
        if self.get(id).is_ok_and(|stream| !stream.has_ended()) {
            let message = format!("stream {id} is open: choose another id, or delete it first");
            return Err(Problem::new(Code::StreamBusy, message));
        }
        Ok(())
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
        let (sender, subscription) = loop {
            let open = {
                let mut index = self.index.lock();
                if let Some(problem) = self.halt.get() {
                    return Err(problem.clone());
                }
                match index.get(&request.id) {
                    Some(stream) if !stream.has_ended() => stream.clone(),
                    Some(ended) if resume => return Ok((Sender::new().0, ended.subscribe())),
                    None if resume => return Err(not_found(&request.id)),
                    _ => break self.begin(&mut index, request, options)?,
                }
            };
            let (reply, answer) = oneshot::channel();
            let _ = open
                .commands
                .send(Command::Attach {
                    request: request.clone().into(),
                    options: options.clone(),
                    reply,
                })
                .await;
            // No answer means that the stream ended meanwhile.
            if let Ok(answer) = answer.await {
                return answer;
            }
        };
        let stream = subscription.stream();
        if !self.erased(stream.id(), Instant::now() + WAIT_FOR_DISK).await {
            stream.ledger.lock().warn(Warning::not_saved("erasing the last stream of this id"));
        }
        Ok((sender, subscription))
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

    /// Puts all that has changed of a stream on disk. `false` if the disk has not done that yet.
    /// Every request that changes a stream calls it before it replies.
    pub async fn save(&self, stream: &Stream) -> bool {
        let Some(saver) = self.saver() else { return true };
        timeout(WAIT_FOR_DISK, saver.flush([stream.id().clone()])).await == Ok(true)
    }

    /// Ends a stream if it is open, forgets it, and erases what was saved of it. `false` if the
    /// disk has not done that yet.
    pub async fn delete(&self, stream: &Arc<Stream>) -> bool {
        let deadline = Instant::now() + WAIT_FOR_DISK;
        let _ = stream.commands.send(Command::Delete).await;
        stream.commands.closed().await;
        self.index.lock().forget(stream);
        self.erased(stream.id(), deadline).await
    }

    pub fn is_stopping(&self) -> bool {
        self.halt.initialized()
    }

    /// Whether streams are being saved. The error is why not, although they should be.
    pub fn saving(&self) -> Result<bool, String> {
        let Some(saver) = self.saver() else { return Ok(false) };
        saver.trouble(self.clock.now()).map_or(Ok(true), Err)
    }

    /// Runs the clock that limits count by, for as long as clients are served.
    pub async fn keep_time(&self) -> ! {
        loop {
            for _ in 0..SWEEP_EVERY.as_millis() / TICK.as_millis() {
                self.clock.tick().await;
            }
            self.index.lock().sweep(self.clock.now());
            self.all().iter().for_each(|stream| stream.check_lateness());
        }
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

    /// Fails if the next start would bring back a stream that was deleted or has expired.
    pub fn check_all_erased(&self) -> anyhow::Result<()> {
        let left = self.saver().map(|saver| saver.unerased()).unwrap_or_default();
        ensure!(
            left.is_empty(),
            "{} stream(s) could NOT be erased from the disk, and will be back with their names and \
             voiceprints at the next start: {}\n  Delete them again then, or remove streams.db now.",
            left.len(),
            left.iter().map(StreamId::as_str).collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }

    /// Waits behind the other streams that are ending, and then behind every task that is ready.
    pub(super) async fn turn_to_end(&self) -> SemaphorePermit<'_> {
        let turn = self.endings.acquire().await.expect("it is never closed");
        yield_now().await;
        turn
    }

    /// Saves or erases a stream that has just ended, and then lets its subscribers know.
    pub(super) async fn retire(&self, stream: &Arc<Stream>, reason: EndReason) {
        match reason {
            EndReason::Deleted => self.index.lock().forget(stream),
            _ => self.index.lock().retire(stream, self.clock.now()),
        }
        let saved = self.save(stream).await;
        let _turn = self.turn_to_end().await;
        let mut ledger = stream.ledger.lock();
        ledger.end_unsaved = !saved;
        ledger.hold_end(false);
    }

    /// Adds a saved stream: a waiting one with its rings, or an ended one.
    pub(super) fn bring_back(
        self: &Arc<Self>,
        index: &mut Index,
        id: StreamId,
        source: Source,
        mut ledger: Ledger,
        rings: Option<Vec<Arc<Ring>>>,
    ) {
        let settings = self.settings(&ledger.options, None);
        ledger.warnings.extend(self.engine.device().rough.clone().filter(|_| rings.is_some()));
        let (stream, commands) = Stream::new(id, source, ledger);
        index.add(&stream);
        let Some(rings) = rings else { return index.retire(&stream, self.clock.now()) };
        let mut task = Task::new(self.clone(), stream, rings, settings);
        task.restore();
        self.tasks.spawn(task.supervise(commands));
    }

    /// Whether one more sender would delay the running streams. A capture is never turned away,
    /// and an upload takes only the time that is left over.
    pub(super) fn is_too_busy_for(&self, source: Source, options: &Options) -> bool {
        self.limits.refuse_when_busy
            && source != Source::Capture
            && !source.is_recording()
            && !self.engine.has_time_for(options.window_spacing())
    }

    /// One for each channel that stays apart, unless too few are free.
    pub(super) fn rings_for(&self, options: &Options) -> Option<Vec<Arc<Ring>>> {
        (0..options.separate_channels()).map(|_| self.engine.ring()).collect()
    }

    pub(super) fn saver(&self) -> Option<Arc<Saver>> {
        self.index.lock().saver.clone()
    }

    /// Whether the disk is rid of the forgotten streams that had this id.
    async fn erased(&self, id: &StreamId, deadline: Instant) -> bool {
        let Some(saver) = self.saver().filter(|saver| saver.is_erasing(id)) else { return true };
        timeout_at(deadline, saver.flush([])).await == Ok(true)
    }

    fn settings(&self, options: &Options, forget_after: Option<Samples>) -> Settings {
        Settings {
            latency: options.latency.samples(),
            min_speakers: options.min_speakers.map_or(1, |least| least.get()),
            max_speakers: options.max_speakers.map(|most| most.get()),
            separation: options.separation.unwrap_or(self.labels.separation).get() as f32,
            forget_after,
            parameters: self.engine.device().parameters(),
        }
    }

    fn begin(
        self: &Arc<Self>,
        index: &mut Index,
        request: Request,
        options: Options,
    ) -> Result<(Sender, Subscription), Problem> {
        let settings = self.settings(&options, request.forget_after);
        if options.transcribe {
            self.transcriber()?;
        }
        let full = |cause: String| Problem::new(Code::Full, format!("{cause}; try again later"));
        if self.is_too_busy_for(request.source, &options) {
            return Err(full(
                "one more stream would delay the running ones (limits.refuse_when_busy)".into(),
            ));
        }
        let limit = self.limits.streams.get();
        let rings = self.rings_for(&options).ok_or_else(|| match options.separate_channels() {
            1 => full(format!("{limit} streams are open (limits.streams)")),
            channels => {
                let counts = format!("each of {channels} channels counts as a stream");
                match channels > limit {
                    true => {
                        Problem::bad_request(format!("{counts}, and limits.streams is {limit}"))
                    }
                    false => full(format!("{counts}, and too many are open (limits.streams)")),
                }
            }
        })?;

        let mut ledger = Ledger::new(options, &self.limits);
        ledger.warnings.extend(self.engine.device().rough.clone());
        let (stream, commands) = Stream::new(request.id, request.source, ledger);
        index.add(&stream);
        let mut task = Task::new(self.clone(), stream, rings, settings);
        task.begin(request.hints, request.recogniser);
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
