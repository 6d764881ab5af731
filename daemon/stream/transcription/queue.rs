//! A stream's stretches that wait for their words. Each has a task, and ends as words or as a gap.

use std::{collections::BTreeMap, mem, ops::Range, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    task::AbortHandle,
    time::{Instant, sleep, timeout},
};

use crate::{
    diarize::{Millis, Samples},
    engine::Priority,
    protocol::WarningCode,
    stream::Stream,
    transcriber::{AT_ONCE, Clip, Fields, Transcriber},
    words::Passage,
};

/// Live words that take this long are worth a warning.
const LATE: Duration = Duration::from_secs(15);
/// How long a live stream's warning of a gap stands, at least.
const WARNING_STANDS: Duration = Duration::from_secs(60);
/// How often a sender that is held back is checked for having fallen back to real time.
const RECHECK: Duration = Duration::from_millis(100);

/// How a stream's transcription stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcribed {
    /// All speech before this has its words, or its gap.
    pub to: Millis,
    /// Once there is a gap: how much is lost, and why.
    pub loss: Option<String>,
    /// The stream takes no input until the transcriber has caught up.
    pub holds_input: bool,
}

struct Waiting {
    speech: Range<Millis>,
    channel: Option<u8>,
    audio: Millis,
    task: AbortHandle,
}

#[derive(Default)]
struct State {
    /// In the order in which they were cut.
    waiting: BTreeMap<u64, Waiting>,
    next_key: u64,
    /// The sum of theirs.
    audio: Millis,
    /// No stretch will be added that begins before this.
    cut_to: Millis,
    lost: Millis,
    lost_at: Option<Instant>,
}

pub(super) struct Queue {
    transcriber: Arc<Transcriber>,
    stream: Arc<Stream>,
    fields: Arc<Fields>,
    places: Semaphore,
    /// Held while a stretch's words are kept, so the stream cannot end without them.
    state: Mutex<State>,
    shrunk: Notify,
}

impl Queue {
    pub fn new(transcriber: Arc<Transcriber>, stream: Arc<Stream>, hints: Fields) -> Arc<Self> {
        let (fields, places) = (transcriber.fields(hints), Semaphore::new(AT_ONCE));
        let (state, shrunk) = Default::default();
        Arc::new(Self { transcriber, stream, fields, places, state, shrunk })
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().waiting.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.state.lock().audio > self.transcriber.most_waiting()
    }

    pub async fn changed(self: Arc<Self>) {
        if self.stream.transcribed.borrow().holds_input {
            let _ = timeout(RECHECK, self.shrunk.notified()).await;
        } else {
            self.shrunk.notified().await;
        }
    }

    pub fn hold(&self, holds: bool) {
        let hold = |it: &mut Transcribed| mem::replace(&mut it.holds_input, holds) != holds;
        self.stream.transcribed.send_if_modified(hold);
    }

    pub fn add(self: &Arc<Self>, clip: Clip, priority: Priority) {
        let mut state = self.state.lock();
        let (key, speech, channel) = (state.next_key, clip.speech.clone(), clip.channel);
        let audio = Samples(clip.samples.len() as u64).millis();
        let task = tokio::spawn(self.clone().transcribe(key, clip, priority)).abort_handle();
        state.waiting.insert(key, Waiting { speech, channel, audio, task });
        (state.next_key, state.audio) = (key + 1, state.audio + audio);
    }

    pub fn cut_to(&self, time: Millis) {
        let mut state = self.state.lock();
        state.cut_to = time;
        self.publish(&state);
    }

    /// Gives up the oldest speech while the queue is full. What is sent stays, or a transcriber that
    /// is always behind would finish nothing.
    pub fn shed(&self) {
        let mut state = self.state.lock();
        while state.audio > self.transcriber.most_waiting()
            && let Some(&key) = state.waiting.keys().nth(AT_ONCE)
        {
            let cause = "the transcriber is too far behind (backlog_seconds)";
            self.settle(&mut state, key, Err(cause.into()));
        }
    }

    /// Gives up all.
    pub fn abandon(&self) {
        let mut state = self.state.lock();
        while let Some((&key, _)) = state.waiting.first_key_value() {
            self.settle(&mut state, key, Err("the daemon stopped working on the stream".into()));
        }
    }

    /// The same, without gaps.
    pub fn clear(&self) {
        mem::take(&mut self.state.lock().waiting).values().for_each(|it| it.task.abort());
    }

    /// Marks speech that never was in the queue.
    pub fn lose(&self, speech: Range<Millis>, channel: Option<u8>, cause: &str) {
        self.mark_gap(&mut self.state.lock(), speech, channel, cause);
    }

    async fn transcribe(self: Arc<Self>, key: u64, clip: Clip, priority: Priority) {
        let since = Instant::now();
        let words = async {
            let _place = self.places.acquire().await;
            self.transcriber.transcribe(clip, self.fields.clone(), priority, since).await
        };
        let mut words = std::pin::pin!(words);
        let outcome = tokio::select! {
            outcome = &mut words => outcome,
            () = sleep(LATE), if priority == Priority::Live => {
                self.note_lateness(&self.state.lock(), true);
                words.await
            }
        };
        let mut state = self.state.lock();
        let has_caught_up = since.elapsed() < LATE || state.waiting.len() == 1;
        if outcome.is_ok() && has_caught_up && !self.stream.source().is_recording() {
            self.note_lateness(&state, false);
        }
        self.settle(&mut state, key, outcome);
    }

    /// A recent gap is the greater news.
    fn note_lateness(&self, state: &State, is_late: bool) {
        if state.lost_at.is_some_and(|at| at.elapsed() < WARNING_STANDS) {
            return;
        }
        if is_late {
            let message = format!("words are over {LATE:?} late: the transcriber is slow or busy");
            self.stream.warn(WarningCode::NotTranscribed, message);
        } else {
            self.stream.withdraw(WarningCode::NotTranscribed);
        }
    }

    fn settle(&self, state: &mut State, key: u64, outcome: Result<Passage, String>) {
        let Some(Waiting { speech, channel, audio, task, .. }) = state.waiting.remove(&key) else {
            return;
        };
        task.abort();
        state.audio = state.audio - audio;
        match outcome {
            Ok(passage) => self.stream.keep(passage),
            Err(cause) => self.mark_gap(state, speech, channel, &cause),
        }
        self.publish(state);
        self.shrunk.notify_one();
    }

    fn mark_gap(&self, state: &mut State, speech: Range<Millis>, channel: Option<u8>, cause: &str) {
        let length = speech.end - speech.start;
        (state.lost, state.lost_at) = (state.lost + length, Some(Instant::now()));
        self.transcriber.metrics.untranscribed_seconds.inc_by(length.seconds());
        self.stream.keep(Passage::gap(speech, channel));
        let message =
            format!("{:.1} s of speech is not transcribed: {cause}", state.lost.seconds());
        self.stream.warn(WarningCode::NotTranscribed, message.clone());
        self.stream.transcribed.send_modify(|it| it.loss = Some(message));
    }

    fn publish(&self, state: &State) {
        let to = state.waiting.values().map(|it| it.speech.start).fold(state.cut_to, Millis::min);
        self.stream.transcribed.send_if_modified(|it| mem::replace(&mut it.to, to) != to);
    }
}
