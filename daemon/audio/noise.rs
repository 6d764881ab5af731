//! Notices bytes that are not samples of the declared format. Compressed audio without its header,
//! like samples of another width or byte order, is read without any error, as loud white noise.

use super::{Format, PcmDecoder};

/// A verdict takes this many frames: 4 s of Opus at 32 kbit/s that is taken for 16-bit mono.
const STRETCH: usize = 8_192;
/// A wrong format is wrong from the start, so the watch ends after this many stretches.
const STRETCHES: u32 = 8;
/// -15 dB. Random bytes give -5 dB as 16-bit samples, and -10 dB as G.711.
const LOUD: f64 = 0.03;
/// The correlation of one sample with the next. In speech it is over 0.5, even on a telephone.
const WHITE: f64 = 0.25;

/// Watches the first bytes of one socket.
#[derive(Debug)]
pub struct NoiseWatch {
    format: Format,
    decoder: PcmDecoder,
    stretches_left: u32,
    last: f64,
    /// Of the stretch so far: its frames, their squares, and the products of neighbours.
    sums: (usize, f64, f64),
}

impl NoiseWatch {
    /// A watch for a sender that declared `format`.
    pub fn new(format: Format) -> Self {
        let decoder = PcmDecoder::new(format);
        Self { format, decoder, stretches_left: STRETCHES, last: 0.0, sums: (0, 0.0, 0.0) }
    }

    /// Notes the next bytes. Returns the warning, at most once.
    pub fn note(&mut self, bytes: &[u8]) -> Option<String> {
        let Format { encoding, channels, .. } = self.format;
        let wanted = self.stretches_left as usize * STRETCH - self.sums.0;
        let mut mono = Vec::new();
        self.decoder.push(&bytes[..bytes.len().min(wanted * self.format.frame_bytes())], &mut mono);
        for sample in mono.into_iter().map(f64::from) {
            let (frames, squares, products) = self.sums;
            self.sums = (frames + 1, squares + sample * sample, products + sample * self.last);
            self.last = sample;
            if self.sums.0 < STRETCH {
                continue;
            }
            let (frames, squares, products) = std::mem::take(&mut self.sums);
            self.stretches_left -= 1;
            // The mix divides the power of unrelated channels by their number.
            if squares * f64::from(channels) > LOUD * frames as f64
                && products.abs() < WHITE * squares
            {
                self.stretches_left = 0;
                return Some(format!(
                    "this is not speech: read as {encoding}, it is loud noise. The socket takes raw \
                     samples, so decode WebM, Opus or MP3 first, and check the encoding and byte order"
                ));
            }
        }
        None
    }
}
