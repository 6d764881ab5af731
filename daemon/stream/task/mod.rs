//! The task that labels one stream: input in, one job at a time to the engine, changes out.

mod senders;
mod words;

use std::{
    future::pending,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures_util::FutureExt;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};
use tracing::{error, info};

use super::{
    Request, Sender, Stream, Streams, Subscription,
    intake::Intake,
    labeller::{Labeller, Lost},
    sender::Input,
    transcription::Transcription,
};
use crate::{
    clock::Clock,
    diarize::Settings,
    engine::{Load, Ring},
    protocol::{Code, EndReason, Options, Problem, WarningCode},
};

/// How long a stopping daemon goes on labelling, which leaves time to save and close within 5 s.
pub(super) const LAST_WORK: Duration = Duration::from_millis(2_500);

pub(super) enum Command {
    /// `options` are the request's, with the daemon's defaults filled in.
    Attach {
        request: Box<Request>,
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
    _load: Option<Load>,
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
    /// When input last came, or a sender came or went, on the daemon's clock.
    last_heard: f64,
    /// Set when no more input is taken, while the rest is labelled.
    ending: Option<EndReason>,
    /// Its labels are final, and only its last words may be left to wait for.
    is_closed: bool,
    /// Whether the stream began before the daemon did, perhaps under other defaults.
    restored: bool,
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
        rings: Vec<Arc<Ring>>,
        settings: Settings,
    ) -> Self {
        let intake = {
            let ledger = stream.ledger.lock();
            Intake::new(&ledger.options, ledger.input.frames)
        };
        let labeller = Labeller::new(
            streams.clone(),
            stream.clone(),
            rings,
            settings,
            intake.windower.position(),
        );
        Self {
            last_heard: streams.clock.now(),
            streams,
            stream,
            restored_frames: intake.reading().frames,
            untouched: true,
            intake,
            labeller,
            connection: None,
            ending: None,
            is_closed: false,
            restored: false,
        }
    }

    /// Runs the stream to its end. A panic ends this stream alone.
    pub async fn supervise(mut self, mut commands: mpsc::Receiver<Command>) {
        let (streams, stream) = (self.streams.clone(), self.stream.clone());
        info!(stream = %stream.id(), "stream open");
        let outcome =
            AssertUnwindSafe(self.run(&mut commands)).catch_unwind().await.unwrap_or(Err(Lost));
        // Its rings are to be free before its end is announced, and a panic may leave a job with them.
        if outcome.is_err() && !self.labeller.is_idle() {
            tokio::select! {
                _ = self.labeller.answered() => {}
                _ = streams.halt.wait() => {}
            }
        }
        let outcome = outcome.unwrap_or_else(|Lost| match streams.engine.health().fault() {
            Some(fault) => Outcome::Halted(Problem::engine_failed(fault)),
            None => Outcome::Ended(EndReason::Fault),
        });
        if matches!(outcome, Outcome::Halted(_)) && stream.ledger.lock().rewinds {
            self.labeller.transcription.take().into_iter().for_each(Transcription::postpone);
        }
        drop(self);
        match outcome {
            Outcome::Halted(problem) => {
                stream.ledger.lock().close_all(&problem);
                // Senders that come back now must be refused, not sent round to a task that is gone.
                streams.halt.wait().await;
            }
            Outcome::Ended(reason) => {
                finish(&stream, reason);
                streams.retire(&stream, reason).await;
            }
        }
    }

    async fn run(&mut self, commands: &mut mpsc::Receiver<Command>) -> Result<Outcome, Lost> {
        let streams = self.streams.clone();
        // Made once: every stream waits on this one signal, and joining its waiters takes a lock.
        let mut halt = std::pin::pin!(streams.halt.wait());
        // Input moves the deadline all the time, so the alarm is put later only when it goes off.
        let mut alarm = self.deadline();
        let mut patience = std::pin::pin!(streams.clock.reach(alarm));
        loop {
            self.labeller.submit(&mut self.intake.windower);
            if let Some(reason) = self.ending.filter(|_| self.labeller.is_idle()) {
                tokio::select! {
                    biased;
                    problem = &mut halt => return self.halt(problem).await,
                    closed = self.close() => closed?,
                }
                if self.has_all_words() {
                    return Ok(Outcome::Ended(reason));
                }
            }
            if self.deadline() < alarm {
                alarm = self.deadline();
                patience.set(streams.clock.reach(alarm));
            }
            let has_room = self.ending.is_none() && self.labeller.has_room(&self.intake.windower);
            let transcribed = self.transcribed();
            let inputs = self
                .connection
                .as_mut()
                .filter(|_| has_room)
                .map(|connection| &mut connection.inputs);
            tokio::select! {
                biased;
                problem = &mut halt => return self.halt(problem).await,
                answer = self.labeller.answered() => self.labeller.take(answer?, &mut self.intake.windower),
                Some(command) = commands.recv() => match command {
                    Command::Attach { request, options, reply } => drop(reply.send(self.attach(&request, options))),
                    Command::Delete => {
                        self.labeller.transcription.take().into_iter().for_each(Transcription::discard);
                        if !self.is_closed {
                            self.labeller.cut_short().await?;
                        }
                        return Ok(Outcome::Ended(EndReason::Deleted));
                    }
                },
                input = async { match inputs { Some(inputs) => inputs.recv().await, None => pending().await } } => match input {
                    Some(input) => self.take(input),
                    None => self.disconnect(),
                },
                () = transcribed => {}
                () = &mut patience, if has_room => match self.deadline() {
                    later if later > alarm => {
                        alarm = later;
                        patience.set(streams.clock.reach(alarm));
                    }
                    _ => self.ending = Some(EndReason::Timeout),
                },
            }
        }
    }

    /// When the stream gives up on its sender.
    fn deadline(&self) -> f64 {
        let limits = &self.streams.limits;
        let limit =
            if self.connection.is_some() { limits.idle_seconds } else { limits.return_seconds };
        Clock::after(self.last_heard, limit.duration())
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
            Input::Flush => self.intake.flush(),
            Input::End => self.ending = Some(EndReason::End),
        }
        self.last_heard = self.streams.clock.now();
        let mut ledger = self.stream.ledger.lock();
        if self.intake.reading().frames > ledger.input.frames.max(self.restored_frames) {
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

    /// Labels what is left after the last whole hop, and makes the labels final.
    async fn close(&mut self) -> Result<(), Lost> {
        if !self.is_closed {
            let _turn = self.streams.turn_to_end().await;
            self.intake.finish();
            self.labeller.drain(&mut self.intake.windower).await?;
            self.labeller.finish(self.intake.windower.position());
            self.is_closed = true;
        }
        Ok(())
    }

    /// Labels and transcribes what was received, as far as the time allows and the engine works.
    async fn halt(&mut self, problem: &Problem) -> Result<Outcome, Lost> {
        self.take_queued();
        // Closing the labels would set a rewinding sender's apart from an undisturbed run's, and
        // would take back a tracker that knows more than has come since the last restart.
        let rewinds = self.stream.ledger.lock().rewinds;
        let closes = !rewinds && self.labeller.is_new(self.intake.position());
        if self.ending.is_some() || closes {
            self.intake.finish();
        }
        let allowed = if problem.code == Code::Fault { Duration::ZERO } else { LAST_WORK };
        let deadline = Instant::now() + allowed;
        if let Ok(labelled) =
            timeout_at(deadline, self.labeller.drain(&mut self.intake.windower)).await
        {
            labelled?;
            if (self.ending.is_some() || closes) && !self.is_closed {
                self.labeller.finish(self.intake.windower.position());
            }
            let _ = timeout_at(deadline, self.last_words()).await;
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
