//! One socket's worth of `diarized send`.

use std::{future::pending, time::Duration};

use anyhow::anyhow;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::time::timeout;
use tokio_tungstenite::{
    connect_async_with_config,
    tungstenite::{self, Message as Frame, client::IntoClientRequest, http::header},
};
use url::Url;

use super::{
    show::Show,
    tape::{Next, Saved, Tape},
};
use crate::{
    cli::playback::clock,
    config::Token,
    diarize::Millis,
    protocol::{EndReason, Event, Message, Problem, Requested},
};

/// A daemon pings every 20 s, so a socket that is quiet for longer than this is dead.
const QUIET_AT_MOST: Duration = Duration::from_secs(45);

pub enum Failure {
    /// No socket could be opened.
    Unreachable(String),
    /// The socket dropped, or was closed without an error.
    Dropped(String),
    /// The daemon sent an error.
    Refused(Problem),
    Final(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Final(error.into())
    }
}

/// What lasts from one socket to the next.
pub struct Client {
    pub url: Url,
    pub token: Option<Token>,
    pub options: Requested,
    pub show: Show,
    pub tape: Tape,
    /// Sockets that got as far as a snapshot.
    pub connections: u32,
}

impl Client {
    /// Returns `Ok` once the stream has ended.
    pub async fn connect_and_play(&mut self) -> Result<(), Failure> {
        self.url.set_query(Some(&serde_urlencoded::to_string(&self.options)?));
        let mut request = self.url.as_str().into_client_request()?;
        if let Some(token) = &self.token {
            request.headers_mut().insert(header::AUTHORIZATION, token.bearer().parse()?);
        }
        let connected =
            timeout(QUIET_AT_MOST, connect_async_with_config(request, None, true)).await;
        let (socket, _) =
            connected.map_err(|_| Failure::Unreachable("no answer".into()))?.map_err(refusal)?;
        let (mut sink, mut frames) = socket.split();

        let Event::Snapshot(snapshot) = next_event(&mut frames, &self.show).await? else {
            return Err(anyhow!("the daemon did not begin with a snapshot").into());
        };
        self.connections += 1;
        if self.options.resume {
            self.show
                .note(&format!("going on from {}", clock(Millis::from_seconds(snapshot.received))));
        }
        self.options.resume = true;
        self.tape.seek(snapshot.received);

        let saved = Saved::default();
        let listen = async {
            loop {
                match next_event(&mut frames, &self.show).await? {
                    Event::Progress { received, saved: time, .. } => saved.note(time, received),
                    Event::Ended { reason, .. } => return Ok(reason),
                    _ => {}
                }
            }
        };
        let speak = async {
            play(&mut self.tape, &saved, &mut sink).await?;
            pending().await
        };
        let outcome: Result<_, Failure> = tokio::select! {
            outcome = listen => outcome,
            outcome = speak => outcome,
        };
        let _ = timeout(Duration::from_secs(1), sink.close()).await;
        let cause = match outcome? {
            EndReason::End if self.tape.ran_out() => return Ok(()),
            EndReason::End => "another sender ended it",
            EndReason::Timeout => "the daemon heard nothing for too long",
            EndReason::Deleted => "it was deleted",
            EndReason::Fault => "the daemon failed on it",
        };
        Err(anyhow!("the stream ended before the recording did: {cause}").into())
    }
}

/// Sends up to `end`, or until the socket fails, which the listening side then finds as well.
async fn play(
    tape: &mut Tape,
    saved: &Saved,
    sink: &mut (impl Sink<Frame> + Unpin),
) -> anyhow::Result<()> {
    let text = |message| serde_json::to_string(&message).map(Frame::text);
    loop {
        let next = tape.next(saved).await?;
        let frame = match &next {
            Next::Samples(samples) => {
                Frame::binary(samples.iter().flat_map(|s| s.to_le_bytes()).collect::<Vec<_>>())
            }
            Next::Skip(lost) => text(Message::Skip { seconds: lost.seconds() })?,
            Next::End => text(Message::End {})?,
        };
        if sink.send(frame).await.is_err() || matches!(next, Next::End) {
            return Ok(());
        }
    }
}

/// Shows and returns the next event. An `error` or a close is a failure.
async fn next_event(
    frames: &mut (impl Stream<Item = tungstenite::Result<Frame>> + Unpin),
    show: &Show,
) -> Result<Event, Failure> {
    loop {
        let text = match timeout(QUIET_AT_MOST, frames.next()).await {
            Ok(Some(Ok(Frame::Text(text)))) => text,
            Ok(Some(Ok(Frame::Close(Some(close))))) => {
                return Err(Failure::Dropped(format!("the daemon closed the socket: {close}")));
            }
            Ok(Some(Ok(_))) => continue,
            Ok(Some(Err(_)) | None) | Err(_) => {
                return Err(Failure::Dropped("the connection dropped".into()));
            }
        };
        let event = serde_json::from_str(&text).ok();
        show.event(&text, event.as_ref())?;
        match event {
            Some(Event::Error(problem)) => return Err(Failure::Refused(problem)),
            Some(event) => return Ok(event),
            None => {}
        }
    }
}

fn refusal(error: tungstenite::Error) -> Failure {
    match &error {
        tungstenite::Error::Http(response) if response.status().is_client_error() => {
            let problem = response
                .body()
                .as_ref()
                .and_then(|body| serde_json::from_slice::<Problem>(body).ok());
            let cause =
                problem.map_or_else(|| response.status().to_string(), |problem| problem.message);
            anyhow!("the daemon refused the socket: {cause}").into()
        }
        _ => Failure::Unreachable(error.to_string()),
    }
}
