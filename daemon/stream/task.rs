//! The task that labels one stream: input in, one job at a time to the engine, changes out.

use std::{
    future::pending,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures_util::FutureExt;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until, timeout},
};
use tracing::{debug, error, info};

use super::{
    Request, Sender, Source, State, Stream, Streams, Subscription,
    intake::Intake,
    labeller::{Labeller, Lost},
    sender::Input,
};
use crate::{
    diarize::{LEAD_IN, Samples, Settings},
    engine::{Load, Ring},
    protocol::{Code, EndReason, Options, Problem, Requested, WarningCode},
};

/// How long a stopping daemon goes on labelling, which leaves time to save and close within 5 s.
pub(super) const LAST_WORK: Duration = Duration::from_millis(2_500);

/// Past this backlog, what a dropped socket had queued is asked for again instead of taken.
/// Otherwise reconnecting over and over would get round the back-pressure.
const MOST_HOPS_WAITING: usize = 512;

pub(super) enum Command {
    /// `options` are the request's, with the daemon's defaults filled in.
    Attach {
        request: Request,
        options: Options,
        reply: oneshot::Sender<Attached>,
    },
    Delete,
}

type Attached = Result<(Sender, Subscription), Problem>;

/// The current sender.
struct Connection {
    inputs: mpsc::Receiver<Input>,
    /// Its subscription's key in the ledger.
    key: u64,
    _load: Load,
}

enum Outcome {
    Ended(EndReason),
    /// The daemon stops, and the stream may go on after a restart.
    Halted(Problem),
}

pub(super) struct Task {
    streams: Arc<Streams>,
    stream: Arc<Stream>,
    intake: Intake,
    labeller: Labeller,
    connection: Option<Connection>,
    /// When input last came, or a sender came or went.
    last_heard: Instant,
    /// Set when no more input is taken, while the rest is labelled.
    ending: Option<EndReason>,
    /// Whether the stream began before the daemon did, perhaps under other defaults.
    pub restored: bool,
    /// The sample frames that a restart left it with. Any before that are a lead-in.
    restored_frames: u64,
    /// Whether it stands as the restart left it, so that a sender can still rewind it.
    untouched: bool,
}

impl Task {
    /// Goes on from what the stream's ledger holds.
    pub fn new(
        streams: Arc<Streams>,
        stream: Arc<Stream>,
        ring: Arc<Ring>,
        settings: Settings,
    ) -> Self {
        let intake = {
            let ledger = stream.ledger.lock();
            Intake::new(ledger.options.format, settings.hop(), ledger.input.frames)
        };
        let labeller = Labeller::new(
            streams.clone(),
            stream.clone(),
            ring,
            settings,
            intake.windower.position(),
        );
        Self {
            streams,
            stream,
            restored_frames: intake.reading().frames,
            untouched: true,
            intake,
            labeller,
            connection: None,
            last_heard: Instant::now(),
            ending: None,
            restored: false,
        }
    }

    /// Makes a new sender the only one.
    pub fn connect(&mut self, request: &Requested) -> (Sender, Subscription) {
        self.offer_lead_in(request);
        let (sender, inputs) = Sender::new();
        self.stream.ledger.lock().state = State::Live;
        let subscription = self.stream.subscribe();
        let load = self.streams.engine.load(self.labeller.hop());
        self.connection = Some(Connection { inputs, key: subscription.key, _load: load });
        self.last_heard = Instant::now();
        (sender, subscription)
    }

    /// Puts `received` where this sender is to go on from, if a restart leaves a choice.
    fn offer_lead_in(&mut self, request: &Requested) {
        self.stream.ledger.lock().rewinds = request.rewind;
        // A sender that does not resume has other audio.
        if !(request.rewind && request.resume) {
            self.untouched = false;
            if let (frames @ 1.., None) = (self.lead_in_left(), self.ending) {
                self.take(Input::Skip { frames });
            }
        } else if std::mem::take(&mut self.untouched) {
            let format = self.stream.ledger.lock().options.format;
            let saved = self.restored_frames.saturating_sub(LEAD_IN.frames_at(format.sample_rate));
            let start = self.labeller.rewind(Samples::of_frames(saved, format.sample_rate));
            let frames = start.frames_at(format.sample_rate);
            self.intake = Intake::new(format, self.labeller.hop(), frames);
            self.stream.ledger.lock().input = self.intake.reading();
        }
    }

    fn lead_in_left(&self) -> u64 {
        self.restored_frames.saturating_sub(self.intake.reading().frames)
    }

    /// Runs the stream to its end. A panic ends this stream alone.
    pub async fn supervise(self, mut commands: mpsc::Receiver<Command>) {
        let (streams, stream) = (self.streams.clone(), self.stream.clone());
        info!(stream = %stream.id(), "stream open");
        // The task is dropped before its end is announced, so that its ring is free by then.
        let outcome =
            AssertUnwindSafe(self.run(&mut commands)).catch_unwind().await.unwrap_or(Err(Lost));
        let outcome = outcome.unwrap_or_else(|Lost| match streams.engine.health().fault() {
            Some(fault) => Outcome::Halted(Problem::engine_failed(fault)),
            None => Outcome::Ended(EndReason::Fault),
        });
        match outcome {
            Outcome::Halted(problem) => {
                stream.ledger.lock().close_all(&problem);
                // Senders that come back now must be refused, not sent round to a task that is gone.
                streams.halt.wait().await;
            }
            Outcome::Ended(reason) => {
                finish(&stream, reason);
                streams.retire(&stream).await;
                stream.ledger.lock().hold_end(false);
            }
        }
    }

    async fn run(mut self, commands: &mut mpsc::Receiver<Command>) -> Result<Outcome, Lost> {
        let streams = self.streams.clone();
        // Made once: every stream waits on this one signal, and joining its waiters takes a lock.
        let mut halt = std::pin::pin!(streams.halt.wait());
        let mut patience = std::pin::pin!(sleep_until(self.deadline()));
        loop {
            self.labeller.submit(&mut self.intake.windower);
            if let Some(reason) = self.ending.filter(|_| self.labeller.is_idle()) {
                self.labeller.finish(self.intake.windower.position());
                return Ok(Outcome::Ended(reason));
            }
            if self.deadline() < patience.deadline() {
                patience.as_mut().reset(self.deadline());
            }
            let has_room = self.ending.is_none() && self.labeller.has_room(&self.intake.windower);
            let inputs = self
                .connection
                .as_mut()
                .filter(|_| has_room)
                .map(|connection| &mut connection.inputs);
            tokio::select! {
                biased;
                problem = &mut halt => return self.halt(problem).await,
                answer = self.labeller.answered() => answer?,
                Some(command) = commands.recv() => match command {
                    Command::Attach { request, options, reply } => drop(reply.send(self.attach(&request, options))),
                    Command::Delete => {
                        self.labeller.cut_short().await?;
                        return Ok(Outcome::Ended(EndReason::Deleted));
                    }
                },
                input = async { match inputs { Some(inputs) => inputs.recv().await, None => pending().await } } => match input {
                    Some(input) => self.take(input),
                    None => self.disconnect(),
                },
                () = &mut patience, if has_room => match self.deadline() {
                    later if later > Instant::now() => patience.as_mut().reset(later),
                    _ => self.end(EndReason::Timeout),
                },
            }
        }
    }

    /// When the stream gives up on its sender.
    fn deadline(&self) -> Instant {
        let limits = &self.streams.limits;
        self.last_heard
            + if self.connection.is_some() { limits.idle_seconds } else { limits.return_seconds }
                .duration()
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Bytes(bytes) => {
                if self.intake.bytes(&bytes) > 0 {
                    let message = "some samples are NaN, infinite or far outside ±1, and count as silence: \
                                   check that the encoding is the declared one, and that floats are scaled to ±1";
                    self.stream.warn(WarningCode::BadSamples, message);
                }
            }
            Input::Samples(samples) => self.intake.samples(&samples),
            Input::Skip { frames } => {
                let in_lead_in = self.lead_in_left() > 0;
                self.intake.skip(frames);
                if in_lead_in {
                    self.labeller.lose_lead_in(self.intake.position());
                }
            }
            Input::End => self.end(EndReason::End),
        }
        self.last_heard = Instant::now();
        let mut ledger = self.stream.ledger.lock();
        if self.intake.reading().frames > ledger.input.frames {
            ledger.received_at = Some(SystemTime::now());
        }
        ledger.input = self.intake.reading();
    }

    /// Takes what the sender has queued, room or not: that is a few slices at most.
    fn take_queued(&mut self) {
        while self.ending.is_none()
            && let Some(connection) = &mut self.connection
        {
            connection.inputs.close();
            match connection.inputs.try_recv() {
                Ok(input) => self.take(input),
                Err(_) => break,
            }
        }
    }

    fn end(&mut self, reason: EndReason) {
        self.ending = Some(reason);
        self.intake.finish();
    }

    fn disconnect(&mut self) {
        debug!(stream = %self.stream.id(), "the sender left");
        (self.connection, self.last_heard) = (None, Instant::now());
        self.intake.sender_left();
        let mut ledger = self.stream.ledger.lock();
        (ledger.state, ledger.input) = (State::Waiting, self.intake.reading());
    }

    fn attach(&mut self, request: &Request, options: Options) -> Attached {
        let (id, resume, source) = (&request.id, request.options.resume, request.source);
        let busy = |remedy| {
            Err(Problem::new(Code::StreamBusy, format!("stream {id} has a sender: {remedy}")))
        };
        if source != self.stream.source() {
            return busy("it comes from another kind of source, so choose another id");
        }
        let sender_left =
            self.connection.as_ref().is_none_or(|connection| connection.inputs.is_closed());
        if sender_left && self.intake.windower.waiting() < MOST_HOPS_WAITING {
            // Its last frames, and perhaps its `end`, were received and so must count.
            self.take_queued();
        }
        if !resume && (!sender_left || self.ending.is_some()) {
            return busy("choose another id, or take it over with resume=true");
        }
        let standing = self.stream.ledger.lock().options;
        let same_but_for_defaults = self.restored
            && source == Source::Socket
            && request.options.or(standing.latency, standing.max_speakers) == Ok(standing);
        if options != standing && !same_but_for_defaults {
            let standing = serde_json::to_string(&standing).expect("options are plain data");
            let message = format!(
                "stream {id} began with {standing}: come back with those, or delete it first"
            );
            return Err(Problem::new(Code::OptionsDiffer, message));
        }
        if let Some(old) = &self.connection {
            let replaced = Problem::new(
                Code::Replaced,
                "another sender took this stream over with resume=true",
            );
            self.stream.ledger.lock().close_one(old.key, &replaced);
            self.disconnect();
        } else {
            self.labeller.surplus = self.streams.is_too_busy_for(source, self.labeller.hop());
        }
        self.labeller.forget_after(request.forget_after);
        Ok(self.connect(&request.options))
    }

    /// Labels what was received, as far as the time allows and the engine works.
    async fn halt(mut self, problem: &Problem) -> Result<Outcome, Lost> {
        self.take_queued();
        // Closing the labels here would set them apart from an undisturbed run's.
        let rewinds = self.connection.is_some() && self.stream.ledger.lock().rewinds;
        if self.ending.is_none() && !rewinds {
            self.intake.finish();
        }
        let allowed = if problem.code == Code::Fault { Duration::ZERO } else { LAST_WORK };
        if let Ok(labelled) = timeout(allowed, self.labeller.drain(&mut self.intake.windower)).await
        {
            labelled?;
            if self.ending.is_some() || !rewinds {
                self.labeller.finish(self.intake.windower.position());
            }
            if let Some(reason) = self.ending {
                return Ok(Outcome::Ended(reason));
            }
        }
        Ok(Outcome::Halted(problem.clone()))
    }
}

/// Makes the stream's turns final, and holds `ended` back.
fn finish(stream: &Stream, reason: EndReason) {
    let mut ledger = stream.ledger.lock();
    ledger.finish(reason);
    ledger.hold_end(true);
    if reason == EndReason::Fault {
        ledger
            .close_all(&Problem::new(Code::Fault, "the daemon failed on this stream and ended it"));
    }
    let seconds = ledger.labelled.seconds();
    drop(ledger);
    info!(stream = %stream.id(), ?reason, seconds, "stream ended");
    if reason == EndReason::Fault {
        error!(stream = %stream.id(), "labelling this stream failed; the others go on");
    }
}
