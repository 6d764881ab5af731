//! The way audio gets into a stream.

use bytes::Bytes;
use tokio::sync::mpsc;

/// A large frame is queued in slices, so that it is decoded only as fast as it is labelled.
const SLICE_BYTES: usize = 32 << 10;
/// Whole frames, of any count of channels up to 8.
const SLICE_SAMPLES: usize = 8_400;
/// With a full queue the sender waits: that is the back-pressure.
const QUEUED_SLICES: usize = 8;

pub(super) enum Input {
    Bytes(Bytes),
    Samples(Vec<f32>),
    Skip { frames: u64 },
    Flush,
    End,
}

/// The stream takes no more from this sender. The sender's subscription says why.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the stream takes no more audio")]
pub struct Gone;

/// The one source of a stream's audio. Dropping it without `end` leaves the stream waiting.
pub struct Sender(mpsc::Sender<Input>);

impl Sender {
    pub(super) fn new() -> (Self, mpsc::Receiver<Input>) {
        let (sender, inputs) = mpsc::channel(QUEUED_SLICES);
        (Self(sender), inputs)
    }

    /// Raw samples in the stream's format, cut anywhere.
    pub async fn bytes(&self, mut bytes: Bytes) -> Result<(), Gone> {
        while !bytes.is_empty() {
            self.send(Input::Bytes(bytes.split_to(bytes.len().min(SLICE_BYTES)))).await?;
        }
        Ok(())
    }

    /// Samples at the stream's rate, from a source in this process: mono, or whole interleaved
    /// frames if the stream is multichannel.
    pub async fn samples(&self, samples: &[f32]) -> Result<(), Gone> {
        for slice in samples.chunks(SLICE_SAMPLES) {
            self.send(Input::Samples(slice.to_vec())).await?;
        }
        Ok(())
    }

    /// That many sample frames of silence.
    pub async fn skip(&self, frames: u64) -> Result<(), Gone> {
        self.send(Input::Skip { frames }).await
    }

    /// Has all that was sent labelled now. The stream goes on.
    pub async fn flush(&self) -> Result<(), Gone> {
        self.send(Input::Flush).await
    }

    /// Has the rest labelled and the stream ended.
    pub async fn end(&self) -> Result<(), Gone> {
        self.send(Input::End).await
    }

    /// Whether the stream takes no more from this sender.
    pub fn is_gone(&self) -> bool {
        self.0.is_closed()
    }

    async fn send(&self, input: Input) -> Result<(), Gone> {
        self.0.send(input).await.map_err(|_| Gone)
    }
}
