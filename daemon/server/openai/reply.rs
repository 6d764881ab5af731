//! Transcripts and their events in OpenAI's shapes.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    form::{Form, ResponseFormat},
    segments::{Segment, Segments},
};
use crate::{
    diarize::Millis,
    protocol::Problem,
    server::recording::Held,
    stream::Stream,
    words::{Excerpt, Format, Labelled},
};

/// OpenAI's `Transcription`, `TranscriptionDiarized` or `TranscriptionVerbose`. Their other fields
/// are as OpenAI describes them.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the body")]
pub(super) struct Transcription {
    text: String,
}

/// Of a stream that has ended, and all its words.
pub(super) fn whole(
    held: &Held,
    excerpt: &Excerpt,
    mut segments: Segments,
    form: &Form,
    language: Option<String>,
) -> Result<Response, Problem> {
    let stream = held.stream();
    let (words, duration) = (excerpt.words(), stream.labelled());
    let mut all = segments.add(&words);
    all.extend(segments.close());
    let mut reply = json!({
        "text": segments.text(),
        "usage": {"type": "duration", "seconds": duration.seconds().ceil() as u64},
    });
    if let losses @ [_, ..] = &held.losses()[..] {
        reply["warnings"] = json!(losses);
    }
    match form.format {
        ResponseFormat::Text => return Ok(format!("{}\n", segments.text()).into_response()),
        ResponseFormat::Srt => return subtitles(stream, &segments, Format::Srt),
        ResponseFormat::Vtt => return subtitles(stream, &segments, Format::Vtt),
        ResponseFormat::Json => return Ok(Json(reply).into_response()),
        ResponseFormat::DiarizedJson => reply["segments"] = all.iter().map(diarized).collect(),
        ResponseFormat::VerboseJson => {
            reply["language"] = language.as_deref().unwrap_or("unknown").into();
            reply["segments"] = all.iter().map(verbose).collect();
            if form.with_words {
                let word = |it: &Labelled| {
                    let speaker = segments.label(it);
                    json!({"word": it.word, "start": it.start, "end": it.end, "speaker": speaker})
                };
                reply["words"] = words.iter().map(word).collect();
            }
        }
    }
    (reply["task"], reply["duration"]) = ("transcribe".into(), json!(duration));
    Ok(Json(reply).into_response())
}

/// The events of these segments, and the last event if the whole `text` is known.
pub(super) fn events(segments: &[Segment], text: Option<&str>, format: ResponseFormat) -> String {
    let mut events = Vec::new();
    for segment in segments {
        let mut delta = json!({"type": "transcript.text.delta", "delta": segment.delta});
        let whole = (format == ResponseFormat::DiarizedJson).then(|| diarized(segment));
        whole.iter().for_each(|whole| delta["segment_id"] = whole["id"].clone());
        events.extend([delta].into_iter().chain(whole));
    }
    events.extend(text.map(|text| json!({"type": "transcript.text.done", "text": text})));
    events.iter().map(event).collect()
}

/// A server-sent event. JSON has no line break that could end it early.
pub(super) fn event(data: &impl Serialize) -> String {
    format!("data: {}\n\n", json!(data))
}

fn diarized(Segment { index, speaker, start, end, delta }: &Segment) -> Value {
    json!({
        "type": "transcript.text.segment", "id": format!("seg_{index}"),
        "start": start, "end": end, "text": delta.trim_start(), "speaker": speaker,
    })
}

/// The schema requires Whisper's inner figures. These values mark no segment as doubtful.
fn verbose(Segment { index, speaker, start, end, delta }: &Segment) -> Value {
    json!({
        "id": index, "start": start, "end": end, "text": delta, "speaker": speaker,
        "seek": 0, "tokens": [], "temperature": 0.0, "avg_logprob": 0.0,
        "compression_ratio": 0.0, "no_speech_prob": 0.0,
    })
}

/// Speakers go by the same letters as in segments.
fn subtitles(stream: &Stream, segments: &Segments, format: Format) -> Result<Response, Problem> {
    for (&speaker, letters) in segments.letters() {
        // It fails only for the words that have no speaker.
        let _ = stream.name(speaker, letters.parse().ok());
    }
    stream.transcript(Millis(0), Millis::MAX).write(format).map(String::into_response)
}
