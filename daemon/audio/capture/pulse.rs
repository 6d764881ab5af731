//! The sound server: PulseAudio, or PipeWire through its PulseAudio socket.

use std::ffi::CStr;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use pulseaudio::protocol::stream::{BufferAttr, StreamFlags};
use pulseaudio::protocol::{self, RecordStreamParams, SampleFormat, SampleSpec, SourceInfo};
use pulseaudio::{Client, RecordStream};

use super::tap::{self, PERIODS_A_SECOND, Tap};

/// How long the server may take to answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// The sound server, and its inputs at this moment.
pub struct Server {
    client: Client,
    inputs: Vec<SourceInfo>,
}

impl Server {
    /// Whether there should be one, answering or not.
    pub fn is_expected() -> bool {
        pulseaudio::socket_path_from_env().is_some()
    }

    /// The process keeps one connection while it works: a dropped one leaves its thread and socket
    /// behind, and PulseAudio takes only 64 clients.
    pub fn reach() -> Option<Self> {
        static CONNECTION: Mutex<Option<Client>> = Mutex::new(None);
        let mut connection = CONNECTION.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = connection.clone() {
            match answer(client.list_sources()) {
                Ok(inputs) => return Some(Self { client, inputs }),
                // A server that hangs would not answer a new connection either.
                Err(error) if !error.is::<pulseaudio::ClientError>() => return None,
                Err(_) => *connection = None,
            }
        }
        let client = connection.insert(connect()?).clone();
        Some(Self { inputs: answer(client.list_sources()).ok()?, client })
    }

    pub fn inputs(&self) -> impl Iterator<Item = Source> {
        self.inputs.iter().map(|info| Source { client: self.client.clone(), info: info.clone() })
    }

    pub fn default_input(&self) -> Option<String> {
        let source = answer(self.client.source_info_by_name(protocol::DEFAULT_SOURCE.into()));
        Some(text(&source.ok()?.name))
    }

    pub fn default_output(&self) -> Option<String> {
        let sink = answer(self.client.sink_info_by_name(protocol::DEFAULT_SINK.into()));
        Some(text(&sink.ok()?.name))
    }
}

/// On a thread of its own, as the handshake has no time limit.
fn connect() -> Option<Client> {
    let (connected, client) = mpsc::channel();
    thread::spawn(move || drop(connected.send(Client::from_env(c"diarized"))));
    client.recv_timeout(PATIENCE).ok()?.ok()
}

/// One of the server's inputs.
pub struct Source {
    client: Client,
    info: SourceInfo,
}

impl Source {
    pub fn name(&self) -> String {
        text(&self.info.name)
    }

    pub fn description(&self) -> String {
        text(self.info.description.as_ref().unwrap_or(&self.info.name))
    }

    /// Records it at its own rate and with its own channel map. With any other map, the server
    /// would leave out the channels that have no counterpart there, or mix them itself.
    pub fn open(&self) -> Result<(Recorder, Tap)> {
        let sample_spec = SampleSpec { format: SampleFormat::Float32Le, ..self.info.sample_spec };
        let SampleSpec { sample_rate, channels, .. } = sample_spec;
        let period = sample_rate / PERIODS_A_SECOND * u32::from(channels) * size_of::<f32>() as u32;
        let parameters = RecordStreamParams {
            sample_spec,
            channel_map: self.info.channel_map,
            source_index: Some(self.info.index),
            buffer_attr: BufferAttr {
                max_length: period,
                fragment_size: period,
                ..Default::default()
            },
            flags: StreamFlags { adjust_latency: true, ..Default::default() },
            ..Default::default()
        };
        let (mut writer, tap) = tap::rings(sample_rate, channels.into());
        let write = move |bytes: &[u8]| writer.write(bytes.as_chunks().0, f32::from_le_bytes);
        Ok((Recorder(answer(self.client.create_record_stream(parameters, write))?), tap))
    }
}

/// A running recording. It stops when dropped.
pub struct Recorder(RecordStream);

impl Recorder {
    /// Fails once the server, or the recording on it, has gone.
    pub fn check(&self) -> Result<()> {
        answer(self.0.timing_info()).map(drop)
    }
}

fn text(text: &CStr) -> String {
    text.to_string_lossy().into_owned()
}

/// Blocks until the server has answered, or for too long. It works within a runtime, too.
fn answer<T>(request: impl Future<Output = pulseaudio::Result<T>>) -> Result<T> {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, deadline) =
        (Waker::from(Arc::new(Unpark(thread::current()))), Instant::now() + PATIENCE);
    let mut request = pin!(request);
    loop {
        match request.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(answer) => return Ok(answer?),
            Poll::Pending if Instant::now() >= deadline => {
                bail!("the sound server does not answer")
            }
            Poll::Pending => thread::park_timeout(deadline - Instant::now()),
        }
    }
}
