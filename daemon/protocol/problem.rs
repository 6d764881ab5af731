//! Errors and warnings as clients see them: a code for programs and a message for people.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a request or a socket failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// An id, option or body is unknown, malformed or out of range.
    BadRequest,
    /// A text frame is not `skip`, `flush` or `end`.
    BadMessage,
    /// The socket was sent an audio file instead of samples.
    NotRawAudio,
    /// Compressed audio is damaged, or is not of the declared encoding.
    BadAudio,
    /// The token is missing or wrong.
    Unauthorized,
    /// The page's origin or the request's host name is not allowed.
    Forbidden,
    /// There is no such stream, speaker, voice or route.
    NotFound,
    /// The route does not take this method.
    MethodNotAllowed,
    /// Another socket is sending this stream.
    StreamBusy,
    /// A returning sender's options are not the stream's.
    OptionsDiffer,
    /// Another sender took the stream over.
    Replaced,
    /// A frame, body or `skip` is past its limit.
    TooLarge,
    /// There is too little speech to make a voice from.
    TooLittleSpeech,
    /// More than one person speaks in the recording to enrol.
    SeveralSpeakers,
    /// The voice to import was made by another embedder than the daemon's, or the daemon runs the
    /// builtin one, which stores no voices.
    WrongEmbedder,
    /// The state directory, or for an upload the temporary one, cannot be read or written.
    Storage,
    /// The transcriber gave no words for some of the recording.
    TranscriberFailed,
    /// The daemon has no room for another stream, subscriber, upload or voice.
    Full,
    /// The daemon is still starting.
    NotReady,
    /// The daemon is stopping.
    Restarting,
    /// The GPU or the daemon failed.
    Fault,
    /// Sent by a later release than this client.
    #[serde(other)]
    Unknown,
}

impl Code {
    /// The HTTP status that goes with it.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest | Self::BadMessage | Self::NotRawAudio | Self::BadAudio => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::StreamBusy | Self::OptionsDiffer | Self::Replaced => 409,
            Self::TooLarge => 413,
            Self::TooLittleSpeech | Self::SeveralSpeakers | Self::WrongEmbedder => 422,
            Self::Storage | Self::Fault | Self::Unknown => 500,
            Self::TranscriberFailed => 502,
            Self::Full | Self::NotReady | Self::Restarting => 503,
        }
    }

    /// The WebSocket close code that goes with it. Only 1008 is final.
    pub fn close_code(self) -> u16 {
        match self {
            Self::Fault => 1011,
            Self::Restarting => 1012,
            Self::Full | Self::NotReady => 1013,
            _ => 1008,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The body of an HTTP error, and the fields of an `error` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub code: Code,
    pub message: String,
}

impl Problem {
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(Code::BadRequest, message)
    }

    pub fn engine_failed(cause: impl fmt::Display) -> Self {
        Self::new(Code::Fault, format!("the engine failed: {cause}"))
    }

    pub fn restarting() -> Self {
        Self::new(Code::Restarting, "the daemon is stopping; connect again when it is back")
    }
}

/// What looks wrong with a stream that goes on nonetheless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    /// Float samples were NaN, infinite or far outside ±1, and were read as silence.
    BadSamples,
    /// Audio arrives at the pace of another rate or channel count than the declared one.
    WrongRate,
    /// The labels are falling behind real time.
    Behind,
    /// Read in the declared format, the input is loud white noise.
    NotSpeech,
    /// The input is all zeros.
    NoSignal,
    /// A captured device is missing or lost audio.
    CaptureGap,
    /// What this socket asked for is not on disk yet.
    NotSaved,
    /// The daemon runs the builtin embedder, which tells voices apart only roughly.
    RoughLabels,
    /// The transcriber's words are late, or some speech has none and is marked as a gap.
    NotTranscribed,
    /// The uploaded recording is cut off or damaged, or some of it cannot be read.
    DamagedFile,
    /// Sent by a later release than this client.
    #[serde(other)]
    Unknown,
}

/// The fields of a `warning` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
}

impl Warning {
    /// Says that `change` holds in memory alone.
    pub fn not_saved(change: &str) -> Self {
        let message =
            format!("{change} is not on disk yet, so a restart could undo it; /v1/status says why");
        Self { code: WarningCode::NotSaved, message }
    }
}
