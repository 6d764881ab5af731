//! Putting the labels right: merging speakers, and moving a stretch to another.

use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    extract::{Id, LastSegment, NoOptions, Query, Ready},
    streams::{Time, once_saved},
    upload::Upload,
};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::{Problem, StreamId},
    stream::Moved,
};

/// Whom a speaker is to become.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Merging {
    into: SpeakerId,
}

/// Two speakers who are now one.
#[derive(Serialize, ToSchema)]
pub(super) struct Merged {
    from: SpeakerId,
    into: SpeakerId,
    /// The last event that the turns now reflect.
    seq: u64,
}

/// Says that two speakers are one person.
#[utoipa::path(post, path = "/v1/streams/{id}/speakers/{speaker}/merge", operation_id = "merge_speakers",
    params(("id" = StreamId, Path), ("speaker" = SpeakerId, Path)), request_body = Merging,
    responses((status = 200, description = "They are merged", body = Merged),
        (status = 202, description = "They are merged, but that is not on disk yet", body = Merged)))]
pub(super) async fn merge(
    Ready(streams): Ready,
    Id(id): Id,
    LastSegment(from): LastSegment<SpeakerId>,
    _: Query<NoOptions>,
    body: Upload,
) -> Result<(StatusCode, Json<Merged>), Problem> {
    let Merging { into } = body.small_json()?;
    let stream = streams.get(&id)?;
    let seq = stream.merge(from, into)?;
    Ok(once_saved(&streams, &stream, Merged { from, into, seq }).await)
}

/// A stretch, and whose it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Moving {
    start: Time,
    end: Time,
    /// A speaker's id, or `new`.
    #[schema(pattern = "^(S[1-9][0-9]*|new)$")]
    speaker: String,
    /// Move only this speaker's part of the stretch.
    from: Option<SpeakerId>,
    /// Those who had the speech keep it too, so that it becomes overlap.
    #[serde(default)]
    also: bool,
}

/// Gives the speech of a stretch to another speaker, or to a new one.
#[utoipa::path(patch, path = "/v1/streams/{id}/turns", operation_id = "move_turns",
    params(("id" = StreamId, Path)), request_body = Moving,
    responses((status = 200, description = "It is theirs", body = Moved),
        (status = 202, description = "It is theirs, but that is not on disk yet", body = Moved)))]
pub(super) async fn reassign(
    Ready(streams): Ready,
    Id(id): Id,
    _: Query<NoOptions>,
    body: Upload,
) -> Result<(StatusCode, Json<Moved>), Problem> {
    let Moving { start, end, speaker, from, also } = body.small_json()?;
    let during = Millis::from_seconds(start.get())..Millis::from_seconds(end.get());
    if during.is_empty() {
        return Err(Problem::bad_request("`end` must be a millisecond or more after `start`"));
    }
    let to = (speaker != "new").then(|| speaker.parse()).transpose();
    let to = to.map_err(|cause| Problem::bad_request(format!(r#"speaker: {cause}, or "new""#)))?;
    let stream = streams.get(&id)?;
    let moved = match also {
        true => stream.share(during, from, to)?,
        false => stream.reassign(during, from, to)?,
    };
    Ok(once_saved(&streams, &stream, moved).await)
}
