//! Queries about streams.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use icu_normalizer::ComposingNormalizerBorrowed;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Id, NoOptions, Query, Ready};
use crate::{
    diarize::Millis,
    protocol::{Problem, StreamId, Turns, rttm, rttm_named},
    ranged::ranged,
    stream::{Report, State, Stream, Streams},
};

/// Streams that are open or still kept.
#[derive(Serialize, ToSchema)]
pub(super) struct StreamList {
    streams: Vec<Report>,
    /// How many match, on all pages. Only with `offset` or `limit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct ListQuery {
    /// Only streams in this state.
    #[param(inline)]
    state: Option<State>,
    /// Only streams that are open and have a warning or a missing input; or only the others.
    warnings: Option<bool>,
    /// Only streams with this text in their id or in a speaker's name, in upper or lower case.
    search: Option<String>,
    #[param(inline)]
    order: Order,
    /// How many matches to pass over.
    offset: Option<usize>,
    /// The most to return.
    limit: Option<usize>,
}

#[derive(Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Id,
    /// Live, waiting and ended, and within each by id.
    State,
}

/// Lists the streams.
#[utoipa::path(get, path = "/v1/streams", operation_id = "list_streams", params(ListQuery),
    responses((status = 200, description = "The streams", body = StreamList)))]
pub(super) async fn list(
    Ready(streams): Ready,
    Query(query): Query<ListQuery>,
) -> Json<StreamList> {
    let ListQuery { state, warnings, search, order, offset, limit } = query;
    let search =
        search.map(|text| ComposingNormalizerBorrowed::new_nfc().normalize(&text).to_lowercase());
    let mut found = streams.all();
    found.retain(|stream| {
        state.is_none_or(|state| stream.state() == state)
            && warnings.is_none_or(|wanted| stream.is_troubled() == wanted)
            && search.as_ref().is_none_or(|text| stream.mentions(text))
    });
    if order == Order::State {
        found.sort_by_cached_key(|stream| stream.state());
    }
    let page = found.iter().skip(offset.unwrap_or(0)).take(limit.unwrap_or(usize::MAX));
    let total = offset.or(limit).map(|_| found.len());
    Json(StreamList { streams: page.map(|stream| stream.report()).collect(), total })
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

/// The reply to a request that has changed a stream: 202 if the disk has yet to take that.
pub(super) async fn once_saved<T>(
    streams: &Streams,
    stream: &Stream,
    body: T,
) -> (StatusCode, Json<T>) {
    (if streams.save(stream).await { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(body))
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
    /// In RTTM, speakers who have a name go by it.
    names: bool,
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
    let (from, to) = stretch(query.from, query.to)?;
    Ok(show_turns(&id, streams.get(&id)?.turns(from, to), query.format, query.names))
}

/// What a query's `from` and `to` ask for.
pub(super) fn stretch(from: Option<Time>, to: Option<Time>) -> Result<(Millis, Millis), Problem> {
    let millis = |time: Time| Millis::from_seconds(time.get());
    let (from, to) = (from.map_or(Millis(0), millis), to.map_or(Millis::MAX, millis));
    if from > to {
        return Err(Problem::bad_request("query: `from` is after `to`"));
    }
    Ok((from, to))
}

pub(super) fn show_turns(
    id: &StreamId,
    turns: Turns,
    format: TurnsFormat,
    names: bool,
) -> Response {
    match format {
        TurnsFormat::Json => Json(turns).into_response(),
        TurnsFormat::Rttm if names => rttm_named(id, &turns.turns, &turns.names).into_response(),
        TurnsFormat::Rttm => rttm(id, &turns.turns).into_response(),
    }
}
