//! A transcriber's words in, the same words with speakers out.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, http::header, response::IntoResponse};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    App,
    extract::{Id, Query, Ready},
    upload::{self, Upload},
};
use crate::{
    diarize::Millis,
    protocol::{Problem, StreamId},
    ranged::ranged,
    stream::{Stream, Turns},
    words::{Attributed, Format, Offset, Transcript},
};

ranged! {
    /// The longest to wait for labels, in seconds.
    Wait(f64), 0.0..=60.0, "seconds"
}

/// Covers a word that has only just been spoken, at any latency.
const DEFAULT_WAIT: f64 = 5.0;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct WordsQuery {
    /// Seconds to add to the words' times. Default: 0.
    offset: Option<Offset>,
    /// The longest to wait for the labels to reach the last word: 0 to 60 seconds. Default: 5.
    wait: Option<Wait>,
    format: Format,
}

/// Gives timed words their speakers.
#[utoipa::path(post, path = "/v1/streams/{id}/words", operation_id = "attribute_words",
    params(("id" = StreamId, Path), WordsQuery),
    request_body(content = serde_json::Value, content_type = "application/json",
        description = "A list of timed words or segments, or the JSON of Whisper, Deepgram or Vosk",
        example = json!([{"word": "Hello", "start": 6.7, "end": 7.1}])),
    responses((status = 200, description = "The words, as `format` asks", content(
        (Attributed = "application/json"), (String = "text/plain"), (String = "text/vtt"),
        (String = "application/x-subrip")))))]
pub(super) async fn attribute(
    State(app): State<Arc<App>>,
    Ready(streams): Ready,
    Id(id): Id,
    Query(WordsQuery { offset, wait, format }): Query<WordsQuery>,
    Upload { bytes, share }: Upload,
) -> Result<impl IntoResponse, Problem> {
    let stream = streams.get(&id)?;
    let (lane, max_words) = (app.uploads.lane(bytes.len()), app.config.limits.words.get());
    let parse = move || Transcript::parse(upload::text(&bytes)?.into_owned(), offset, max_words);
    let transcript = lane.run(parse).await?;

    let wait = Duration::from_secs_f64(wait.map_or(DEFAULT_WAIT, Wait::get));
    let _ = tokio::time::timeout(wait, stream.labelled_to(transcript.span().1)).await;
    let write = move || transcript.attribute(&turns_around(&transcript, &stream), format);
    let reply = lane.run(write).await?;

    let content_type = match format {
        Format::Json => "application/json",
        Format::Text => "text/plain; charset=utf-8",
        Format::Vtt => "text/vtt; charset=utf-8",
        Format::Srt => "application/x-subrip; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, content_type)], app.uploads.hold(reply, share)?))
}

/// A caption needs the turns near it, and not all those of a stream that has run for months.
fn turns_around(transcript: &Transcript, stream: &Stream) -> Turns {
    const NEAR: Millis = Millis(60_000);
    let (start, end) = transcript.span();
    let near = stream.turns(start - NEAR, end + NEAR);
    if near.turns.is_empty() { stream.turns(Millis(0), Millis::MAX) } else { near }
}
