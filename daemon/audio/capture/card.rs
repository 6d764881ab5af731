//! An ALSA device, past the sound server.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Result, anyhow};
use cpal::traits::{DeviceTrait, StreamTrait};
use cpal::{BufferSize, Data, Device, Error, ErrorKind, FromSample, SampleFormat, StreamConfig};

use super::tap::{self, PERIODS_A_SECOND, Tap, Writer};

/// The longest that the callback's thread waits for the device at a time.
const POLL_WITHIN: Duration = Duration::from_secs(5);

/// A running recording. It stops when dropped.
pub struct Recorder {
    stream: cpal::Stream,
    failure: Receiver<Error>,
}

impl Recorder {
    /// Fails once an error has ended the recording of the device called `name`.
    pub fn check(&self, name: &str) -> Result<()> {
        self.failure.try_recv().map_or(Ok(()), |error| Err(explain(name, &error)))
    }
}

/// Starts `device` in its own format.
pub fn open(device: &Device, name: &str) -> Result<(Recorder, Tap)> {
    let start = || {
        let native = device.default_input_config()?;
        let (config, format) = (native.config(), native.sample_format());
        let build = |buffer_size| build(device, StreamConfig { buffer_size, ..config }, format);
        let (recorder, tap) = match build(BufferSize::Fixed(config.sample_rate / PERIODS_A_SECOND))
        {
            Err(error) if error.kind() == ErrorKind::UnsupportedConfig => {
                build(BufferSize::Default)
            }
            built => built,
        }?;
        recorder.stream.play()?;
        Ok((recorder, tap))
    };
    start().map_err(|error| explain(name, &error))
}

fn build(
    device: &Device,
    config: StreamConfig,
    format: SampleFormat,
) -> Result<(Recorder, Tap), Error> {
    macro_rules! by_format {
        ($($name:ident: $sample:ty),*) => {
            match format {
                $(SampleFormat::$name => |writer, data| {
                    writer.write(data.as_slice::<$sample>().unwrap_or_default(), f32::from_sample_)
                },)*
                // The fourth byte may be zero, where cpal expects the sign.
                SampleFormat::I24 => |writer, data| {
                    let value = |sample: cpal::I24| f32::from_sample_(sample.inner() << 8);
                    writer.write(data.as_slice().unwrap_or_default(), value)
                },
                _ => return Err(ErrorKind::UnsupportedConfig.into()),
            }
        };
    }
    let write: fn(&mut Writer, &Data) = by_format!(
        I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U24: cpal::U24, U32: u32, U64: u64, F32: f32, F64: f64
    );
    let (mut writer, tap) = tap::rings(config.sample_rate, config.channels);
    let (note_loss, (failed, failure)) = (writer.loss_reporter(), mpsc::sync_channel(1));
    let on_error = move |error: Error| match error.kind() {
        ErrorKind::Xrun => note_loss(),
        _ => drop(failed.try_send(error)),
    };
    let on_data = move |data: &Data, _: &_| write(&mut writer, data);
    let stream =
        device.build_input_stream_raw(config, format, on_data, on_error, Some(POLL_WITHIN))?;
    Ok((Recorder { stream, failure }, tap))
}

fn explain(name: &str, error: &cpal::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::DeviceBusy => anyhow!(
            "another program holds {name:?}. On a desktop, capture through the sound server instead of ALSA"
        ),
        ErrorKind::PermissionDenied => {
            anyhow!("this user may not open {name:?}. For ALSA, join the group `audio`")
        }
        ErrorKind::DeviceNotAvailable => {
            anyhow!("{name:?} is not there. Plug it in, or take a name from `diarized devices`")
        }
        ErrorKind::UnsupportedConfig => anyhow!(
            "{name:?} offers no usable format. Try its `plughw` name from `diarized devices`"
        ),
        _ => anyhow!("{name:?} failed ({error})"),
    }
}
