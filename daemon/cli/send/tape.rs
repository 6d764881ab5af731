//! The recording as it is sent: paced, and kept for as long as the daemon may ask for it again.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::{Instant, sleep_until};

use crate::{
    cli::playback::Playback,
    diarize::{SAMPLE_RATE, Samples},
};

/// 40 MB a channel. If the daemon's saves lag further behind than this, a crash costs a `skip`.
const KEPT_AT_MOST: u64 = 600 * SAMPLE_RATE;
/// Samples in a frame: 20 ms in real time, and more when speed is all that counts.
const PACED_FRAME: usize = 320;
const FAST_FRAME: usize = 8_000;

/// What to send next.
pub enum Next {
    Samples(Vec<f32>),
    /// The daemon wants audio that is no longer kept.
    Skip(Samples),
    End,
}

/// Up to which sample the daemon needs no audio again.
#[derive(Default)]
pub struct Saved(AtomicU64);

impl Saved {
    pub fn note(&self, saved: f64, received: f64) {
        let (saved, received) = (Samples::from_seconds(saved).0, Samples::from_seconds(received).0);
        self.0.store(saved.max(received.saturating_sub(KEPT_AT_MOST)), Relaxed);
    }
}

/// Positions are sample frames on the stream's clock.
pub struct Tape {
    playback: Playback,
    fast: bool,
    /// When, and where on the stream's clock, the recording began.
    began: Option<(Instant, u64)>,
    kept: VecDeque<f32>,
    kept_from: u64,
    position: u64,
    ran_out: bool,
}

impl Tape {
    pub fn new(playback: Playback, fast: bool) -> Self {
        Self {
            playback,
            fast,
            began: None,
            kept: VecDeque::new(),
            kept_from: 0,
            position: 0,
            ran_out: false,
        }
    }

    /// Whether the stream could be sent again from its very beginning.
    pub fn is_whole(&self) -> bool {
        self.kept_from == 0
    }

    /// Whether the recording's end has been reached.
    pub fn ran_out(&self) -> bool {
        self.ran_out
    }

    /// Goes on from what the daemon has received. The first time, the recording begins there.
    pub fn seek(&mut self, received: f64) {
        self.position = Samples::from_seconds(received).0;
        if self.began.is_none() {
            (self.began, self.kept_from) = (Some((Instant::now(), self.position)), self.position);
        }
    }

    /// Waits until the next frame is due. Nothing is lost if the wait is cancelled.
    pub async fn next(&mut self, saved: &Saved) -> anyhow::Result<Next> {
        let width = usize::from(self.playback.channels);
        let done_with = saved
            .0
            .load(Relaxed)
            .min(self.position)
            .saturating_sub(self.kept_from)
            .min((self.kept.len() / width) as u64);
        self.kept.drain(..done_with as usize * width);
        self.kept_from += done_with;
        if self.position < self.kept_from {
            let lost = self.kept_from - std::mem::replace(&mut self.position, self.kept_from);
            return Ok(Next::Skip(Samples(lost)));
        }

        let start = (self.position - self.kept_from) as usize;
        let wanted = start + if self.fast { FAST_FRAME } else { PACED_FRAME };
        while self.kept.len() < wanted * width
            && let Some(samples) = self.playback.next().await?
        {
            self.kept.extend(samples);
        }
        let end = wanted.min(self.kept.len() / width);
        if end <= start {
            self.ran_out = true;
            return Ok(Next::End);
        }
        if let Some((at, origin)) = self.began.filter(|_| !self.fast) {
            sleep_until(
                at + Duration::from_secs_f64(
                    Samples(self.kept_from + end as u64 - origin).seconds(),
                ),
            )
            .await;
        }
        self.position += (end - start) as u64;
        Ok(Next::Samples(self.kept.range(start * width..end * width).copied().collect()))
    }
}
