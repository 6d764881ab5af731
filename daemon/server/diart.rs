//! The protocol of diart's server, for its clients: base64 floats in, each hop's RTTM lines out.
//!
//! Each connection is a stream of its own, which ends with it. Those clients take every text frame
//! for RTTM, so an error is told in the close frame alone.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{
        FromRequestParts, Request, State,
        ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code},
    },
    http::header,
    middleware::Next,
    response::Response,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{Sink, SinkExt, StreamExt};
use tokio::time::timeout;

use super::{
    App, access,
    extract::{NoOptions, Query},
    socket,
};
use crate::{
    audio::Encoding,
    config::Diart,
    diarize::{Change, Millis, Timeline},
    protocol::{Code, Event, Problem, Requested, StreamId, rttm_as},
    stream::{self, Source, Subscription},
};

/// How long a client has to read the close frame and answer it.
const LINGER: Duration = Duration::from_secs(5);
/// The most that a close frame's reason holds.
const REASON_BYTES: usize = 123;

/// Takes the WebSockets among the requests for `/`, and leaves the rest to the status page.
pub(super) async fn intercept(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let upgrade = request.headers().get(header::UPGRADE);
    if request.uri().path() != "/"
        || !upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
    {
        return Ok(next.run(request).await);
    }
    match app.config.server.diart {
        Diart::Off => {
            let message = "diart's clients are not served: start the daemon with --diart";
            return Err(Problem::new(Code::Forbidden, message));
        }
        Diart::On if !access::is_authorised(&app, &request) => {
            let message = "the daemon has a token, which diart's clients cannot send: \
                           to serve them all the same, start it with --diart without-token";
            return Err(Problem::new(Code::Unauthorized, message));
        }
        Diart::On | Diart::WithoutToken => {}
    }
    let (mut parts, _) = request.into_parts();
    Query::<NoOptions>::from_request_parts(&mut parts, &()).await?;
    let upgrade = WebSocketUpgrade::from_request_parts(&mut parts, &()).await;
    let max_frame = app.config.limits.frame_bytes.get();
    socket::accept(app, upgrade, max_frame, async |app, mut socket| {
        let mut frame = CloseFrame { code: close_code::NORMAL, reason: Default::default() };
        if let Err(Problem { code, message }) = serve(&app, &mut socket).await {
            app.metrics.refused(code);
            // diart's own client does not show the reason.
            tracing::warn!(%code, "closed a diart client's socket: {message}");
            let reason = message[..message.floor_char_boundary(REASON_BYTES)].into();
            frame = CloseFrame { code: code.close_code(), reason };
        }
        let closed = async {
            let _ = socket.send(Message::Close(Some(frame))).await;
            while let Some(Ok(_)) = socket.next().await {}
        };
        let _ = timeout(LINGER, closed).await;
    })
}

async fn serve(app: &App, socket: &mut WebSocket) -> Result<(), Problem> {
    let options = Requested { encoding: Some(Encoding::F32le), ..Requested::default() };
    let streams = app.streams_when_ready().await?;
    let request = stream::Request {
        source: Source::Diart,
        ..stream::Request::new(StreamId::fresh("diart"), options)
    };
    let (sender, subscription) = streams.attach(request).await?;
    let hop = app.config.labels.latency.hop().millis();

    let (mut sink, mut frames) = socket.split();
    let read = async {
        while let Some(frame) = socket::next_data(&mut frames).await? {
            let _ = sender.bytes(samples(frame)?.into()).await;
        }
        Ok(())
    };
    let outcome = tokio::select! {
        outcome = read => outcome,
        outcome = write(&mut sink, &subscription, hop) => outcome,
        () = async { subscription.abandoned().await; tokio::time::sleep(LINGER).await } => Ok(()),
    };
    let _ = sender.end().await;
    outcome
}

fn samples(frame: Message) -> Result<Vec<u8>, Problem> {
    let bad = |cause| {
        let expected = "send text frames of base64 float32 samples at 16 kHz";
        Problem::new(Code::BadMessage, format!("{cause}: {expected}"))
    };
    let Message::Text(text) = frame else { return Err(bad("a binary frame")) };
    // Some encoders break their output into lines.
    let text = Vec::from_iter(text.bytes().filter(|byte| !byte.is_ascii_whitespace()));
    let bytes = BASE64_STANDARD.decode(text).map_err(|_| bad("a frame is not base64"))?;
    let whole = bytes.len().is_multiple_of(size_of::<f32>());
    whole.then_some(bytes).ok_or_else(|| bad("a frame ends inside a sample"))
}

/// Sends the live labels until the stream closes or the client has gone.
async fn write(
    sink: &mut (impl Sink<Message> + Unpin),
    subscription: &Subscription,
    hop: Millis,
) -> Result<(), Problem> {
    let (mut live, mut sent) = (Timeline::new(usize::MAX), Millis(0));
    let mut pings = socket::ping_timer();
    loop {
        let delivery = tokio::select! {
            delivery = subscription.next() => delivery,
            _ = pings.tick() => {
                let _ = sink.send(Message::Ping(Default::default())).await;
                continue;
            }
        };
        let mut labelled = sent;
        for event in &delivery.events {
            match (&**event, event.change()) {
                (Event::Progress { labelled: time, .. } | Event::Ended { time, .. }, _) => {
                    labelled = *time;
                }
                (Event::Snapshot(all), _) => {
                    live = Timeline::restore(all.turns.iter().copied(), sent, usize::MAX);
                    for &speaker in &all.speaking {
                        live.apply(&Change::SpeakerStart { speaker, time: all.labelled });
                    }
                }
                (_, Some(change @ (Change::SpeakerStart { .. } | Change::SpeakerEnd { .. }))) => {
                    live.apply(&change);
                }
                _ => {}
            }
        }
        // One progress event may stand for several hops.
        while sent < labelled {
            let end = sent + Millis((labelled.0 - sent.0 - 1) % hop.0 + 1);
            let turns = live.turns(sent, end, labelled);
            let id = subscription.stream().id();
            let lines = rttm_as(id, &turns, |speaker| format!("speaker{}", speaker.0 - 1));
            if !lines.is_empty() && sink.send(Message::text(lines)).await.is_err() {
                return Ok(());
            }
            sent = end;
        }
        live.apply(&Change::Revision { start: Millis(0), end: sent, turns: Vec::new() });
        if let Some(how) = delivery.close {
            return how;
        }
    }
}
