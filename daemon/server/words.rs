//! A transcriber's words in, the same words with speakers out; and the words that a stream keeps.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::{HeaderName, StatusCode, header},
    response::IntoResponse,
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    App,
    extract::{Id, Query, Ready},
    streams::{Time, stretch},
    upload::Upload,
};
use crate::{
    diarize::Millis,
    protocol::{Problem, StreamId, Turns},
    ranged::ranged,
    stream::Stream,
    words::{Attributed, Format, Offset, Transcribed, Transcript},
};

ranged! {
    /// The longest to wait for labels, in seconds.
    Wait(f64), 0.0..=60.0, "seconds"
}

/// Covers a word that has only just been spoken, at any latency.
const DEFAULT_WAIT: f64 = 5.0;
/// About, in JSON.
const BYTES_A_WORD: usize = 100;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct WordsQuery {
    /// Seconds to add to the words' times. Default: 0.
    offset: Option<Offset>,
    /// The longest to wait for the labels to reach the last word: 0 to 60 seconds. Default: 5.
    wait: Option<Wait>,
    format: Format,
    /// Also keep the words with the stream, in the place of those kept for the same stretch.
    keep: bool,
}

/// Gives timed words their speakers.
#[utoipa::path(post, path = "/v1/streams/{id}/words", operation_id = "attribute_words",
    params(("id" = StreamId, Path), WordsQuery),
    request_body(content = serde_json::Value, content_type = "application/json",
        description = "A list of timed words or segments, or a transcriber's JSON, SRT, WebVTT or CTM",
        example = json!([{"word": "Hello", "start": 6.7, "end": 7.1}])),
    responses((status = 200, description = "The words, as `format` asks", content(
        (Attributed = "application/json"), (String = "text/plain"), (String = "text/vtt"),
        (String = "application/x-subrip"))),
        (status = 202, description = "The same, but the kept words are not on disk yet", content(
        (Attributed = "application/json"), (String = "text/plain"), (String = "text/vtt"),
        (String = "application/x-subrip")))))]
pub(super) async fn attribute(
    State(app): State<Arc<App>>,
    Ready(streams): Ready,
    Id(id): Id,
    Query(WordsQuery { offset, wait, format, keep }): Query<WordsQuery>,
    Upload { bytes, share }: Upload,
) -> Result<impl IntoResponse, Problem> {
    let stream = streams.get(&id)?;
    let (lane, max_words) = (app.uploads.lane(bytes.len()), app.config.limits.words.get());
    let transcript =
        Arc::new(lane.run(move || Transcript::parse(&bytes, offset, max_words)).await?);
    transcript.check_channels(stream.channels_apart())?;

    let store = async {
        if !keep {
            return Ok(true);
        }
        let (transcript, keeper) = (transcript.clone(), stream.clone());
        lane.run(move || keeper.keep_posted(transcript.passages())).await?;
        Ok::<_, Problem>(streams.save(&stream).await)
    };
    let answer = async {
        let wait = Duration::from_secs_f64(wait.map_or(DEFAULT_WAIT, Wait::get));
        let _ = tokio::time::timeout(wait, stream.labelled_to(transcript.span().1)).await;
        let (transcript, stream) = (transcript.clone(), stream.clone());
        let write = move || transcript.attribute(&turns_around(&transcript, &stream), format);
        app.uploads.hold(lane.run(write).await?, share)
    };
    // Words are kept without waiting for their labels, unless a speaker's name could refuse them.
    let (reply, is_saved) = match format {
        Format::Srt => (answer.await?, store.await?),
        _ => tokio::try_join!(answer, store)?,
    };
    let status = if is_saved { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, content_type(format), reply))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct TranscriptQuery {
    /// Only words that begin at this time or later.
    from: Option<Time>,
    /// Only words that begin before this time.
    to: Option<Time>,
    format: Format,
}

/// Gives a stream's kept words, with their speakers as of now.
#[utoipa::path(get, path = "/v1/streams/{id}/transcript", operation_id = "get_transcript",
    params(("id" = StreamId, Path), TranscriptQuery),
    responses((status = 200, description = "The words, as `format` asks", content(
        (Transcribed = "application/json"), (String = "text/plain"), (String = "text/vtt"),
        (String = "application/x-subrip")))))]
pub(super) async fn transcript(
    State(app): State<Arc<App>>,
    Ready(streams): Ready,
    Id(id): Id,
    Query(TranscriptQuery { from, to, format }): Query<TranscriptQuery>,
) -> Result<impl IntoResponse, Problem> {
    let (from, to) = stretch(from, to)?;
    let excerpt = streams.get(&id)?.transcript(from, to);
    let lane = app.uploads.lane(BYTES_A_WORD * excerpt.size());
    let reply = lane.run(move || excerpt.write(format)).await?;
    Ok((content_type(format), app.uploads.hold(reply, app.uploads.take(0)?)?))
}

fn content_type(format: Format) -> [(HeaderName, &'static str); 1] {
    let content_type = match format {
        Format::Json => "application/json",
        Format::Text => "text/plain; charset=utf-8",
        Format::Vtt => "text/vtt; charset=utf-8",
        Format::Srt => "application/x-subrip; charset=utf-8",
    };
    [(header::CONTENT_TYPE, content_type)]
}

/// A caption needs the turns near it, and not all those of a stream that has run for months.
fn turns_around(transcript: &Transcript, stream: &Stream) -> Turns {
    const NEAR: Millis = Millis(60_000);
    let (start, end) = transcript.span();
    let near = stream.turns(start - NEAR, end + NEAR);
    if near.turns.is_empty() { stream.turns(Millis(0), Millis::MAX) } else { near }
}
