//! Notices bytes that are not samples of the declared format. Compressed audio without its header,
//! like samples of another width or byte order, is read without any error, as loud white noise.

use super::{Format, PcmDecoder};
use crate::diarize::vector::dot;

/// A verdict takes this many frames: 4 s of Opus at 32 kbit/s that is taken for 16-bit mono.
const STRETCH: usize = 8_192;
/// A wrong format is wrong from the start, so the watch ends after this many stretches.
const STRETCHES: usize = 8;
/// -15 dB. Random bytes give -5 dB as 16-bit samples, and -10 dB as G.711.
const LOUD: f32 = 0.03;
/// The correlation of one sample with the next. In speech it is over 0.5, even on a telephone.
const WHITE: f32 = 0.25;

/// Watches the first bytes of one socket.
#[derive(Debug)]
pub struct NoiseWatch {
    format: Format,
    decoder: PcmDecoder,
    stretches_left: usize,
    /// The samples of the stretch so far.
    stretch: Vec<f32>,
}

impl NoiseWatch {
    /// A watch for a sender that declared `format`.
    pub fn new(format: Format) -> Self {
        let decoder = PcmDecoder::new(format);
        Self { format, decoder, stretches_left: STRETCHES, stretch: Vec::new() }
    }

    /// Notes the next bytes. Returns the warning, at most once.
    pub fn note(&mut self, bytes: &[u8]) -> Option<String> {
        let Format { encoding, channels, .. } = self.format;
        let wanted = self.stretches_left * STRETCH - self.stretch.len();
        let bytes = &bytes[..bytes.len().min(wanted * self.format.frame_bytes())];
        self.decoder.push(bytes, &mut self.stretch);
        while let Some(stretch) = self.stretch.get(..STRETCH) {
            let (squares, products) =
                (dot(stretch, stretch), dot(&stretch[1..], &stretch[..STRETCH - 1]));
            self.stretch = self.stretch.split_off(STRETCH);
            self.stretches_left -= 1;
            // The mix divides the power of unrelated channels by their number.
            if squares * f32::from(channels) > LOUD * STRETCH as f32
                && products.abs() < WHITE * squares
            {
                (self.stretches_left, self.stretch) = (0, Vec::new());
                return Some(format!(
                    "this is not speech: read as {encoding}, it is loud noise. Check the encoding \
                     and byte order. WebM, Ogg and Opus have encodings of their own; decode MP3 or AAC first"
                ));
            }
        }
        None
    }
}
