//! One open device: its real-time callback, and the other end of the rings that it fills.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rtrb::{Consumer, Producer, RingBuffer};

use crate::audio::Resampler;
use crate::audio::downmix::Downmix;

/// The device or server holds only one or two periods, so a shorter period would lose
/// audio whenever a busy machine keeps the callback waiting.
pub const PERIODS_A_SECOND: u32 = 10;
/// How long the pump may be kept from running before audio is lost.
const RING_SECONDS: usize = 10;
/// Enough for those seconds even from a server that calls every 2.5 ms.
const RING_BLOCKS: usize = 4_096;

/// What one call of the callback brought.
#[derive(Clone, Copy)]
pub struct Block {
    frames: usize,
    /// When it came, which is a little after its last frame was recorded.
    pub at: Instant,
    /// Audio was lost before it, or it is the first.
    pub after_loss: bool,
}

/// The callback's end.
pub struct Writer {
    samples: Producer<f32>,
    blocks: Producer<Block>,
    downmix: Downmix,
    lost: Arc<AtomicBool>,
}

impl Writer {
    /// A way for another callback to say that the device has lost audio.
    pub fn loss_reporter(&self) -> impl Fn() + use<> {
        let lost = self.lost.clone();
        move || lost.store(true, Ordering::Relaxed)
    }

    /// Neither blocks nor allocates. A block that does not fit is dropped whole.
    pub fn write<T: Copy>(&mut self, data: &[T], value: impl Fn(T) -> f32) {
        let frames = self.downmix.mix(data, value);
        match self.samples.write_chunk_uninit(frames.len()) {
            Ok(room) if !self.blocks.is_full() => {
                let frames = room.fill_from_iter(frames);
                let after_loss = self.lost.swap(false, Ordering::Relaxed);
                let _ = self.blocks.push(Block { frames, at: Instant::now(), after_loss });
            }
            _ => self.lost.store(true, Ordering::Relaxed),
        }
    }
}

/// The pump's end.
pub struct Tap {
    /// The device's own.
    pub sample_rate: u32,
    pub channels: u16,
    samples: Consumer<f32>,
    blocks: Consumer<Block>,
    resampler: Resampler,
}

impl Tap {
    /// The next block, whose samples at 16 kHz replace what is in `out`.
    pub fn next(&mut self, out: &mut Vec<f32>) -> Option<Block> {
        let block = self.blocks.pop().ok()?;
        let chunk =
            self.samples.read_chunk(block.frames).expect("samples are written before their block");
        let (first, second) = chunk.as_slices();
        out.clear();
        self.resampler.push(first, out);
        self.resampler.push(second, out);
        chunk.commit_all();
        Some(block)
    }
}

/// Both ends, for a device of this rate and channel count.
pub fn rings(sample_rate: u32, channels: u16) -> (Writer, Tap) {
    let (sample_writer, samples) = RingBuffer::new(sample_rate as usize * RING_SECONDS);
    let (block_writer, blocks) = RingBuffer::new(RING_BLOCKS);
    let writer = Writer {
        samples: sample_writer,
        blocks: block_writer,
        downmix: Downmix::new(channels.into(), sample_rate),
        lost: Arc::new(AtomicBool::new(true)),
    };
    (writer, Tap { sample_rate, channels, samples, blocks, resampler: Resampler::new(sample_rate) })
}

#[cfg(test)]
mod tests {
    use cpal::FromSample;

    use super::*;

    #[test]
    fn a_full_ring_drops_whole_blocks_and_marks_the_next() {
        let ((mut writer, mut tap), mut out) = (rings(16_000, 2), Vec::new());
        let second = [192u8, 128].repeat(16_000);
        (0..RING_SECONDS + 3).for_each(|_| writer.write(&second, f32::from_sample_));
        let marks: Vec<bool> =
            std::iter::from_fn(|| tap.next(&mut out)).map(|block| block.after_loss).collect();
        assert_eq!(marks, (0..RING_SECONDS).map(|i| i == 0).collect::<Vec<_>>());
        assert_eq!(out, [0.25; 16_000]);
        writer.write(&second, f32::from_sample_);
        assert!(tap.next(&mut out).unwrap().after_loss);
    }
}
