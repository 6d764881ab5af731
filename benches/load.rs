//! Plays a recording to a running daemon on many WebSockets, in real time, and reports how long each
//! hop took from its last sample to its events.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use clap::Parser;
use diarized::{
    audio::{Recording, Resampler},
    protocol::Event,
};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    connect_async_with_config,
    tungstenite::{Message, protocol::WebSocketConfig},
};

/// At the daemon's default latency of 1 s, a hop is 0.5 s and the labels then stand 0.5 s behind it.
const HOP_MS: usize = 500;
const BYTES_PER_MS: usize = 32;

#[derive(Parser)]
struct Args {
    /// A recording of talk. Each stream begins somewhere else in it, and goes round
    file: PathBuf,
    /// The daemon's address
    #[arg(long, default_value = "127.0.0.1:7007")]
    to: String,
    #[arg(long, default_value_t = 1)]
    streams: usize,
    /// How long all the streams run together
    #[arg(long, default_value_t = 60)]
    seconds: usize,
    /// Seconds over which their starts are spread evenly, before that
    #[arg(long, default_value_t = 5)]
    ramp: usize,
    /// The audio in one frame; it must divide 500
    #[arg(long, default_value_t = 100)]
    frame_ms: usize,
    /// The daemon's process, to report its memory
    #[arg(long)]
    pid: Option<u32>,
}

#[derive(Default)]
struct Outcome {
    /// From sending a hop's last frame to reading its `progress`.
    delays: Vec<Duration>,
    /// How far behind its schedule that frame was sent: the generator's own lag, or back-pressure.
    lateness: Vec<Duration>,
    turns: usize,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Arc::new(Args::parse());
    ensure!(
        args.frame_ms > 0 && HOP_MS.is_multiple_of(args.frame_ms),
        "--frame-ms must divide {HOP_MS}"
    );
    rlimit::increase_nofile_limit(u64::MAX)?;
    let audio = read(&args.file)?;
    let idle = args.pid.map(|pid| kibibytes(pid, "VmRSS:")).transpose()?;

    let (began, mut players) = (Instant::now(), JoinSet::new());
    for index in 0..args.streams {
        let start = began
            + Duration::from_secs(args.ramp as u64).mul_f64(index as f64 / args.streams as f64);
        let hops = ((args.ramp + args.seconds) * 1_000 - (start - began).as_millis() as usize)
            .div_ceil(HOP_MS);
        players.spawn(play(args.clone(), audio.clone(), index, start, hops));
    }
    let (mut all, mut failures) = (Outcome::default(), Vec::new());
    let mut before_the_ends = Vec::new();
    for outcome in players.join_all().await {
        match outcome {
            Ok(Outcome { delays, lateness, turns }) => {
                // All streams end within one hop of each other, which weighs on their last hops.
                before_the_ends.extend(&delays[..delays.len().saturating_sub(1)]);
                all.delays.extend(delays);
                all.lateness.extend(lateness);
                all.turns += turns;
            }
            Err(error) => failures.push(format!("{error:#}")),
        }
    }

    let peak = args.pid.map(|pid| kibibytes(pid, "VmHWM:")).transpose()?;
    let prompt = all.delays.iter().filter(|&&delay| delay <= Duration::from_millis(150)).count();
    let report = serde_json::json!({
        "streams": args.streams,
        "failed_streams": failures.len(),
        "hops": all.delays.len(),
        "turns": all.turns,
        "within_150_ms_percent": 100.0 * prompt as f64 / all.delays.len() as f64,
        "delay_ms": quantiles(all.delays),
        "delay_ms_without_last_hops": quantiles(before_the_ends),
        "send_lateness_ms": quantiles(all.lateness),
        "idle_mib": idle.map(|idle| idle / 1024.0),
        "peak_mib": peak.map(|peak| peak / 1024.0),
        "peak_mib_per_stream": peak.map(|peak| peak / 1024.0 / args.streams as f64),
    });
    println!("{report}");
    failures
        .first()
        .map_or(Ok(()), |first| bail!("{} streams failed; the first: {first}", failures.len()))
}

/// One stream. It fails unless all its audio was labelled.
async fn play(
    args: Arc<Args>,
    audio: Bytes,
    index: usize,
    start: Instant,
    hops: usize,
) -> anyhow::Result<Outcome> {
    sleep_until(start).await;
    // The latency is named, as the delays are worked out from it.
    let id = format!("load-{}-{index}", std::process::id());
    let url = format!("ws://{}/v1/streams/{id}/audio?latency=1", args.to);
    let config = WebSocketConfig::default().read_buffer_size(4 << 10);
    let (mut sink, mut frames) =
        connect_async_with_config(url, Some(config), true).await?.0.split();

    let (frame_bytes, frames_per_hop) = (args.frame_ms * BYTES_PER_MS, HOP_MS / args.frame_ms);
    let frames_in_audio = audio.len() / frame_bytes;
    let first = (2 * index + 1) * frames_in_audio / (2 * args.streams);
    let sent_at = Mutex::new(Vec::new());
    let send = async {
        let mut lateness = Vec::new();
        for frame in 1..=hops * frames_per_hop {
            let due = start + Duration::from_millis((frame * args.frame_ms) as u64);
            sleep_until(due).await;
            if frame % frames_per_hop == 0 {
                sent_at.lock().push(Instant::now());
                lateness.push(due.elapsed());
            }
            let offset = (first + frame) % frames_in_audio * frame_bytes;
            sink.send(Message::Binary(audio.slice(offset..offset + frame_bytes))).await?;
        }
        sink.send(Message::text(r#"{"type":"end"}"#)).await?;
        anyhow::Ok(lateness)
    };
    let listen = async {
        let mut outcome = Outcome::default();
        loop {
            let frame = timeout(Duration::from_secs(60), frames.next())
                .await?
                .context("the socket closed")??;
            let Message::Text(text) = frame else { continue };
            match serde_json::from_str(&text)? {
                Event::Progress { labelled, .. } => {
                    let answered = (labelled.0 as usize + HOP_MS / 2) / HOP_MS + 1;
                    let sent_at = sent_at.lock();
                    outcome.delays.extend(
                        sent_at
                            .iter()
                            .take(answered)
                            .skip(outcome.delays.len())
                            .map(Instant::elapsed),
                    );
                }
                Event::SpeakerStart { .. } => outcome.turns += 1,
                Event::Error(problem) => bail!(problem),
                Event::Ended { time, .. } => {
                    ensure!(
                        time.0 as usize == hops * HOP_MS,
                        "ended at {} ms of {}",
                        time.0,
                        hops * HOP_MS
                    );
                    return Ok(outcome);
                }
                _ => {}
            }
        }
    };
    let (lateness, outcome) = tokio::try_join!(send, listen)?;
    Ok(Outcome { lateness, ..outcome })
}

/// As 16-bit samples at 16 kHz.
fn read(file: &PathBuf) -> anyhow::Result<Bytes> {
    let mut recording = Recording::open(file)?;
    let (mut resampler, mut samples) = (Resampler::new(recording.sample_rate()), Vec::new());
    while let Some(more) = recording.read()? {
        resampler.push(more, &mut samples);
    }
    ensure!(samples.len() >= 16_000, "the recording is shorter than a second");
    Ok(samples.iter().flat_map(|sample| ((sample * 32768.0) as i16).to_le_bytes()).collect())
}

fn kibibytes(pid: u32, field: &str) -> anyhow::Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(value.with_context(|| format!("process {pid} has no {field}"))?.parse()?)
}

fn quantiles(mut times: Vec<Duration>) -> serde_json::Value {
    times.sort();
    let at = |share: f64| {
        times
            .get((share * times.len().saturating_sub(1) as f64).ceil() as usize)
            .map(|t| t.as_secs_f64() * 1e3)
    };
    serde_json::json!({"median": at(0.5), "p99": at(0.99), "max": at(1.0)})
}
