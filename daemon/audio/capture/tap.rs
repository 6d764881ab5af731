//! One open device: its real-time callback, and the other end of the rings that it fills.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use cpal::traits::{DeviceTrait, StreamTrait};
use cpal::{BufferSize, Data, Device, Error, ErrorKind, FromSample, SampleFormat, StreamConfig};
use rtrb::{Consumer, Producer, RingBuffer};

use crate::audio::Resampler;
use crate::audio::downmix::Downmix;

/// cpal lets the device or server hold only one or two periods, so a shorter period would lose
/// audio whenever a busy machine keeps the callback waiting.
const PERIODS_A_SECOND: u32 = 10;
/// How long the pump may be kept from running before audio is lost.
const RING_SECONDS: usize = 10;
/// Enough for those seconds even from a server that calls every 2.5 ms.
const RING_BLOCKS: usize = 4_096;
/// How long the server may take to open a device.
const OPEN_WITHIN: Duration = Duration::from_secs(5);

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
struct Writer {
    samples: Producer<f32>,
    blocks: Producer<Block>,
    downmix: Downmix,
    lost: Arc<AtomicBool>,
}

impl Writer {
    /// Neither blocks nor allocates. A block that does not fit is dropped whole.
    fn write<T: Copy>(&mut self, data: &[T], value: impl Fn(T) -> f32) {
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

fn rings(config: &StreamConfig) -> (Writer, Tap) {
    let (sample_writer, samples) = RingBuffer::new(config.sample_rate as usize * RING_SECONDS);
    let (block_writer, blocks) = RingBuffer::new(RING_BLOCKS);
    let lost = Arc::new(AtomicBool::new(true));
    let writer = Writer {
        samples: sample_writer,
        blocks: block_writer,
        downmix: Downmix::new(config.channels.into(), config.sample_rate),
        lost,
    };
    (writer, Tap { samples, blocks, resampler: Resampler::new(config.sample_rate) })
}

/// A running device. It stops when `stream` is dropped.
pub struct Running {
    pub stream: cpal::Stream,
    pub config: StreamConfig,
    pub tap: Tap,
}

/// Starts `device` in its own format. An error that ends it is offered to `failed`.
pub fn open(device: &Device, failed: &SyncSender<Error>) -> Result<Running, Error> {
    let (mut config, format) = match device.default_input_config() {
        Ok(native) => (native.config(), native.sample_format()),
        // A sound server converts from formats that cpal has no name for, such as µ-law.
        Err(error) if error.kind() == ErrorKind::UnsupportedConfig => (
            StreamConfig { channels: 1, sample_rate: 48_000, buffer_size: BufferSize::Default },
            SampleFormat::F32,
        ),
        Err(error) => return Err(error),
    };
    config.buffer_size = BufferSize::Fixed(config.sample_rate / PERIODS_A_SECOND);
    let running = build(device, config, format, failed).or_else(|error| match error.kind() {
        ErrorKind::UnsupportedConfig => build(
            device,
            StreamConfig { buffer_size: BufferSize::Default, ..config },
            format,
            failed,
        ),
        _ => Err(error),
    })?;
    running.stream.play()?;
    Ok(running)
}

fn build(
    device: &Device,
    config: StreamConfig,
    format: SampleFormat,
    failed: &SyncSender<Error>,
) -> Result<Running, Error> {
    macro_rules! by_format {
        ($($name:ident: $sample:ty),*) => {
            match format {
                $(SampleFormat::$name => |writer, data| {
                    writer.write(data.as_slice::<$sample>().unwrap_or_default(), f32::from_sample_)
                },)*
                // PulseAudio leaves the fourth byte zero, where cpal expects the sign.
                SampleFormat::I24 => |writer, data| {
                    let value = |sample: cpal::I24| f32::from_sample_(sample.inner() << 8);
                    writer.write(data.as_slice().unwrap_or_default(), value)
                },
                _ => return Err(ErrorKind::UnsupportedConfig.into()),
            }
        };
    }
    let write: fn(&mut Writer, &Data) = by_format!(
        I8: i8, I16: i16,  I32: i32, I64: i64, U8: u8, U16: u16, U24: cpal::U24, U32: u32, U64: u64, F32: f32, F64: f64
    );
    let (mut writer, tap) = rings(&config);
    let (lost, failed) = (writer.lost.clone(), failed.clone());
    let on_error = move |error: Error| match error.kind() {
        ErrorKind::Xrun => lost.store(true, Ordering::Relaxed),
        _ => drop(failed.try_send(error)),
    };
    let on_data = move |data: &Data, _: &_| write(&mut writer, data);
    let stream =
        device.build_input_stream_raw(config, format, on_data, on_error, Some(OPEN_WITHIN))?;
    Ok(Running { stream, config, tap })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_ring_drops_whole_blocks_and_marks_the_next() {
        let config =
            StreamConfig { channels: 2, sample_rate: 16_000, buffer_size: BufferSize::Default };
        let ((mut writer, mut tap), mut out) = (rings(&config), Vec::new());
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
