//! What the sockets share: the upgrade, passing on events, and closing.

use std::{future::pending, sync::Arc, time::Duration};

use axum::{
    extract::ws::{
        CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code,
        rejection::WebSocketUpgradeRejection,
    },
    response::Response,
};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, Interval, interval_at, sleep, timeout},
};
use tokio_tungstenite::tungstenite;

use super::App;
use crate::{
    clock::within,
    protocol::{Code, Event, Problem, StreamId},
    stream::Subscription,
};

/// How long a client has to read an error and answer the close.
const LINGER: Duration = Duration::from_secs(30);
/// Such a socket counts towards no limit and may still hold a frame, so only this many at a time
/// get more than a moment.
static LINGERING: Semaphore = Semaphore::const_new(16);
const MOMENT: Duration = Duration::from_secs(2);
/// Pings keep proxies from closing a quiet socket, and let TCP find a peer that has vanished.
const PING_EVERY: Duration = Duration::from_secs(20);
/// The library's default of 128 KiB, cleared before each read, is dear with thousands of sockets.
const READ_BUFFER: usize = 4 << 10;

/// The largest frame from a subscriber: room for the keep-alive messages that some clients send.
pub(super) const SUBSCRIBER_FRAME: usize = 64 << 10;

pub(super) type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

/// Accepts the socket and runs `serve` on it.
pub(super) fn accept<F: Future<Output = ()> + Send + 'static>(
    app: Arc<App>,
    upgrade: Upgrade,
    max_frame: usize,
    serve: impl FnOnce(Arc<App>, WebSocket) -> F + Send + 'static,
) -> Result<Response, Problem> {
    let upgrade = upgrade
        .map_err(|cause| Problem::bad_request(format!("this route is a WebSocket: {cause}")))?;
    let upgrade =
        upgrade.read_buffer_size(READ_BUFFER).max_frame_size(max_frame).max_message_size(max_frame);
    let open = app.sockets.token();
    Ok(upgrade.on_upgrade(async move |socket| {
        serve(app, socket).await;
        drop(open);
    }))
}

/// Sends an `error` and closes. A browser cannot read a refused upgrade, hence this way.
pub(super) async fn refuse(
    app: &App,
    mut socket: WebSocket,
    id: Option<&StreamId>,
    problem: Problem,
) {
    let _ = timeout(MOMENT, close(app, &mut socket, id, Err(problem))).await;
    match LINGERING.try_acquire() {
        Ok(_place) => drop(within(LINGER, discard(&mut socket)).await),
        Err(_) => sleep(MOMENT).await,
    }
}

/// Reads until the client closes. Closing with its frames unread would reset the connection, and
/// might take the error with it.
async fn discard(frames: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin)) {
    while let Ok(Some(_)) = next_data(frames).await {}
}

/// Counts a socket that only listens, for as long as the result is held.
pub(super) fn subscriber_place(app: &App) -> Result<SemaphorePermit<'_>, Problem> {
    app.subscriber_places.try_acquire().map_err(|_| {
        let limit = app.config.limits.subscribers.get();
        let message =
            format!("{limit} subscribers are connected (limits.subscribers); try again later");
        Problem::new(Code::Full, message)
    })
}

pub(super) fn ping_timer() -> Interval {
    interval_at(Instant::now() + PING_EVERY, PING_EVERY)
}

/// The next text or binary frame, or `None` when the client has gone.
pub(super) async fn next_data(
    frames: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin),
) -> Result<Option<Message>, Problem> {
    loop {
        return match frames.next().await {
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => continue,
            Some(Ok(Message::Close(_))) | None => Ok(None),
            Some(Ok(data)) => Ok(Some(data)),
            Some(Err(error)) => match error.into_inner().downcast_ref() {
                Some(tungstenite::Error::Capacity(cause)) => Err(Problem::new(
                    Code::TooLarge,
                    format!("send smaller frames (for audio, limits.frame_bytes): {cause}"),
                )),
                Some(tungstenite::Error::Utf8(_)) => Err(Problem::new(
                    Code::BadMessage,
                    "a text frame is not UTF-8: audio goes in binary frames",
                )),
                _ => Ok(None),
            },
        };
    }
}

/// What a socket does with the client's frames.
pub(super) trait Reader: Send {
    /// An error closes the socket, and no more frames come here.
    fn frame(&mut self, frame: Message) -> impl Future<Output = Result<(), Problem>> + Send;

    /// No more frames come: the client has gone, or the socket is closing.
    fn finish(self) -> impl Future<Output = ()> + Send;
}

/// Passes frames to `reader` and the subscription's events to the client. Neither waits for the
/// other, so a client may send everything before it reads.
pub(super) async fn converse(
    app: &App,
    socket: WebSocket,
    subscription: &Subscription,
    mut reader: impl Reader,
) {
    let (mut sink, mut frames) = socket.split();
    let read = async {
        let refusal = loop {
            match next_data(&mut frames).await {
                Ok(Some(frame)) => match reader.frame(frame).await {
                    Ok(()) => {}
                    Err(problem) => break Some((problem, true)),
                },
                Ok(None) => break None,
                Err(problem) => break Some((problem, false)),
            }
        };
        refusal.as_ref().inspect(|(problem, _)| subscription.close(problem));
        reader.finish().await;
        match refusal {
            Some((_, readable)) if readable => discard(&mut frames).await,
            // Nothing can be read past a broken frame: let the error get there before the reset.
            Some(_) => sleep(MOMENT).await,
            None => {}
        }
    };
    let write = async {
        let _ = pass_on(app, &mut sink, subscription).await;
        // The client may read the end much later. If it is gone, its audio may still be unread.
        pending().await
    };
    let abandoned = async {
        subscription.abandoned().await;
        let place = LINGERING.try_acquire();
        within(if place.is_ok() { LINGER } else { MOMENT }, pending::<()>()).await;
    };
    tokio::select! {
        () = read => {}
        () = write => {}
        () = abandoned => {}
    }
    // Answers the client's close.
    let _ = timeout(MOMENT, sink.flush()).await;
}

async fn pass_on<S: Sink<Message> + Unpin>(
    app: &App,
    sink: &mut S,
    subscription: &Subscription,
) -> Result<(), S::Error> {
    let id = Some(subscription.stream().id());
    let mut pings = ping_timer();
    loop {
        let delivery = tokio::select! {
            delivery = subscription.next() => delivery,
            _ = pings.tick() => {
                sink.send(Message::Ping(Default::default())).await?;
                continue;
            }
        };
        for event in delivery.events {
            sink.feed(Message::text(event.to_json(id))).await?;
        }
        match delivery.close {
            Some(how) => return close(app, sink, id, how).await,
            None => sink.flush().await?,
        }
    }
}

async fn close<S: Sink<Message> + Unpin>(
    app: &App,
    sink: &mut S,
    id: Option<&StreamId>,
    how: Result<(), Problem>,
) -> Result<(), S::Error> {
    let mut frame = CloseFrame { code: close_code::NORMAL, reason: Default::default() };
    if let Err(problem) = how {
        frame =
            CloseFrame { code: problem.code.close_code(), reason: problem.code.to_string().into() };
        // A restart is nobody's error: the close code says it all.
        if problem.code != Code::Restarting {
            app.metrics.refused(problem.code);
            tracing::debug!(stream = id.map(StreamId::as_str), code = %problem.code, "socket closed with an error");
            sink.feed(Message::text(Event::Error(problem).to_json(id))).await?;
        }
    }
    sink.send(Message::Close(Some(frame))).await
}
