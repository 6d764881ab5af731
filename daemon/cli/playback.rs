//! A recording as 16 kHz samples, decoded on its own thread no faster than they are taken.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    thread,
    time::Duration,
};

use anyhow::anyhow;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::mpsc;

use crate::{
    audio::{Recording, Resampler},
    diarize::Millis,
    protocol::StreamId,
};

pub struct Playback {
    /// The file's name, made fit to be a stream's id.
    pub name: StreamId,
    /// How many are interleaved.
    pub channels: u16,
    /// The duration that the file states.
    pub seconds: Option<f64>,
    chunks: mpsc::Receiver<anyhow::Result<Vec<f32>>>,
}

impl Playback {
    /// Mixes the channels. `-` is standard input.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        Ok(Self::play(Recording::open(path)?, path))
    }

    /// Keeps the channels apart.
    pub fn unmixed(path: &Path) -> anyhow::Result<Self> {
        Ok(Self::play(Recording::open(path)?.unmixed()?, path))
    }

    fn play(recording: Recording, path: &Path) -> Self {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = StreamId::like(if stem == "-" { "stdin" } else { &stem });
        let (channels, seconds) = (recording.channels(), recording.seconds());
        let (decoded, chunks) = mpsc::channel(32);
        thread::spawn(move || {
            // A decoder's panic must not pass for the end of the file.
            let outcome = catch_unwind(AssertUnwindSafe(|| decode(recording, &decoded)));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(anyhow!("its decoder failed"))) {
                let _ = decoded.blocking_send(Err(error));
            }
        });
        Self { name, channels, seconds, chunks }
    }

    /// The next samples, or `None` at the end. Nothing is lost if the wait is cancelled.
    pub async fn next(&mut self) -> anyhow::Result<Option<Vec<f32>>> {
        self.chunks.recv().await.transpose()
    }

    /// A bar whose position is in seconds of audio. It draws only on a terminal.
    pub fn progress_bar(&self) -> ProgressBar {
        let (bar, template) = match self.seconds {
            Some(seconds) => {
                (ProgressBar::new(seconds.ceil() as u64), "{wide_bar} {pos}/{len} s, {eta} left")
            }
            None => (ProgressBar::new_spinner(), "{spinner} {pos} s"),
        };
        bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        bar.enable_steady_tick(Duration::from_millis(200));
        bar.with_finish(ProgressFinish::AndClear)
    }
}

fn decode(
    mut recording: Recording,
    decoded: &mpsc::Sender<anyhow::Result<Vec<f32>>>,
) -> anyhow::Result<()> {
    let mut resampler = Resampler::interleaved(recording.sample_rate(), recording.channels());
    let mut chunk = Vec::new();
    while let Some(samples) = recording.read()? {
        resampler.push(samples, &mut chunk);
        decoded.blocking_send(Ok(std::mem::take(&mut chunk)))?;
    }
    resampler.finish(&mut chunk);
    Ok(decoded.blocking_send(Ok(chunk))?)
}

/// `1:02:03.456`, or without the hours when there are none.
pub fn clock(time: Millis) -> String {
    let (minutes, seconds, millis) = (time.0 / 60_000, time.0 / 1_000 % 60, time.0 % 1_000);
    match minutes / 60 {
        0 => format!("{minutes:02}:{seconds:02}.{millis:03}"),
        hours => format!("{hours}:{:02}:{seconds:02}.{millis:03}", minutes % 60),
    }
}
