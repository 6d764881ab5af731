//! Feeds each configured capture into an ordinary stream.

use std::{
    future::pending,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use futures_util::future::try_join_all;
use tokio::{sync::mpsc::Receiver, time::sleep};
use tracing::warn;

use crate::{
    audio::capture::{self, Captured, Input},
    config::CaptureConfig,
    diarize::Samples,
    metrics::Metrics,
    protocol::{Code, Requested, WarningCode},
    stream::{Gone, Request, Sender, Source, Stream, Streams, Subscription},
};

/// How soon a capture asks again for a stream that it was refused.
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How long lost audio stays among a stream's warnings, which is also how often at most
/// subscribers are told of it.
const WARNING_STANDS: Duration = Duration::from_secs(10);

/// Runs the captures until it is dropped. It returns only if the system refuses them a thread.
pub async fn run(
    streams: &Arc<Streams>,
    metrics: &Metrics,
    captures: &[CaptureConfig],
) -> anyhow::Error {
    match try_join_all(captures.iter().map(|config| keep(streams, metrics, config))).await {
        Ok(_) => pending().await,
        Err(error) => error,
    }
}

/// A stream that is deleted, or fails, is begun again.
async fn keep(
    streams: &Arc<Streams>,
    metrics: &Metrics,
    config: &CaptureConfig,
) -> anyhow::Result<()> {
    loop {
        let (sender, subscription) = attach(streams, config).await;
        let stream = subscription.stream().clone();
        drop(subscription);
        let _gone =
            feed(capture::start(&config.devices, config.channels())?, &sender, &stream, metrics)
                .await;
        sleep(RETRY_AFTER).await;
    }
}

async fn attach(streams: &Arc<Streams>, config: &CaptureConfig) -> (Sender, Subscription) {
    let options = Requested { transcribe: streams.transcriber().is_ok(), ..config.requested() };
    let request = Request {
        source: Source::Capture,
        forget_after: Some(Samples::from_seconds(config.forget_after.get())),
        ..Request::new(config.stream.clone(), options)
    };
    let mut refused = None;
    loop {
        let problem = match streams.attach(request.clone()).await {
            Ok(attached) => return attached,
            Err(problem) => problem,
        };
        match streams.get(&config.stream) {
            // It was saved before a restart, and the configuration has changed since.
            Ok(saved) if problem.code == Code::OptionsDiffer => {
                warn!(stream = %config.stream, "the capture's options have changed, so its stream begins anew");
                streams.delete(&saved).await;
            }
            _ if refused.replace(problem.code) != Some(problem.code) => {
                warn!(stream = %config.stream, "the capture waits for its stream: {problem}");
            }
            _ => sleep(RETRY_AFTER).await,
        }
    }
}

async fn feed(
    mut captured: Receiver<Captured>,
    sender: &Sender,
    stream: &Stream,
    metrics: &Metrics,
) -> Result<(), Gone> {
    // The clock also runs while the daemon does not.
    if let Some(last_heard) = stream.report().received_at {
        let now = crate::stream::seconds_since_1970(SystemTime::now());
        sender.skip(Samples::from_seconds((now - last_heard).max(0.0)).0).await?;
    }
    let mut losses = Losses::default();
    while let Some(captured) = captured.recv().await {
        match captured {
            Captured::Audio(samples) => sender.samples(&samples).await?,
            Captured::Gap(samples) => sender.skip(samples).await?,
            Captured::Status(inputs) => {
                losses.report(&inputs, stream, metrics);
                stream.set_inputs(inputs);
            }
        }
    }
    Ok(())
}

/// What has been reported of a capture's gaps.
#[derive(Default)]
struct Losses {
    gaps: u64,
    seconds: f64,
    warned: Option<Instant>,
}

impl Losses {
    fn report(&mut self, inputs: &[Input], stream: &Stream, metrics: &Metrics) {
        let gaps = inputs.iter().map(|input| input.gaps).sum();
        let seconds = inputs.iter().map(|input| input.gap_seconds).sum();
        metrics.capture_gaps.inc_by(gaps - self.gaps);
        metrics.capture_gap_seconds.inc_by(seconds - self.seconds);
        let lost = (seconds > self.seconds).then(|| {
            format!("audio was lost and counts as silence: {seconds:.1} s so far, in {gaps} gap(s)")
        });
        (self.gaps, self.seconds) = (gaps, seconds);
        if let Some(message) = inputs.iter().find_map(|input| input.error.clone()).or(lost) {
            stream.warn(WarningCode::CaptureGap, message);
            self.warned = Some(Instant::now());
        } else if self.warned.take_if(|warned| warned.elapsed() > WARNING_STANDS).is_some() {
            stream.withdraw(WarningCode::CaptureGap);
        }
    }
}
