//! The socket that takes a stream's audio and gives its events.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::{State, ws},
    response::Response,
};
use bytes::Bytes;

use super::{
    App,
    extract::{Id, Query},
    socket::{self, Reader, Upgrade},
};
use crate::{
    audio::{
        CONTAINER_BYTES, CompressedDecoder, Decoded, Format, NoiseWatch, OtherFormat, PaceWatch,
        container,
    },
    protocol::{Code, Message, Problem, Requested, WarningCode},
    stream::{Request, Sender, Stream, Streams},
};

/// Once back-pressure has cost a sender this much time, its pace is the engine's and not its own.
const HELD_BACK: Duration = Duration::from_secs(1);

pub(super) async fn open(
    State(app): State<Arc<App>>,
    id: Result<Id, Problem>,
    options: Result<Query<Requested>, Problem>,
    upgrade: Upgrade,
) -> Result<Response, Problem> {
    // A sender that comes back to an ended stream is only a subscriber, and there may be thousands.
    let ended = |id| app.streams().and_then(|streams| streams.get(id)).is_ok_and(|s| s.has_ended());
    let max_frame = match (&id, &options) {
        (Ok(Id(id)), Ok(Query(options))) if options.resume && ended(id) => socket::SUBSCRIBER_FRAME,
        _ => app.config.limits.frame_bytes.get(),
    };
    socket::accept(app, upgrade, max_frame, async move |app, socket| {
        let id = match id {
            Ok(Id(id)) => id,
            Err(problem) => return socket::refuse(&app, socket, None, problem).await,
        };
        let attached = async {
            let Query(options) = options?;
            let streams = app.streams_when_ready().await?;
            let follows_transcript = options.transcript;
            let (sender, subscription) = streams.attach(Request::new(id.clone(), options)).await?;
            if follows_transcript {
                subscription.follow_transcript();
            }
            // Any number of senders could come back to a stream that has ended.
            let place = subscription.stream().has_ended().then(|| socket::subscriber_place(&app));
            Ok((streams, sender, subscription, place.transpose()?))
        };
        match attached.await {
            Ok((streams, sender, subscription, _place)) => {
                let feed = Feed::new(&app, streams, subscription.stream().clone(), sender);
                socket::converse(&app, socket, &subscription, feed).await;
            }
            Err(problem) => socket::refuse(&app, socket, Some(&id), problem).await,
        }
    })
}

/// Feeds a socket's frames to its stream. A stream that takes no more tells the socket's
/// subscription why, so `Gone` needs no answer here.
struct Feed {
    streams: Arc<Streams>,
    stream: Arc<Stream>,
    sender: Sender,
    format: Format,
    max_skip: f64,
    /// Each socket has its own, so a sender that comes back begins a new container.
    compressed: Option<CompressedDecoder>,
    /// Whether the stream has been sent nothing but another format than it was opened for.
    is_misdeclared: bool,
    /// Whether no compressed audio has reached the stream yet.
    is_new: bool,
    /// A new stream's first raw bytes, held until they are known not to begin a file.
    head: Option<Vec<u8>>,
    noise: NoiseWatch,
    pace: Pace,
}

struct Pace {
    watch: PaceWatch,
    began: Instant,
    bytes: u64,
    waited: Duration,
}

impl Feed {
    fn new(app: &App, streams: Arc<Streams>, stream: Arc<Stream>, sender: Sender) -> Self {
        let report = stream.report();
        let format = report.options.format;
        Self {
            streams,
            stream,
            sender,
            format,
            max_skip: app.config.limits.skip_seconds.get(),
            compressed: CompressedDecoder::new(format, report.options.multichannel),
            is_misdeclared: false,
            is_new: report.received == 0.0,
            head: (report.received == 0.0 && !format.encoding.is_compressed()).then(Vec::new),
            noise: NoiseWatch::new(format),
            pace: Pace {
                watch: PaceWatch::new(format),
                began: Instant::now(),
                bytes: 0,
                waited: Duration::ZERO,
            },
        }
    }

    async fn audio(&mut self, bytes: Bytes) -> Result<(), Problem> {
        let Some(decoder) = &mut self.compressed else { return self.raw(bytes).await };
        decoder.push(&bytes);
        while !self.sender.is_gone() {
            let _ = match decoder.read() {
                Ok(Some(Decoded::Audio(samples))) => self.sender.samples(&samples).await,
                Ok(Some(Decoded::Gap(frames))) => self.sender.skip(frames).await,
                Ok(None) => break,
                Err(fault) => {
                    self.is_misdeclared = self.is_new && fault.is::<OtherFormat>();
                    return Err(Problem::new(Code::BadAudio, fault.to_string()));
                }
            };
            self.is_new = false;
        }
        Ok(())
    }

    async fn raw(&mut self, mut bytes: Bytes) -> Result<(), Problem> {
        let (arrived, pace) = (Instant::now(), &mut self.pace);
        pace.bytes += bytes.len() as u64;
        if let Some(warning) =
            pace.watch.note(pace.bytes / self.format.frame_bytes() as u64, arrived - pace.began)
        {
            self.stream.warn(WarningCode::WrongRate, warning);
        }

        if let Some(head) = &mut self.head {
            head.extend(bytes.split_to(bytes.len().min(CONTAINER_BYTES - head.len())));
            if head.len() < CONTAINER_BYTES {
                return Ok(());
            }
            if let Some(format) = container(head) {
                (self.head, self.is_misdeclared) = (None, true);
                return Err(Problem::new(Code::NotRawAudio, OtherFormat(format).to_string()));
            }
            self.release_head().await;
        }

        self.pass_on(bytes).await;
        self.pace.waited += arrived.elapsed().saturating_sub(Duration::from_millis(1));
        if self.pace.waited > HELD_BACK {
            self.pace.watch.held_back();
        }
        Ok(())
    }

    async fn release_head(&mut self) {
        let head = self.head.take().unwrap_or_default();
        self.pass_on(head.into()).await;
    }

    async fn pass_on(&mut self, bytes: Bytes) {
        if let Some(warning) = self.noise.note(&bytes) {
            self.stream.warn(WarningCode::NotSpeech, warning);
        }
        let _ = self.sender.bytes(bytes).await;
    }
}

impl Reader for Feed {
    async fn frame(&mut self, frame: ws::Message) -> Result<(), Problem> {
        if self.sender.is_gone() {
            return Ok(());
        }
        let ws::Message::Text(text) = frame else { return self.audio(frame.into_data()).await };
        let message = Message::parse(&text, self.max_skip)?;
        self.release_head().await;
        let _ = match message {
            Message::Skip { seconds } => {
                // Skipped time passes at no pace in particular.
                self.pace.watch.held_back();
                self.sender
                    .skip((seconds * f64::from(self.format.sample_rate)).round() as u64)
                    .await
            }
            Message::Flush {} => self.sender.flush().await,
            Message::End {} => {
                let ended = self.compressed.iter().try_for_each(CompressedDecoder::end);
                ended.map_err(|fault| Problem::new(Code::BadAudio, fault.to_string()))?;
                self.sender.end().await
            }
        };
        Ok(())
    }

    async fn finish(mut self) {
        // Such a stream should not stay in the way of the second try.
        if self.is_misdeclared {
            self.streams.delete(&self.stream).await;
        } else {
            self.release_head().await;
        }
    }
}
