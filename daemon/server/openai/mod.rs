//! OpenAI's route for transcriptions, with speakers.
//!
//! The `form`'s file is labelled and transcribed as any upload is, in a stream that is never saved
//! and goes with the reply. Its words become `segments`, which `reply` writes in OpenAI's shapes.

mod errors;
mod form;
mod reply;
mod segments;

use std::{convert::Infallible, sync::Arc};

use axum::{
    body::Body,
    extract::{Request, State},
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio::sync::{OwnedSemaphorePermit, watch};

pub(super) use self::errors::reshape;
use self::{
    errors::{OpenaiError, Refusal},
    form::{Form, Reference, ResponseFormat, TranscriptionForm},
    reply::Transcription,
    segments::Segments,
};
use super::{
    App,
    recording::{self, Beside, Held},
    upload::Incoming,
};
use crate::{
    diarize::Millis,
    protocol::{Code, Problem, StreamId},
    stream::{self as streams, Recogniser, Source, Streams, Transcribed},
    transcriber::USER_AGENT,
    voices::{self, Gallery},
    words::Excerpt,
};

pub(super) const PATH: &str = "/v1/audio/transcriptions";
/// Room for a dozen references of 10 s as a sound card records them.
const BESIDE_THE_FILE: u64 = 32 << 20;
/// A segment that is streamed cannot be taken back, so it waits until the labels are this far on.
/// By then a newcomer has their own id.
const HINDSIGHT: Millis = Millis(15_000);

/// Transcribes a recording, with speakers, as OpenAI's route of this name does.
#[utoipa::path(post, path = "/v1/audio/transcriptions", operation_id = "create_transcription",
    request_body(content = TranscriptionForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The transcript, as `response_format` and `stream` ask",
            content((Transcription = "application/json"), (String = "text/plain"),
                (String = "text/event-stream"))),
        (status = "default", description = "An error", body = OpenaiError)))]
pub(super) async fn transcribe(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (job, form) = Job::begin(&app, request).await?;
    let segments = Segments::new(&form.references);
    Ok(match form.stream {
        true => streamed(job, segments, form.format).await?,
        false => whole(&app, job, segments, form).await?,
    })
}

async fn whole(
    app: &App,
    mut job: Job,
    segments: Segments,
    form: Form,
) -> Result<Response, Problem> {
    while job.advance().await?.is_some() {}
    let language = form.language().or(app.config.transcriber.language.clone());
    let write = move || {
        let excerpt = job.excerpt(Millis(0), Millis::MAX)?;
        reply::whole(&job.held, &excerpt, segments, &form, language)
    };
    app.uploads.lane(usize::MAX).run(write).await
}

/// The head waits for the first events, so that most errors still have their status.
async fn streamed(
    job: Job,
    segments: Segments,
    format: ResponseFormat,
) -> Result<Response, Problem> {
    let next = move |state: Option<(Job, Segments, Millis)>| async move {
        let Some((mut job, mut segments, from)) = state else { return Ok(None) };
        let to = loop {
            match job.advance().await? {
                Some(settled) if settled <= from => {}
                settled => break settled,
            }
        };
        let mut done = segments.add(&job.excerpt(from, to.unwrap_or(Millis::MAX))?.words());
        done.extend(to.is_none().then(|| segments.close()).flatten());
        let events = reply::events(&done, to.is_none().then(|| segments.text()), format);
        Ok::<_, Problem>(Some((events, to.map(|to| (job, segments, to)))))
    };
    let events = stream::try_unfold(Some((job, segments, Millis(0))), next);
    let has_news = |events: &Result<String, Problem>| events.as_deref() != Ok("");
    let mut events = events.filter(move |events| std::future::ready(has_news(events))).boxed();
    let first = events.next().await.transpose()?;
    let rest = events.map(|events| events.unwrap_or_else(|problem| errors::event(&problem)));
    let body = Body::from_stream(stream::iter(first).chain(rest).map(Ok::<_, Infallible>));
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], body).into_response())
}

/// A recording that is being transcribed. Dropping it deletes its stream.
struct Job {
    held: Held,
    ended: BoxFuture<'static, Result<(), Problem>>,
    transcribed: watch::Receiver<Transcribed>,
    _room: [OwnedSemaphorePermit; 2],
}

impl Job {
    /// Takes the whole form first, as its file may come before the other fields.
    async fn begin(app: &App, request: Request) -> Result<(Self, Form), Refusal> {
        let (head, mut body) = Incoming::of(request);
        let mut fields = Vec::new();
        let received = async {
            let agent = head.headers.get(header::USER_AGENT);
            if agent.is_some_and(|agent| agent.as_bytes().starts_with(USER_AGENT.as_bytes())) {
                let message = "this is diarized, which cannot be a diarized's transcriber";
                return Err(Problem::bad_request(message));
            }
            form::check_query(head.uri.query().unwrap_or_default())?;
            let streams = app.streams_when_ready().await?;
            streams.transcriber()?;
            let boundary = super::form::boundary(&head.headers).ok_or_else(|| {
                Problem::bad_request("the body must be a form, as with `curl -F file=@FILE`")
            })?;
            let (place, writer, reader) = app.recordings.admit(&head.headers)?;
            let beside = Beside { most_bytes: BESIDE_THE_FILE, fields: Some(&mut fields) };
            let room = app.recordings.receive(&mut body, Some(boundary), writer, beside).await?;
            Ok((streams, reader, [place, room]))
        };
        let received = received.await;
        let (streams, file, _room) = body.answer(received).await?;

        let mut form = Form::of(fields)?;
        let request = streams::Request {
            source: Source::Openai,
            hints: form.hints.clone(),
            recogniser: recogniser(app, &streams, &mut form.references).await?,
            ..streams::Request::new(StreamId::fresh("openai"), form.options.clone())
        };
        let (held, ended) = recording::begin(streams, request, file).await.map_err(|problem| {
            let param = (problem.code == Code::BadRequest).then_some("file");
            Refusal { problem, param }
        })?;
        let transcribed = held.stream().transcribed();
        Ok((Self { held, ended: ended.boxed(), transcribed, _room }, form))
    }

    /// Waits for news. Returns up to when the words and their speakers are settled, or `None` once
    /// all are. OpenAI's shapes cannot show a gap, so the first one is an error.
    async fn advance(&mut self) -> Result<Option<Millis>, Problem> {
        let has_ended = tokio::select! {
            ended = &mut self.ended => ended.map(|()| true)?,
            _ = self.transcribed.changed() => false,
        };
        let Transcribed { to, loss, .. } = self.transcribed.borrow_and_update().clone();
        if let Some(loss) = loss {
            return Err(Problem::new(Code::TranscriberFailed, loss));
        }
        Ok((!has_ended).then(|| to.min(self.held.stream().labelled() - HINDSIGHT)))
    }

    fn excerpt(&self, from: Millis, to: Millis) -> Result<Excerpt, Problem> {
        let excerpt = self.held.stream().transcript(from, to);
        if excerpt.kept_from() > from {
            let message = "the recording has more than a stream keeps (limits.words, limits.turns)";
            return Err(Problem::new(Code::TooLarge, message));
        }
        Ok(excerpt)
    }
}

/// Knows the references' voices, and no others. It takes their recordings.
async fn recogniser(
    app: &App,
    streams: &Streams,
    references: &mut [Reference],
) -> Result<Option<Arc<dyn Recogniser>>, Refusal> {
    if references.is_empty() {
        return Ok(None);
    }
    let _turn = app.uploads.enrolments.acquire().await;
    let mut gallery = Gallery::default();
    for Reference { name, label, file } in references {
        let voice = async {
            app.voices.embedder()?;
            let file = std::mem::take(file);
            let recording = app.uploads.lane(usize::MAX).run(|| voices::decode(file)).await?;
            voices::main_voice_in(recording, streams.engine()).await
        };
        let voice = voice.await.map_err(|Problem { code, message }| Refusal {
            problem: Problem::new(code, format!("the reference for {label:?}: {message}")),
            param: Some(form::REFERENCES),
        })?;
        gallery.insert(name.clone(), voice);
    }
    Ok(Some(voices::recogniser_of(gallery, streams.engine().device())))
}
