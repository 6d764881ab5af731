//! Queries about streams.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Id, NoOptions, Query, Ready};
use crate::{
    diarize::Millis,
    protocol::{Problem, StreamId, rttm},
    ranged::ranged,
    stream::{Report, Turns},
};

/// Every stream that is open or still kept, by id.
#[derive(Serialize, ToSchema)]
pub(super) struct StreamList {
    streams: Vec<Report>,
}

/// Lists the streams.
#[utoipa::path(get, path = "/v1/streams", operation_id = "list_streams",
    responses((status = 200, description = "The streams", body = StreamList)))]
pub(super) async fn list(Ready(streams): Ready, _: Query<NoOptions>) -> Json<StreamList> {
    Json(StreamList { streams: streams.all().iter().map(|stream| stream.report()).collect() })
}

/// Reports a stream's state and speakers.
#[utoipa::path(get, path = "/v1/streams/{id}", operation_id = "get_stream",
    params(("id" = StreamId, Path)),
    responses((status = 200, description = "The stream", body = Report)))]
pub(super) async fn one(
    Ready(streams): Ready,
    Id(id): Id,
    _: Query<NoOptions>,
) -> Result<Json<Report>, Problem> {
    Ok(Json(streams.get(&id)?.report()))
}

/// Ends a stream if it is open, and erases it.
#[utoipa::path(delete, path = "/v1/streams/{id}", operation_id = "delete_stream",
    params(("id" = StreamId, Path)),
    responses((status = 204, description = "It is gone"),
        (status = 202, description = "It is forgotten, and is erased as soon as the disk allows")))]
pub(super) async fn delete(
    Ready(streams): Ready,
    Id(id): Id,
    _: Query<NoOptions>,
) -> Result<StatusCode, Problem> {
    let stream = streams.get(&id)?;
    // On a task of its own, so that a client who hangs up cannot leave it half done.
    let erased = tokio::spawn(async move { streams.delete(&stream).await }).await;
    Ok(if erased.unwrap_or(false) { StatusCode::NO_CONTENT } else { StatusCode::ACCEPTED })
}

ranged! {
    /// Seconds of audio since the stream began.
    Time(f64), 0.0..=1e12, "seconds"
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct TurnsQuery {
    /// Turns are cut to begin no earlier.
    from: Option<Time>,
    /// Turns are cut to end no later.
    to: Option<Time>,
    format: TurnsFormat,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum TurnsFormat {
    #[default]
    Json,
    Rttm,
}

/// Gives a stream's best labels so far.
#[utoipa::path(get, path = "/v1/streams/{id}/turns", operation_id = "get_turns",
    params(("id" = StreamId, Path), TurnsQuery),
    responses((status = 200, description = "The turns, as `format` asks",
        content((Turns = "application/json"), (String = "text/plain")))))]
pub(super) async fn turns(
    Ready(streams): Ready,
    Id(id): Id,
    Query(query): Query<TurnsQuery>,
) -> Result<Response, Problem> {
    let millis = |time: Time| Millis::from_seconds(time.get());
    let (from, to) = (query.from.map_or(Millis(0), millis), query.to.map_or(Millis::MAX, millis));
    if from > to {
        return Err(Problem::bad_request("query: `from` is after `to`"));
    }
    let turns = streams.get(&id)?.turns(from, to);
    Ok(match query.format {
        TurnsFormat::Json => Json(turns).into_response(),
        TurnsFormat::Rttm => rttm(&id, &turns.turns).into_response(),
    })
}
