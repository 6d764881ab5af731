//! Someone else's server, which turns speech into words. All streams share it.
//!
//! `stretches` says what to send of a channel's `tape`, and `client` makes one request. This file
//! decides when to ask, and `health` when to ask again and when to give up.

mod client;
mod health;
mod stretches;
mod tape;

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::{
    sync::Semaphore,
    task::spawn_blocking,
    time::{Instant, sleep, sleep_until},
};
use tracing::{info, warn};
use utoipa::ToSchema;

use self::{
    client::{Client, Failure, Remedy},
    health::{Health, Tries},
};
pub use self::{
    client::{Clip, Fields, USER_AGENT},
    stretches::{Cutter, Stretch},
    tape::Tape,
};
use crate::{
    config::{Config, Endpoint, Token, TranscriberConfig},
    diarize::Millis,
    engine::Priority,
    metrics::Metrics,
    words::Passage,
};

/// How many of one stream's stretches are sent at a time.
pub const AT_ONCE: usize = 4;

/// See the module's description.
pub struct Transcriber {
    client: Client,
    config: TranscriberConfig,
    pub metrics: Arc<Metrics>,
    /// For requests under way.
    places: Arc<Semaphore>,
    /// A quarter as many, which is all that audio gets that is not live.
    backlog_places: Arc<Semaphore>,
    health: Mutex<Health>,
}

/// The daemon's transcriber.
#[derive(Serialize, ToSchema)]
pub struct TranscriberStatus {
    /// Where speech is sent, without any password or query.
    url: String,
    model: String,
    /// Why the last request failed, if it did.
    error: Option<String>,
}

impl Transcriber {
    /// The configured one, if any. It reads the key, and sends nothing.
    pub fn of(config: &Config, metrics: &Arc<Metrics>) -> anyhow::Result<Option<Arc<Self>>> {
        let config = &config.transcriber;
        let Some(endpoint) = config.url.clone() else { return Ok(None) };
        let key = Token::of_transcriber(config.key_file.as_deref())?;
        let requests = config.requests.get();
        Ok(Some(Arc::new(Self {
            client: Client::new(endpoint, key, requests),
            config: config.clone(),
            metrics: metrics.clone(),
            places: Arc::new(Semaphore::new(requests)),
            backlog_places: Arc::new(Semaphore::new(requests.div_ceil(4))),
            health: Mutex::new(Health::new(Instant::now())),
        })))
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.client.endpoint
    }

    /// How much of one stream's speech may wait for its words.
    pub fn most_waiting(&self) -> Millis {
        Millis::from_seconds(self.config.backlog_seconds.get())
    }

    pub fn status(&self) -> TranscriberStatus {
        let (url, model) = (self.endpoint().to_string(), self.config.model.clone());
        TranscriberStatus { url, model, error: self.health.lock().error.clone() }
    }

    /// What to send with a stream's speech: the operator's settings, and the stream's own `hints`.
    pub fn fields(&self, hints: Fields) -> Arc<Fields> {
        let has_language = hints.iter().any(|(name, _)| name.starts_with("language"));
        let language = self.config.language.clone().filter(|_| !has_language);
        let settings = [("model", Some(self.config.model.clone())), ("language", language)];
        let settings = settings.into_iter().filter_map(|(name, value)| Some((name, value?)));
        Arc::new(settings.chain(hints).filter(|(_, value)| !value.is_empty()).collect())
    }

    /// The words of a clip that has waited `since` then. The error is a sentence for people.
    ///
    /// It waits for as long as the server works through its queue, and gives up once that has
    /// answered nobody for the timeout. So all that wait for a hung server fail together.
    pub async fn transcribe(
        self: &Arc<Self>,
        clip: Clip,
        fields: Arc<Fields>,
        priority: Priority,
        since: Instant,
    ) -> Result<Passage, String> {
        let timeout = self.config.timeout_seconds.duration();
        let deadline = || self.health.lock().answered_at.max(since) + timeout;
        let stalled = async {
            while deadline() > Instant::now() {
                sleep_until(deadline()).await;
            }
        };
        tokio::select! {
            biased;
            () = stalled => {
                let cause = format!("has transcribed nothing for {timeout:?} (timeout_seconds)");
                let error = self.health.lock().error.clone();
                Err(error.unwrap_or_else(|| self.failed(&cause)))
            }
            outcome = self.keep_asking(Arc::new(clip), fields, priority) => outcome,
        }
    }

    /// Asks once, about a second of a hum. Returns whether the server can be asked for word times.
    pub fn probe(&self) -> Result<bool, String> {
        let hum = (0..16_000).map(|at| (3_000.0 * (f64::from(at) / 12.0).sin()) as i16);
        let (start, speech) = (Millis(0), Millis(0)..Millis(1_000));
        let clip = Clip { samples: hum.collect(), start, speech, channel: None };
        let asked =
            self.ask(&clip, &self.fields(Fields::new()), self.config.timeout_seconds.duration());
        asked.map_err(|failure| self.sentence(&failure.cause))?;
        Ok(self.health.lock().gives_times(Instant::now()))
    }

    /// Whether others on the network could read the key.
    pub fn sends_key_in_clear(&self) -> bool {
        let is_plain = self.endpoint().expose().scheme() == "http" && !self.endpoint().is_local();
        is_plain && self.client.key.is_some()
    }

    async fn keep_asking(
        self: &Arc<Self>,
        clip: Arc<Clip>,
        fields: Arc<Fields>,
        priority: Priority,
    ) -> Result<Passage, String> {
        let mut tries = Tries::default();
        loop {
            let failure = match self.ask_in_turn(clip.clone(), fields.clone(), priority).await {
                Ok(passage) => return Ok(passage),
                Err(failure) => failure,
            };
            let wait = self.health.lock().retry(failure.remedy, &mut tries, Instant::now());
            sleep(wait.ok_or_else(|| self.sentence(&failure.cause))?).await;
        }
    }

    /// A request cannot be called back, so it keeps its place even if nobody waits for it any more.
    async fn ask_in_turn(
        self: &Arc<Self>,
        clip: Arc<Clip>,
        fields: Arc<Fields>,
        priority: Priority,
    ) -> Result<Passage, Failure> {
        let backlog_place = match priority {
            Priority::Live => None,
            Priority::Backlog => self.backlog_places.clone().acquire_owned().await.ok(),
        };
        let places = (backlog_place, self.places.clone().acquire_owned().await);
        let quiet_until = || self.health.lock().quiet_until;
        while quiet_until() > Instant::now() {
            sleep_until(quiet_until()).await;
        }
        // A server such as whisper.cpp's takes one request at a time.
        let under_way = self.config.requests.get() - self.places.available_permits();
        let patience = self.config.timeout_seconds.duration() * under_way.min(AT_ONCE) as u32;
        let this = self.clone();
        let asked = spawn_blocking(move || {
            let (_places, began) = (places, Instant::now());
            let outcome = this.ask(&clip, &fields, patience);
            this.metrics.transcriber_time.observe(began.elapsed().as_secs_f64());
            match &outcome {
                Ok(_) => this.answered(),
                Err(failure) => drop(this.failed(&failure.cause)),
            }
            outcome
        });
        let cause = "gave an answer that the daemon failed on".into();
        asked.await.unwrap_or(Err(Failure { remedy: Remedy::None, cause }))
    }

    /// Asks for word times, and if that is refused for the text alone.
    fn ask(&self, clip: &Clip, fields: &Fields, patience: Duration) -> Result<Passage, Failure> {
        let with_times = self.health.lock().gives_times(Instant::now());
        match self.client.ask(clip, fields, with_times, patience) {
            Err(Failure { remedy: Remedy::AskForLess, .. }) if with_times => {
                let passage = self.client.ask(clip, fields, false, patience)?;
                self.health.lock().refused_times(Instant::now());
                Ok(passage)
            }
            outcome => outcome,
        }
    }

    fn answered(&self) {
        if self.health.lock().answered(Instant::now()) {
            info!("{}", self.sentence("answers again"));
        }
    }

    /// The log has only the first of a spell of failures.
    fn failed(&self, cause: &str) -> String {
        let error = self.sentence(cause);
        self.metrics.transcriber_failures.inc();
        if self.health.lock().error.replace(error.clone()).is_none() {
            warn!("{error}");
        }
        error
    }

    fn sentence(&self, predicate: &str) -> String {
        format!("the transcriber at {} {predicate}", self.endpoint())
    }
}
