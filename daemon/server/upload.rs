//! Request bodies, and the blocking work on them, within bounds that hold for all requests together.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{BodyDataStream, Bytes},
    extract::{FromRequest, Request},
    http::{header, request::Parts},
};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{App, form};
use crate::{
    clock::within,
    config::Limits,
    protocol::{Code, Problem},
};

/// Memory for bodies, as a multiple of the largest one.
const LARGEST_AT_ONCE: usize = 4;
/// Jobs at once in each [`Lane`], so that most cores stay with the streams.
const JOBS_AT_ONCE: usize = 2;
/// A client that sends nothing of its body for this long has gone.
const STALL: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is read and dropped. Most clients send all before they read,
/// and would see a reset connection instead of the refusal.
const DISCARD: Duration = Duration::from_secs(3);
/// A body up to this size takes about a millisecond to parse.
const SMALL: usize = 128 << 10;

/// What uploads share.
pub(super) struct Uploads {
    bytes: Arc<Semaphore>,
    most_bytes: usize,
    small: Lane,
    large: Lane,
    /// For the voices' file, which another daemon may keep locked for seconds.
    pub disk: Lane,
    /// Each holds its decoded recording.
    pub enrolments: Semaphore,
}

impl Uploads {
    pub fn new(limits: &Limits) -> Self {
        let most_bytes = LARGEST_AT_ONCE * limits.body_bytes.get();
        Self {
            bytes: Arc::new(Semaphore::new(most_bytes)),
            most_bytes,
            small: Lane::new(),
            large: Lane::new(),
            disk: Lane::new(),
            enrolments: Semaphore::new(JOBS_AT_ONCE),
        }
    }

    pub fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Problem> {
        self.bytes.clone().try_acquire_many_owned(bytes as u32).map_err(|_| {
            Problem::new(Code::Full, "other uploads fill the memory for them; try again later")
        })
    }

    /// A reply that keeps its request's share of the memory, or more, until the client has read it.
    pub fn hold(&self, reply: String, mut share: OwnedSemaphorePermit) -> Result<Bytes, Problem> {
        struct Held {
            reply: String,
            _share: OwnedSemaphorePermit,
        }
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                self.reply.as_bytes()
            }
        }
        share.merge(
            self.take(reply.len().min(self.most_bytes).saturating_sub(share.num_permits()))?,
        );
        Ok(Bytes::from_owner(Held { reply, _share: share }))
    }

    /// The lane for work on a body this long: a live caption never waits behind a day's transcript.
    pub fn lane(&self, bytes: usize) -> &Lane {
        if bytes <= SMALL { &self.small } else { &self.large }
    }
}

/// A queue for blocking work.
pub(super) struct Lane(Arc<Semaphore>);

impl Lane {
    fn new() -> Self {
        Self(Arc::new(Semaphore::new(JOBS_AT_ONCE)))
    }

    /// Runs `work` off the async threads. Once begun it is finished, even if the client hangs up.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let place = self.0.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _place = place;
            work()
        });
        done.await.map_err(|_| Problem::new(Code::Fault, "the daemon failed on this request"))?
    }
}

/// A whole body, or the file in a multipart form. No other content type matters: `curl -d` calls
/// everything a URL-encoded form.
pub(super) struct Upload {
    pub bytes: Vec<u8>,
    /// Its part of the memory for bodies. Keep it for as long as anything made from the body.
    pub share: OwnedSemaphorePermit,
}

impl FromRequest<Arc<App>> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let (head, mut body) = Incoming::of(request);
        let limit = app.config.limits.body_bytes.get();
        let declared = head.headers.get(header::CONTENT_LENGTH);
        let too_long = declared.and_then(|length| length.to_str().ok()?.parse().ok()) > Some(limit);
        let upload = match too_long {
            true => Err(too_large(limit)),
            false => Self::read(&mut body, limit, &app.uploads).await,
        };
        let upload = body.answer(upload).await;
        let Some(boundary) = form::boundary(&head.headers) else { return upload };
        let Self { bytes, share } = upload?;
        let lane = app.uploads.lane(bytes.len());
        lane.run(|| Ok(Self { bytes: form::file(bytes, boundary)?, share })).await
    }
}

/// A request's body as it comes.
pub(super) struct Incoming {
    chunks: BodyDataStream,
    /// A client that has sent `Expect` waits until its body is asked for.
    is_sending: bool,
}

impl Incoming {
    pub fn of(request: Request) -> (Parts, Self) {
        let (head, body) = request.into_parts();
        let is_sending = !head.headers.contains_key(header::EXPECT);
        (head, Self { chunks: body.into_data_stream(), is_sending })
    }

    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>, Problem> {
        self.is_sending = true;
        let stalled = || Problem::bad_request("the rest of the body did not come");
        let chunk = within(STALL, self.chunks.next()).await.ok_or_else(stalled)?;
        chunk.transpose().map_err(|error| Problem::bad_request(format!("body: {error}")))
    }

    /// Passes an outcome on. Before a refusal it reads and drops the rest of the body, for a while.
    pub async fn answer<T>(mut self, outcome: Result<T, Problem>) -> Result<T, Problem> {
        if outcome.is_err() && self.is_sending {
            let rest = async { while let Some(Ok(_)) = self.chunks.next().await {} };
            let _ = timeout(DISCARD, rest).await;
        }
        outcome
    }
}

fn too_large(limit: usize) -> Problem {
    Problem::new(Code::TooLarge, format!("the body is over {limit} bytes (limits.body_bytes)"))
}

impl Upload {
    async fn read(body: &mut Incoming, limit: usize, memory: &Uploads) -> Result<Self, Problem> {
        let mut upload = Self { bytes: Vec::new(), share: memory.take(0)? };
        while let Some(chunk) = body.next_chunk().await? {
            if upload.bytes.len() + chunk.len() > limit {
                return Err(too_large(limit));
            }
            upload.share.merge(memory.take(chunk.len())?);
            upload.bytes.extend_from_slice(&chunk);
        }
        Ok(upload)
    }

    /// The text of a body that has no reason to be large.
    pub fn small_text(&self) -> Result<String, Problem> {
        if self.bytes.len() > SMALL {
            return Err(Problem::new(Code::TooLarge, format!("the JSON is over {SMALL} bytes")));
        }
        let not_text = |cause| Problem::bad_request(format!("the body {cause}"));
        Ok(crate::text::decode(&self.bytes).map_err(not_text)?.into_owned())
    }

    /// The same, parsed.
    pub fn small_json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_json::from_str(&self.small_text()?)
            .map_err(|error| Problem::bad_request(format!("the body's JSON: {error}")))
    }
}
