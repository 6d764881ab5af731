//! Naming speakers, and the remembered voices.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App,
    extract::{Id, LastSegment, NoOptions, Query, Ready},
    form::FileForm,
    streams::once_saved,
    upload::Upload,
};
use crate::{
    diarize::SpeakerId,
    protocol::{Code, Name, Problem, StreamId},
    stream::Stream,
    voices::{self, Entry, Voice, Voices},
};

/// A name for a speaker.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Naming {
    /// `null` takes their name away.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(value_type = Option<Name>, required)]
    name: Option<String>,
    /// Also store the speaker's voice under this name, replacing any other.
    #[serde(default)]
    remember: bool,
}

/// A speaker and the name that they now have.
#[derive(Serialize, ToSchema)]
pub(super) struct Named {
    speaker: SpeakerId,
    #[schema(required)]
    name: Option<Name>,
    /// Whether this request stored the voice.
    remembered: bool,
}

/// Every remembered voice, by name.
#[derive(Serialize, ToSchema)]
pub(super) struct VoiceList {
    voices: Vec<Entry>,
}

/// Names a speaker, and on request remembers their voice; or takes their name away.
#[utoipa::path(patch, path = "/v1/streams/{id}/speakers/{speaker}", operation_id = "name_speaker",
    params(("id" = StreamId, Path), ("speaker" = SpeakerId, Path)), request_body = Naming,
    responses((status = 200, description = "They are named", body = Named),
        (status = 202, description = "They are named, but that is not on disk yet", body = Named)))]
pub(super) async fn name_speaker(
    State(app): State<Arc<App>>,
    Ready(streams): Ready,
    Id(id): Id,
    LastSegment(speaker): LastSegment<SpeakerId>,
    _: Query<NoOptions>,
    body: Upload,
) -> Result<(StatusCode, Json<Named>), Problem> {
    let Naming { name, remember } = body.small_json()?;
    let name = name.map(|name| name.parse::<Name>()).transpose().map_err(Problem::bad_request)?;
    if let Some(name) = &name {
        name.check_new((!remember).then_some(speaker)).map_err(Problem::bad_request)?;
    }
    let stream = streams.get(&id)?;
    let named = Named { speaker, name: name.clone(), remembered: remember };
    if remember {
        let name = name
            .ok_or_else(|| Problem::bad_request("a voice is remembered under a name, not null"))?;
        let voice = Voice::new(name.clone(), app.voices.embedder()?, embedding(&stream, speaker)?);
        let stream = stream.clone();
        on_disk(&app, move |voices| {
            voices.put(voice)?;
            // If they were merged away meanwhile, the voice just stored names whoever they became.
            let _ = stream.name(speaker, Some(name));
            Ok(())
        })
        .await?;
    } else {
        stream.name(speaker, name)?;
    }
    Ok(once_saved(&streams, &stream, named).await)
}

fn embedding(stream: &Stream, speaker: SpeakerId) -> Result<Vec<f32>, Problem> {
    let heard = stream.report().speakers.into_iter().find(|heard| heard.speaker == speaker);
    let learnt = stream.voiceprint(speaker);
    if heard.is_some() || learnt.is_some() {
        voices::check_enough_speech(heard.map(|heard| heard.talk_time).unwrap_or_default())?;
    }
    learnt.map(|learnt| learnt.centroid).ok_or_else(|| {
        let message = format!(
            "stream {} holds no voice for {speaker}; they may have been merged or forgotten",
            stream.id()
        );
        Problem::new(Code::NotFound, message)
    })
}

/// Lists the remembered voices.
#[utoipa::path(get, path = "/v1/voices", operation_id = "list_voices",
    responses((status = 200, description = "The voices", body = VoiceList)))]
pub(super) async fn list(
    State(app): State<Arc<App>>,
    _: Query<NoOptions>,
) -> Result<Json<VoiceList>, Problem> {
    Ok(Json(VoiceList { voices: on_disk(&app, Voices::list).await? }))
}

/// Exports a voice.
#[utoipa::path(get, path = "/v1/voices/{name}", operation_id = "export_voice",
    params(("name" = Name, Path)),
    responses((status = 200, description = "The voice", body = Voice)))]
pub(super) async fn export(
    State(app): State<Arc<App>>,
    LastSegment(name): LastSegment<Name>,
    _: Query<NoOptions>,
) -> Result<Json<Voice>, Problem> {
    on_disk(&app, move |voices| voices.get(&name)).await.map(Json)
}

/// Enrols a voice from a recording of one person, or imports an exported one.
#[utoipa::path(put, path = "/v1/voices/{name}", operation_id = "put_voice",
    params(("name" = Name, Path)),
    request_body(content((Voice = "application/json"), ("application/octet-stream"),
        (FileForm = "multipart/form-data"))),
    responses((status = 200, description = "It replaced a voice of that name", body = Entry),
        (status = 201, description = "It is new", body = Entry)))]
pub(super) async fn put(
    State(app): State<Arc<App>>,
    Ready(streams): Ready,
    LastSegment(name): LastSegment<Name>,
    _: Query<NoOptions>,
    body: Upload,
) -> Result<(StatusCode, Json<Entry>), Problem> {
    name.check_new(None).map_err(Problem::bad_request)?;
    let (engine, embedder) = (streams.engine(), app.voices.embedder()?);
    let voice = if is_json(&body.bytes) {
        let len = engine.device().description().embedding_len;
        Voice::import(&body.small_text()?, name, embedder, len)?
    } else {
        let _turn = app.uploads.enrolments.acquire().await;
        let Upload { bytes, share: _share } = body;
        // However small the file, it may hold minutes of sound.
        let recording = app.uploads.lane(usize::MAX).run(|| voices::decode(bytes)).await?;
        Voice::new(name, embedder, voices::voice_in(recording, engine).await?)
    };
    let entry = voice.entry();
    let replaced = on_disk(&app, |voices| voices.put(voice)).await?;
    Ok((if replaced { StatusCode::OK } else { StatusCode::CREATED }, Json(entry)))
}

/// No audio format begins with a brace.
fn is_json(body: &[u8]) -> bool {
    let (beginning, ..) = encoding_rs::UTF_8.decode(&body[..body.len().min(64)]);
    beginning.trim_start().starts_with('{')
}

/// Erases a voice.
#[utoipa::path(delete, path = "/v1/voices/{name}", operation_id = "delete_voice",
    params(("name" = Name, Path)),
    responses((status = 204, description = "It is gone")))]
pub(super) async fn delete(
    State(app): State<Arc<App>>,
    LastSegment(name): LastSegment<Name>,
    _: Query<NoOptions>,
) -> Result<StatusCode, Problem> {
    on_disk(&app, move |voices| voices.delete(&name)).await.map(|()| StatusCode::NO_CONTENT)
}

async fn on_disk<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&Voices) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let voices = app.voices.clone();
    app.uploads.disk.run(move || work(&voices)).await
}
