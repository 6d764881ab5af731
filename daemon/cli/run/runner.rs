//! Labels recordings with the same streams, engine and tracker as a socket's audio.

use std::{path::Path, sync::Arc};

use crate::{
    cli::playback::Playback,
    config::{Config, Limits, StreamLimit},
    diarize::{Change, Millis, Timeline, Turn},
    engine::{Device, Engine},
    metrics::Metrics,
    protocol::{Event, Problem, Requested, StreamId, Turns},
    stream::{Request, Source, Streams, Subscription},
    transcriber::Transcriber,
    voices::Voices,
    words::Excerpt,
};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Labels {
    /// With all hindsight
    #[default]
    Final,
    /// As they would have been announced
    Live,
}

/// What is asked of each recording.
pub struct Asked {
    pub options: Requested,
    pub labels: Labels,
}

impl Asked {
    pub fn open(&self, path: &Path) -> anyhow::Result<Playback> {
        if self.options.multichannel { Playback::unmixed(path) } else { Playback::open(path) }
    }
}

/// What came of a recording.
pub struct Labelled {
    pub turns: Turns,
    pub transcript: Excerpt,
    /// What the transcript lacks, and why.
    loss: Option<String>,
}

impl Labelled {
    /// Fails if the transcript has a gap.
    pub fn check_whole(&self) -> anyhow::Result<()> {
        self.loss.clone().map_or(Ok(()), |loss| Err(anyhow::Error::msg(loss)))
    }
}

pub struct Runner {
    pub asked: Asked,
    streams: Arc<Streams>,
}

impl Runner {
    /// With room for this many channels at once.
    pub fn start(config: Config, asked: Asked, channels: usize) -> anyhow::Result<Self> {
        let metrics = Arc::new(Metrics::default());
        let transcriber = Transcriber::of(&config, &metrics)?;
        let engine = Engine::start(Device::open(&config.engine, channels)?, metrics.clone())?;
        let recogniser = Arc::new(Voices::new(&config)).recogniser(engine.device());
        let limits = Limits::in_process(StreamLimit::new(channels));
        let streams = Streams::new(engine, config.labels, limits, metrics, recogniser);
        streams.transcribe_with(transcriber);
        Ok(Self { asked, streams })
    }

    pub fn device(&self) -> &Device {
        self.streams.engine().device()
    }

    /// Does `work`, unless the device fails first.
    pub async fn watch<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        tokio::select! {
            done = work => done,
            fault = self.streams.engine().health().watch() => Err(Problem::engine_failed(fault).into()),
        }
    }

    /// Labels one recording, as a stream whose `id` no other has. `progress` is told how far it is.
    pub async fn label(
        &self,
        id: StreamId,
        mut playback: Playback,
        progress: impl FnMut(Millis),
    ) -> anyhow::Result<Labelled> {
        let options = Requested { channels: Some(playback.channels), ..self.asked.options.clone() };
        let request = Request { source: Source::Upload, ..Request::new(id, options) };
        let (sender, subscription) = self.streams.attach(request).await?;
        let feed = async {
            // If the stream takes no more, its subscription says why.
            while let Some(samples) = playback.next().await?
                && sender.samples(&samples).await.is_ok()
            {}
            let _ = sender.end().await;
            anyhow::Ok(())
        };
        let done = tokio::try_join!(feed, live_turns(&subscription, progress));
        let stream = subscription.stream();
        let mut result = Labelled {
            turns: stream.turns(Millis(0), Millis::MAX),
            transcript: stream.transcript(Millis(0), Millis::MAX),
            loss: stream.transcribed().borrow().loss.clone(),
        };
        self.streams.delete(stream).await;
        let ((), live) = done?;
        if self.asked.labels == Labels::Live {
            result.turns.turns = live;
        }
        Ok(result)
    }
}

/// Follows the stream to its end, and returns the turns that its starts and ends make.
async fn live_turns(
    subscription: &Subscription,
    mut progress: impl FnMut(Millis),
) -> anyhow::Result<Vec<Turn>> {
    let mut live = Timeline::new(usize::MAX);
    loop {
        let delivery = subscription.next().await;
        for event in delivery.events {
            match (&*event, event.change()) {
                (Event::Progress { labelled, .. }, _) => progress(*labelled),
                (_, Some(change @ (Change::SpeakerStart { .. } | Change::SpeakerEnd { .. }))) => {
                    live.apply(&change)
                }
                _ => {}
            }
        }
        if let Some(how) = delivery.close {
            return Ok(how.map(|()| live.closed_turns())?);
        }
    }
}
