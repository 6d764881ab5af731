//! A blocking WebSocket client.

use std::{io::ErrorKind, net::TcpStream, time::Instant};

use tokio_tungstenite::tungstenite::{
    self, HandshakeError, Message, WebSocket, client::IntoClientRequest,
};

use super::{PATIENCE, Value, json};

/// Dropping it cuts the connection without a close frame.
pub struct Socket {
    pub raw: WebSocket<TcpStream>,
    /// Every event read so far.
    pub events: Vec<Value>,
    /// Set once it has closed: 1006 if there was no close frame.
    pub close_code: Option<u16>,
}

impl Socket {
    /// The error is the HTTP status of a refused upgrade, or 0 if there was no answer.
    pub fn open(address: &str, path: &str, headers: &[(&'static str, &str)]) -> Result<Self, u16> {
        let mut request = format!("ws://{address}{path}").into_client_request().unwrap();
        for &(name, value) in headers {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        let tcp = TcpStream::connect(address).map_err(|_| 0_u16)?;
        tcp.set_read_timeout(Some(PATIENCE)).and(tcp.set_nodelay(true)).unwrap();
        match tungstenite::client(request, tcp) {
            Ok((raw, _)) => Ok(Self { raw, events: Vec::new(), close_code: None }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(response.status().as_u16())
            }
            Err(_) => Err(0),
        }
    }

    /// One binary frame.
    pub fn send(&mut self, audio: &[u8]) {
        self.raw.send(Message::binary(audio.to_vec())).unwrap();
    }

    pub fn send_text(&mut self, text: impl ToString) {
        self.raw.send(Message::text(text.to_string())).unwrap();
    }

    pub fn skip(&mut self, seconds: f64) {
        self.send_text(json!({"type": "skip", "seconds": seconds}));
    }

    /// Sends `end`, and returns all events of a socket that must then close cleanly.
    #[track_caller]
    pub fn end(mut self) -> Vec<Value> {
        self.send_text(json!({"type": "end"}));
        assert_eq!(self.read_to_close(), 1000, "{:?}", self.events.last());
        assert_eq!(self.events.last().unwrap()["type"], "ended");
        self.events
    }

    /// The next event, or `None` once the socket has closed.
    pub fn read(&mut self) -> Option<Value> {
        let began = Instant::now();
        while self.close_code.is_none() {
            assert!(began.elapsed() < PATIENCE, "no event came");
            match self.raw.read() {
                Ok(Message::Text(text)) => {
                    self.events.push(serde_json::from_str(&text).unwrap());
                    return self.events.last().cloned();
                }
                Ok(Message::Close(frame)) => {
                    self.close_code = Some(frame.map_or(1005, |frame| frame.code.into()));
                    let _ = self.raw.flush();
                }
                Ok(_) => {}
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => self.close_code = Some(1006),
            }
        }
        None
    }

    /// Reads up to the next event of this type.
    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Value {
        match std::iter::from_fn(|| self.read()).find(|event| event["type"] == kind) {
            Some(event) => event,
            None => panic!(
                "closed with {:?} before any {kind}: {:?}",
                self.close_code,
                self.events.last()
            ),
        }
    }

    /// Reads until the labels have reached this time.
    pub fn until_labelled(&mut self, seconds: f64) -> Value {
        std::iter::repeat_with(|| self.until("progress"))
            .find(|event| event["labelled"].as_f64() >= Some(seconds))
            .unwrap()
    }

    /// Reads the rest, and returns the close code.
    pub fn read_to_close(&mut self) -> u16 {
        while self.read().is_some() {}
        self.close_code.unwrap()
    }

    /// Checks that the socket ends with this error and close code, and returns the message.
    #[track_caller]
    pub fn refusal(&mut self, code: &str, close_code: u16) -> String {
        let (closed, error) =
            (self.read_to_close(), self.events.last().cloned().unwrap_or_default());
        assert_eq!(
            (error["type"].as_str(), error["code"].as_str(), closed),
            (Some("error"), Some(code), close_code),
            "{error}"
        );
        error["message"].as_str().unwrap().into()
    }
}
