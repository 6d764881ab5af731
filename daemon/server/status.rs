//! How the daemon is doing: for probes, for Prometheus and for the status page.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    App,
    extract::{NoOptions, Query},
};
use crate::{
    engine::Engine,
    models::Download,
    protocol::{Problem, Warning},
    stream::{self, Streams},
    transcriber::TranscriberStatus,
};

/// The daemon at a glance.
#[derive(Serialize, ToSchema)]
pub(super) struct Status {
    version: &'static str,
    /// Seconds since the daemon started.
    uptime: f64,
    ready: bool,
    /// Why it is not ready.
    reason: Option<String>,
    /// The model that it is downloading, if any.
    download: Option<Download>,
    /// What holds for every stream.
    warnings: Vec<Warning>,
    /// Null until it is ready.
    engine: Option<EngineStatus>,
    /// Null if it has none.
    transcriber: Option<TranscriberStatus>,
    streams: Counts,
    /// The most seconds of audio that an open stream has taken in and not yet labelled.
    lag: f64,
    /// Whether streams are being saved.
    saving: bool,
    /// Why they are not, although they should be. The daemon keeps trying.
    saving_error: Option<String>,
    /// Why meetings are not being written into their folder. The daemon keeps trying.
    meetings_error: Option<String>,
}

/// What runs the networks, and how busy it is.
#[derive(Serialize, ToSchema)]
struct EngineStatus {
    /// `cpu` or `cuda:N`.
    device: String,
    /// The GPU's name, or the CPU's vector instructions.
    name: String,
    /// `fp16`, `int16` or `fp32`.
    precision: &'static str,
    /// Why `auto` chose the CPU, if it did.
    fallback: Option<String>,
    segmentation: &'static str,
    embedder: &'static str,
    /// Hops a second that the engine can deliver at present. A live stream takes two, or up to four below a latency of 1 s.
    capacity: f64,
    /// The part of them that live streams may take.
    usable: f64,
    /// Hops a second that the streams being sent need to keep up.
    demand: f64,
    /// Hops computed since the daemon started.
    hops: u64,
}

/// Streams by state.
#[derive(Default, Serialize, ToSchema)]
struct Counts {
    live: usize,
    waiting: usize,
    ended: usize,
    /// The most that may be live or waiting.
    limit: usize,
}

impl Status {
    fn of(app: &App) -> Self {
        let streams = ready(app);
        let (mut counts, mut lag) =
            (Counts { limit: app.config.limits.streams.get(), ..Counts::default() }, 0.0_f64);
        for (state, own_lag) in
            streams.iter().flat_map(|streams| streams.all()).map(|stream| stream.state_and_lag())
        {
            *match state {
                stream::State::Live => &mut counts.live,
                stream::State::Waiting => &mut counts.waiting,
                stream::State::Ended => &mut counts.ended,
            } += 1;
            lag = lag.max(if state == stream::State::Ended { 0.0 } else { own_lag });
        }
        let saving = streams.as_ref().map_or(Ok(false), |streams| streams.saving());
        Self {
            version: env!("CARGO_PKG_VERSION"),
            uptime: app.started.elapsed().as_secs_f64(),
            ready: streams.is_ok(),
            meetings_error: streams.iter().find_map(|streams| streams.filing_error()),
            download: app.download.now(),
            warnings: streams.iter().filter_map(|it| it.engine().device().rough.clone()).collect(),
            engine: streams.as_ref().ok().map(|streams| EngineStatus::of(app, streams.engine())),
            reason: streams.err().map(|problem| problem.message),
            transcriber: app.transcriber.as_ref().map(|transcriber| transcriber.status()),
            streams: counts,
            lag,
            saving: saving == Ok(true),
            saving_error: saving.err(),
        }
    }
}

impl EngineStatus {
    fn of(app: &App, engine: &Engine) -> Self {
        let description = engine.device().description();
        Self {
            device: description.device.clone(),
            name: description.name.clone(),
            precision: description.precision,
            fallback: engine.device().fallback.clone(),
            segmentation: "segmentation-3.0",
            embedder: engine.device().embedder.name(),
            capacity: engine.capacity().round(),
            usable: engine.usable().floor(),
            demand: engine.demand(),
            hops: app.metrics.hops.get(),
        }
    }
}

fn ready(app: &App) -> Result<Arc<Streams>, Problem> {
    let streams = app.streams()?;
    streams.engine().health().fault().map_or(Ok(()), |fault| Err(Problem::engine_failed(fault)))?;
    Ok(streams)
}

/// Reports the daemon's state.
#[utoipa::path(get, path = "/v1/status", operation_id = "get_status",
    responses((status = 200, description = "The daemon", body = Status)))]
pub(super) async fn status(State(app): State<Arc<App>>, _: Query<NoOptions>) -> Json<Status> {
    Json(Status::of(&app))
}

/// Says that the process answers.
#[utoipa::path(get, path = "/healthz", operation_id = "get_health", security(()),
    responses((status = 200, description = "It does", body = String)))]
pub(super) async fn healthz() -> &'static str {
    "ok\n"
}

/// Says whether the daemon can label streams.
#[utoipa::path(get, path = "/readyz", operation_id = "get_readiness", security(()),
    responses((status = 200, description = "It can", body = String)))]
pub(super) async fn readyz(
    State(app): State<Arc<App>>,
) -> Result<&'static str, (StatusCode, Json<Problem>)> {
    // Always 503, and not counted as a refusal: a probe asks only to find out.
    ready(&app)
        .map(|_| "ready\n")
        .map_err(|problem| (StatusCode::SERVICE_UNAVAILABLE, Json(problem)))
}

/// Gives metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", operation_id = "get_metrics",
    responses((status = 200, description = "The metrics", body = String)))]
pub(super) async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let (status, metrics) = (Status::of(&app), &app.metrics);
    metrics.ready.set(status.ready.into());
    metrics.saving.set(status.saving.into());
    metrics.capacity.set(status.engine.map_or(0.0, |engine| engine.capacity));
    metrics.lag.set(status.lag);
    let Counts { live, waiting, ended, .. } = status.streams;
    for (state, count) in [("live", live), ("waiting", waiting), ("ended", ended)] {
        metrics.streams.get_or_create(&[("state", state)]).set(count as i64);
    }
    metrics.subscribers.set(
        (app.config.limits.subscribers.get() - app.subscriber_places.available_permits()) as i64,
    );
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.encode())
}
