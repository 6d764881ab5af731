//! HTTP and WebSocket: the routes of `docs/protocol.md`.

mod access;
mod app;
mod audio_socket;
mod connections;
mod corrections;
mod diart;
mod events_socket;
mod extract;
mod form;
mod openai;
mod openapi;
mod page;
mod recording;
mod socket;
mod status;
mod streams;
mod upload;
mod voices;
mod words;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
    routing::{get, patch, post},
};

pub use self::{
    app::{App, Phase},
    connections::serve,
};
use crate::protocol::{Code, Problem};

/// Every route.
fn router(app: Arc<App>) -> Router {
    let private = Router::new()
        .route("/v1/streams", get(streams::list))
        .route("/v1/streams/{id}", get(streams::one).delete(streams::delete))
        .route(
            "/v1/streams/{id}/audio",
            get(audio_socket::open).put(recording::upload).post(recording::upload),
        )
        .route("/v1/streams/{id}/events", get(events_socket::open))
        .route("/v1/streams/{id}/turns", get(streams::turns).patch(corrections::reassign))
        .route("/v1/streams/{id}/words", post(words::attribute))
        .route("/v1/streams/{id}/transcript", get(words::transcript))
        .route("/v1/streams/{id}/speakers/{speaker}", patch(voices::name_speaker))
        .route("/v1/streams/{id}/speakers/{speaker}/merge", post(corrections::merge))
        .route(openai::PATH, post(openai::transcribe))
        .route("/v1/voices", get(voices::list))
        .route("/v1/voices/{name}", get(voices::export).put(voices::put).delete(voices::delete))
        .route("/v1/status", get(status::status))
        .route("/metrics", get(status::metrics))
        .route_layer(middleware::from_fn_with_state(app.clone(), access::check_token));
    Router::new()
        .route("/healthz", get(status::healthz))
        .route("/readyz", get(status::readyz))
        .route("/v1/openapi.json", get(openapi::document))
        .merge(page::router().layer(middleware::from_fn_with_state(app.clone(), diart::intercept)))
        .merge(private)
        .fallback(async || Problem::new(Code::NotFound, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(Code::MethodNotAllowed, "the route does not take this method")
        })
        .layer(middleware::from_fn_with_state(app.clone(), access::check_host_and_origin))
        .layer(middleware::from_fn_with_state(app.clone(), count_refusals))
        .layer(middleware::from_fn(openai::reshape))
        .with_state(app)
}

async fn count_refusals(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if let Some(problem) = response.extensions().get::<Problem>() {
        app.metrics.refused(problem.code);
    }
    response
}
