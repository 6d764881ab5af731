//! The socket that gives a stream's events and takes nothing.

use std::sync::Arc;

use axum::{
    extract::{
        State,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    App,
    extract::{Id, Query},
    socket::{self, Reader, Upgrade},
};
use crate::protocol::{Problem, StreamId};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct EventsQuery {
    /// This socket also gets the stream's kept words, as `transcript` events.
    transcript: bool,
}

pub(super) async fn open(
    State(app): State<Arc<App>>,
    id: Result<Id, Problem>,
    options: Result<Query<EventsQuery>, Problem>,
    upgrade: Upgrade,
) -> Result<Response, Problem> {
    socket::accept(app, upgrade, socket::SUBSCRIBER_FRAME, async move |app, socket| {
        match (id, options) {
            (Ok(Id(id)), Ok(Query(query))) => serve(&app, socket, &id, query).await,
            (Ok(Id(id)), Err(problem)) => socket::refuse(&app, socket, Some(&id), problem).await,
            (Err(problem), _) => socket::refuse(&app, socket, None, problem).await,
        }
    })
}

async fn serve(app: &App, mut socket: WebSocket, id: &StreamId, query: EventsQuery) {
    let _place = match socket::subscriber_place(app) {
        Ok(place) => place,
        Err(problem) => return socket::refuse(app, socket, Some(id), problem).await,
    };
    let mut subscribed =
        std::pin::pin!(async { app.streams_when_ready().await?.subscribe(id).await });
    let mut pings = socket::ping_timer();
    let subscription = loop {
        tokio::select! {
            subscription = &mut subscribed => break subscription,
            frame = socket::next_data(&mut socket) => match frame {
                Ok(Some(_)) => {}
                Ok(None) => return drop(futures_util::SinkExt::flush(&mut socket).await),
                Err(problem) => break Err(problem),
            },
            _ = pings.tick() => drop(socket.send(Message::Ping(Default::default())).await),
        }
    };
    match subscription {
        Ok(subscription) => {
            if query.transcript {
                subscription.follow_transcript();
            }
            socket::converse(app, socket, &subscription, Ignore).await;
        }
        Err(problem) => socket::refuse(app, socket, Some(id), problem).await,
    }
}

struct Ignore;

impl Reader for Ignore {
    async fn frame(&mut self, _: Message) -> Result<(), Problem> {
        Ok(())
    }

    async fn finish(self) {}
}
