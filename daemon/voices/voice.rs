//! A voice as it is listed, exported and imported.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    diarize::vector,
    protocol::{Code, Name, Problem},
};

/// The version of [`Voice`] as JSON.
pub(super) const FORMAT: u32 = 1;

/// A remembered voice, in the form that another daemon imports. It is biometric data.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Voice {
    /// The version of this form: 1.
    pub format: u32,
    pub name: Name,
    /// The network that made the embedding, which means nothing to any other.
    pub embedder: String,
    /// When it was stored, in seconds since 1970 (UTC).
    pub stored_at: i64,
    /// The mean direction of the person's embeddings, of length 1.
    pub embedding: Vec<f32>,
}

/// A remembered voice, without its embedding.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = VoiceEntry)]
pub struct Entry {
    pub name: Name,
    /// The network that made the embedding.
    pub embedder: String,
    /// When it was stored, in seconds since 1970 (UTC).
    pub stored_at: i64,
    /// False if the daemon runs another embedder, and so cannot recognise this voice.
    pub usable: bool,
}

impl Voice {
    /// A voice that is stored now. `embedding` has length 1.
    pub fn new(name: Name, embedder: &str, embedding: Vec<f32>) -> Self {
        let stored_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
        Self { format: FORMAT, name, embedder: embedder.into(), stored_at, embedding }
    }

    /// Reads an export as the voice of `name`, for an embedder that gives `len` numbers.
    pub fn import(json: &str, name: Name, embedder: &str, len: usize) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let bad = |cause: &dyn std::fmt::Display| {
            Problem::bad_request(format!(
                "this is not a voice as GET /v1/voices/{{name}} exports it: {cause}"
            ))
        };
        let Version { format } = serde_json::from_str(json).map_err(|error| bad(&error))?;
        if format != FORMAT {
            return Err(Problem::bad_request(format!(
                "the voice is in format {format}, and this release reads {FORMAT}: upgrade diarized"
            )));
        }
        let voice: Self = serde_json::from_str(json).map_err(|error| bad(&error))?;
        if voice.embedder != embedder {
            let message = format!(
                "the voice was made by the embedder {:.40}, and this daemon runs {embedder}: \
                 enrol the person from a recording instead",
                voice.embedder
            );
            return Err(Problem::new(Code::WrongEmbedder, message));
        }
        if voice.embedding.len() != len {
            let found = voice.embedding.len();
            return Err(bad(&format_args!("its embedding has {found} numbers, not {len}")));
        }
        // Wide enough for a tool that rounded the numbers to three places on the way.
        if !(0.99..=1.01).contains(&vector::dot(&voice.embedding, &voice.embedding)) {
            return Err(bad(&"its embedding is not of length 1"));
        }
        Ok(Self::new(name, embedder, voice.embedding))
    }

    /// How a daemon that runs this voice's embedder lists it.
    pub fn entry(&self) -> Entry {
        let Self { name, embedder, stored_at, .. } = self.clone();
        Entry { name, embedder, stored_at, usable: true }
    }
}
