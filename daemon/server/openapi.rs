//! The OpenAPI document, made from the handlers' attributes and the types that they read and write.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use utoipa::{
    OpenApi,
    openapi::{
        self, Content, Object, Ref, RefOr, ResponseBuilder, Schema,
        security::{
            ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme,
        },
    },
};

use super::{
    corrections, events_socket::EventsQuery, openai, recording, status, streams, voices, words,
};
use crate::protocol::{Frame, Message, Problem, Requested, StreamId};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "diarized",
        description = "Live speaker diarization. The two WebSockets send `Frame`s as text, and the \
                       audio socket takes raw samples and `Message`s. Clients ignore events, \
                       fields and codes that they do not know."
    ),
    paths(
        audio_socket,
        events_socket,
        recording::upload,
        recording::post,
        streams::list,
        streams::one,
        streams::delete,
        streams::turns,
        corrections::merge,
        corrections::reassign,
        words::attribute,
        words::transcript,
        openai::transcribe,
        voices::name_speaker,
        voices::list,
        voices::export,
        voices::put,
        voices::delete,
        status::status,
        status::metrics,
        status::healthz,
        status::readyz,
        document,
    ),
    // Those that no body names: the sockets' frames, errors, and the types of parameters.
    components(schemas(
        Frame,
        Message,
        Problem,
        streams::Time,
        streams::TurnsFormat,
        words::Wait,
        crate::words::Format,
        crate::words::Offset,
    ))
)]
struct Document;

/// Adds what holds for every route.
fn complete(mut api: openapi::OpenApi) -> openapi::OpenApi {
    let components = api.components.get_or_insert_default();
    // `unknown` is how our own client reads a later release's code. It is never sent.
    for schema in components.schemas.values_mut() {
        if let RefOr::T(Schema::Object(Object { enum_values: Some(values), .. })) = schema {
            values.retain(|value| value != "unknown");
        }
    }
    components
        .add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let in_query = SecurityScheme::ApiKey(ApiKey::Query(ApiKeyValue::new("token")));
    components.add_security_scheme("query", in_query);
    let token = |scheme| SecurityRequirement::new(scheme, [""; 0]);
    // The empty requirement stands for a daemon that has no token.
    api.security = Some(vec![token("bearer"), token("query"), SecurityRequirement::default()]);

    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal =
        ResponseBuilder::new().description("An error").content("application/json", problem);
    let refusal = refusal.build();
    for item in api.paths.paths.values_mut() {
        let methods =
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete];
        for operation in methods.into_iter().flatten() {
            operation.responses.responses.entry("default".into()).or_insert(refusal.clone().into());
            operation.tags = None;
        }
    }
    api
}

/// This document.
#[utoipa::path(get, path = "/v1/openapi.json", operation_id = "get_openapi", security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
pub(super) async fn document() -> impl IntoResponse {
    static JSON: LazyLock<String> = LazyLock::new(|| {
        complete(Document::openapi()).to_pretty_json().expect("the document is plain data")
    });
    ([(header::CONTENT_TYPE, "application/json")], JSON.as_str())
}

/// A WebSocket: audio in, events out.
///
/// Binary frames hold raw samples, cut anywhere. A text frame holds a `Message`.
#[utoipa::path(get, path = "/v1/streams/{id}/audio", operation_id = "send_audio",
    params(("id" = StreamId, Path), Requested),
    responses((status = 101, description = "Each text frame that follows", body = Frame)))]
#[expect(dead_code, reason = "it carries the attribute")]
fn audio_socket() {}

/// A WebSocket: events out. It waits for a stream that has not begun.
#[utoipa::path(get, path = "/v1/streams/{id}/events", operation_id = "follow_events",
    params(("id" = StreamId, Path), EventsQuery),
    responses((status = 101, description = "Each text frame that follows", body = Frame)))]
#[expect(dead_code, reason = "it carries the attribute")]
fn events_socket() {}
