//! A whole recording in, its turns out. Meanwhile it is an ordinary stream.
//!
//! The `body` goes into a `spool`, from which a thread decodes it no faster than it is labelled.

mod body;
mod spool;

use std::{sync::Arc, thread};

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use utoipa::{IntoParams, ToSchema};

pub(super) use self::body::Beside;
use super::{
    App,
    extract::{Id, Query},
    form::{self, FileForm},
    streams::{TurnsFormat, show_turns},
    upload::Incoming,
};
use crate::{
    audio::{Encoding, Recording, Resampler, SAMPLE_RATE},
    config::Limits,
    diarize::Millis,
    protocol::{
        Code, EndReason, Event, Latency, MaxSpeakers, Problem, Requested, Separation, StreamId,
        Turns, Warning, WarningCode,
    },
    stream::{self, Source, Stream, Streams, Subscription},
};

/// The longest recording. A few bytes can stand for hours of silence.
const MOST_HOURS: u64 = 48;

/// What uploads of recordings share.
pub(super) struct Recordings {
    /// Each has a thread.
    places: Arc<Semaphore>,
    /// Bytes in the spools.
    room: Arc<Semaphore>,
    most_bytes: usize,
}

impl Recordings {
    pub fn new(limits: &Limits) -> Self {
        let (places, most_bytes) =
            (Arc::new(Semaphore::new(limits.uploads.get())), limits.upload_bytes.get());
        Self { places, room: Arc::new(Semaphore::new(most_bytes)), most_bytes }
    }

    /// A place for one more recording, and the two ends of its spool.
    pub fn admit(
        &self,
        headers: &HeaderMap,
    ) -> Result<(OwnedSemaphorePermit, spool::Writer, spool::Reader), Problem> {
        let declared = headers.get(header::CONTENT_LENGTH);
        if declared.and_then(|it| it.to_str().ok()?.parse().ok()) > Some(self.most_bytes) {
            return Err(body::too_large(self.most_bytes));
        }
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            let message =
                "too many recordings are being labelled (limits.uploads); try again later";
            Problem::new(Code::Full, message)
        })?;
        let (writer, reader) = spool::open().map_err(body::cannot_spool)?;
        Ok((place, writer, reader))
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct RecordingQuery {
    /// Each channel or sound track has its own speakers.
    multichannel: bool,
    /// With `multichannel`, the name of each channel's speakers, with commas between.
    channel_names: String,
    latency: Option<Latency>,
    num_speakers: Option<MaxSpeakers>,
    min_speakers: Option<MaxSpeakers>,
    max_speakers: Option<MaxSpeakers>,
    separation: Option<Separation>,
    /// Also have it transcribed. The reply waits for the words, which `/transcript` then has.
    transcribe: bool,
    format: TurnsFormat,
    /// In RTTM, speakers who have a name go by it.
    names: bool,
}

impl RecordingQuery {
    fn requested(&self) -> Result<Requested, Problem> {
        let bad_names = |cause| Problem::bad_request(format!("query: channel_names: {cause}"));
        let requested = Requested {
            encoding: Some(Encoding::F32le),
            multichannel: self.multichannel,
            channel_names: self.channel_names.parse().map_err(bad_names)?,
            latency: self.latency,
            num_speakers: self.num_speakers,
            min_speakers: self.min_speakers,
            max_speakers: self.max_speakers,
            separation: self.separation,
            transcribe: self.transcribe,
            ..Requested::default()
        };
        requested.check_counts().map(|()| requested)
    }
}

/// A recording's turns.
#[derive(Serialize, ToSchema)]
struct Uploaded {
    #[serde(flatten)]
    turns: Turns,
    /// Only if some of the recording could not be read, or transcribed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
}

/// Labels a whole recording, and answers when that is done.
#[utoipa::path(put, path = "/v1/streams/{id}/audio", operation_id = "put_recording",
    params(("id" = StreamId, Path), RecordingQuery),
    request_body(content(("application/octet-stream"), (FileForm = "multipart/form-data"))),
    responses((status = 200, description = "The turns, as `format` asks",
        content((Uploaded = "application/json"), (String = "text/plain")))))]
pub(super) async fn upload(
    State(app): State<Arc<App>>,
    Id(id): Id,
    query: Result<Query<RecordingQuery>, Problem>,
    request: Request,
) -> Result<Response, Problem> {
    let (head, mut body) = Incoming::of(request);
    let outcome = async {
        let (Query(query), recordings) = (query?, &app.recordings);
        let options = query.requested()?;
        let streams = app.streams_when_ready().await?;
        streams.check_free(&id)?;
        let (_place, writer, reader) = recordings.admit(&head.headers)?;
        let request =
            stream::Request { source: Source::Upload, ..stream::Request::new(id.clone(), options) };
        let (_room, uploaded) = tokio::try_join!(
            biased;
            recordings.receive(&mut body, form::boundary(&head.headers), writer, Beside::NOTHING),
            label(streams, request, reader),
        )?;
        Ok(match query.format {
            TurnsFormat::Json => Json(uploaded).into_response(),
            format => show_turns(&id, uploaded.turns, format, query.names),
        })
    };
    let outcome = outcome.await;
    body.answer(outcome).await
}

/// The same, for clients that post forms.
#[utoipa::path(post, path = "/v1/streams/{id}/audio", operation_id = "post_recording",
    params(("id" = StreamId, Path), RecordingQuery),
    request_body(content(("application/octet-stream"), (FileForm = "multipart/form-data"))),
    responses((status = 200, description = "The turns, as `format` asks",
        content((Uploaded = "application/json"), (String = "text/plain")))))]
#[expect(dead_code, reason = "it carries the attribute")]
pub(super) fn post() {}

async fn label(
    streams: Arc<Streams>,
    request: stream::Request,
    file: spool::Reader,
) -> Result<Uploaded, Problem> {
    let (mut held, ended) = begin(streams, request, file).await?;
    ended.await?;
    held.is_wanted = true;
    Ok(Uploaded { turns: held.stream.turns(Millis(0), Millis::MAX), warnings: held.losses() })
}

/// Opens the recording and its stream. The future feeds that, and returns once it has ended.
pub(super) async fn begin(
    streams: Arc<Streams>,
    mut request: stream::Request,
    file: spool::Reader,
) -> Result<(Held, impl Future<Output = Result<(), Problem>>), Problem> {
    let failed = || Problem::new(Code::Fault, "the daemon failed on this recording");
    let ((opened, channels), (decoded, mut chunks)) = (oneshot::channel(), mpsc::channel(8));
    let multichannel = request.options.multichannel;
    let decoder = move || match open(file, multichannel) {
        Ok(recording) => {
            let _ = opened.send(Ok(recording.channels()));
            let _ = decoded.blocking_send(decode(recording, &decoded).map(|()| None));
        }
        Err(error) => drop(opened.send(Err(unreadable(error)))),
    };
    thread::Builder::new().name("upload".into()).spawn(decoder).map_err(|_| failed())?;
    request.options.channels = Some(channels.await.map_err(|_| failed())??);

    // On a task of its own, so that a client who hangs up now leaves no stream without its guard.
    let attach = tokio::spawn(async move {
        let (sender, subscription) = streams.attach(request).await?;
        let held = Held { streams, stream: subscription.stream().clone(), is_wanted: false };
        Ok::<_, Problem>((held, sender, subscription))
    });
    let (held, sender, subscription) = attach.await.map_err(|_| failed())??;
    let stream = held.stream.clone();
    let feed = async move {
        while let Some(Chunk { samples, faults }) = chunks.recv().await.ok_or_else(failed)?? {
            faults.into_iter().for_each(|faults| stream.warn(WarningCode::DamagedFile, faults));
            // If the stream takes no more, its subscription says why.
            if sender.samples(&samples).await.is_err() {
                break;
            }
        }
        let _ = sender.end().await;
        Ok(())
    };
    Ok((held, async move { tokio::try_join!(feed, ended(&subscription)).map(|_| ()) }))
}

/// Deletes the stream when it is dropped, unless that is wanted: part of a recording's turns could
/// pass for all.
pub(super) struct Held {
    streams: Arc<Streams>,
    stream: Arc<Stream>,
    is_wanted: bool,
}

impl Held {
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The warnings that say what the result lacks.
    pub fn losses(&self) -> Vec<Warning> {
        let mut warnings = self.stream.report().warnings;
        warnings.retain(|it| {
            [WarningCode::DamagedFile, WarningCode::NotTranscribed].contains(&it.code)
        });
        warnings
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A daemon that is stopping can erase no more. Its next start does that.
        if !self.is_wanted && !self.streams.is_stopping() {
            let (streams, stream) = (self.streams.clone(), self.stream.clone());
            tokio::spawn(async move { streams.delete(&stream).await });
        }
    }
}

/// Returns once the whole recording is labelled.
async fn ended(subscription: &Subscription) -> Result<(), Problem> {
    loop {
        let delivery = subscription.next().await;
        let Some(closed) = delivery.close else { continue };
        closed?;
        return match delivery.events.last().map(|event| &**event) {
            Some(Event::Ended { reason: EndReason::End, .. }) => Ok(()),
            Some(Event::Ended { reason: EndReason::Deleted, .. }) => Err(Problem::new(
                Code::NotFound,
                "the stream was deleted while it was being labelled",
            )),
            _ => Err(Problem::bad_request(
                "the recording gave no sound for too long (limits.idle_seconds)",
            )),
        };
    }
}

fn open(file: spool::Reader, multichannel: bool) -> anyhow::Result<Recording> {
    let recording = Recording::from_source(Box::new(file))?;
    if multichannel { recording.unmixed() } else { Ok(recording) }
}

struct Chunk {
    /// At 16 kHz.
    samples: Vec<f32>,
    /// All that is wrong with the file so far, whenever that has grown.
    faults: Option<String>,
}

/// `None` at the end.
type Decoded = Result<Option<Chunk>, Problem>;

/// Stops early if nobody takes its samples.
fn decode(mut recording: Recording, decoded: &mpsc::Sender<Decoded>) -> Result<(), Problem> {
    let mut resampler = Resampler::interleaved(recording.sample_rate(), recording.channels());
    let mut left = MOST_HOURS * 3_600 * u64::from(SAMPLE_RATE) * u64::from(recording.channels());
    let mut told = 0;
    loop {
        let (mut chunk, samples) = (Vec::new(), recording.read().map_err(unreadable)?);
        let is_last = samples.is_none();
        match samples {
            Some(samples) => resampler.push(samples, &mut chunk),
            None => resampler.finish(&mut chunk),
        }
        left = left.checked_sub(chunk.len() as u64).ok_or_else(|| {
            Problem::new(Code::TooLarge, format!("the recording is over {MOST_HOURS} hours long"))
        })?;
        let all = recording.warnings();
        let faults = (std::mem::replace(&mut told, all.len()) < all.len()).then(|| all.join("; "));
        if decoded.blocking_send(Ok(Some(Chunk { samples: chunk, faults }))).is_err() || is_last {
            return Ok(());
        }
    }
}

fn unreadable(error: anyhow::Error) -> Problem {
    Problem::bad_request(format!("{error:#}"))
}
