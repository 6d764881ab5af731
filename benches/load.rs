//! Plays a recording to a running daemon on many WebSockets, in real time, and reports how long each
//! hop took from its last sample to its events.
//!
//! It shares its machine with the daemon, so it encodes its frames once, and all sockets send those.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use clap::Parser;
use diarized::{
    audio::{Recording, Resampler},
    protocol::Event,
};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, join, sink},
    net::{
        TcpSocket, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::client::generate_key,
        protocol::{
            Role, WebSocketConfig,
            frame::{
                Frame,
                coding::{Data, OpCode},
            },
        },
    },
};

/// At the daemon's default latency of 1 s, a hop is 0.5 s and the labels then stand 0.5 s behind it.
const HOP_MS: usize = 500;
const BYTES_PER_MS: usize = 32;
/// How long after the last hop all streams must have ended.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Parser)]
struct Args {
    /// A recording of talk. Each stream begins somewhere else in it, and goes round
    file: PathBuf,
    /// The daemon's address
    #[arg(long, default_value = "127.0.0.1:7007")]
    to: SocketAddr,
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
    /// The daemon's process, to report its memory and what it writes to disk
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
    let frames = audio.chunks_exact(args.frame_ms * BYTES_PER_MS);
    let frames: Arc<[_]> = frames.map(|frame| encode(Data::Binary, frame)).collect();
    let idle = args.pid.map(|pid| figure(pid, "status", "VmRSS:")).transpose()?;

    let (began, mut players) = (Instant::now(), JoinSet::new());
    let length = Duration::from_secs((args.ramp + args.seconds) as u64);
    let disk = tokio::spawn(disk_rates(args.pid, began + length));
    for index in 0..args.streams {
        let start = began
            + Duration::from_secs(args.ramp as u64).mul_f64(index as f64 / args.streams as f64);
        let hops = ((args.ramp + args.seconds) * 1_000 - (start - began).as_millis() as usize)
            .div_ceil(HOP_MS);
        let play = play(args.clone(), frames.clone(), index, start, hops);
        players.spawn(async move { timeout(length + PATIENCE, play).await? });
    }
    let (mut all, mut failures) = (Outcome::default(), Vec::new());
    let mut worst_by_second = vec![0; args.ramp + args.seconds + 1];
    for outcome in players.join_all().await {
        match outcome {
            Ok(Outcome { delays, lateness, turns }) => {
                for (hop, delay) in delays.iter().rev().enumerate() {
                    let worst =
                        &mut worst_by_second[args.ramp + args.seconds - hop * HOP_MS / 1_000];
                    *worst = delay.as_millis().max(*worst);
                }
                all.delays.extend(delays);
                all.lateness.extend(lateness);
                all.turns += turns;
            }
            Err(error) => failures.push(format!("{error:#}")),
        }
    }

    let peak = args.pid.map(|pid| figure(pid, "status", "VmHWM:")).transpose()?;
    let prompt = all.delays.iter().filter(|&&delay| delay <= Duration::from_millis(150)).count();
    let report = serde_json::json!({
        "streams": args.streams,
        "failed_streams": failures.len(),
        "hops": all.delays.len(),
        "turns": all.turns,
        "within_150_ms_percent": 100.0 * prompt as f64 / all.delays.len() as f64,
        "delay_ms": quantiles(all.delays),
        "worst_ms_by_second": worst_by_second[1..],
        "send_lateness_ms": quantiles(all.lateness),
        "disk_mb_per_second": disk.await??,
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
    frames: Arc<[Vec<u8>]>,
    index: usize,
    start: Instant,
    hops: usize,
) -> anyhow::Result<Outcome> {
    sleep_until(start).await;
    let (reader, mut writer) = connect(args.to, index).await?;
    let config = WebSocketConfig::default().read_buffer_size(512);
    // The daemon needs no answer to its pings.
    let mut events =
        WebSocketStream::from_raw_socket(join(reader, sink()), Role::Client, Some(config)).await;

    let first = (2 * index + 1) * frames.len() / (2 * args.streams);
    let (frame_ms, frames_per_hop) = (args.frame_ms, HOP_MS / args.frame_ms);
    let sent_at = Arc::new(Mutex::new(Vec::new()));
    let noted = sent_at.clone();
    // A task of its own, so that sending a frame does not poll for events.
    let send = tokio::spawn(async move {
        let mut lateness = Vec::new();
        for frame in 1..=hops * frames_per_hop {
            let due = start + Duration::from_millis((frame * frame_ms) as u64);
            sleep_until(due).await;
            if frame % frames_per_hop == 0 {
                noted.lock().push(Instant::now());
                lateness.push(due.elapsed());
            }
            writer.write_all(&frames[(first + frame) % frames.len()]).await?;
        }
        writer.write_all(&encode(Data::Text, br#"{"type":"end"}"#)).await?;
        writer.forget();
        anyhow::Ok(lateness)
    });
    let listen = async {
        let mut outcome = Outcome::default();
        loop {
            let frame = events.next().await.context("the socket closed")??;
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
    let outcome = listen.await?;
    Ok(Outcome { lateness: send.await??, ..outcome })
}

async fn connect(
    address: SocketAddr,
    index: usize,
) -> anyhow::Result<(BufReader<OwnedReadHalf>, OwnedWriteHalf)> {
    let socket = if address.ip() == Ipv4Addr::LOCALHOST {
        // The search for a free port gets so slow, past 14,000 from one address, that it would
        // stall the streams that are running.
        let (socket, own) = (TcpSocket::new_v4()?, 1 + (index / 4_096) as u8);
        socket.bind((Ipv4Addr::new(127, 0, 0, own), 0).into())?;
        socket.connect(address).await?
    } else {
        TcpStream::connect(address).await?
    };
    socket.set_nodelay(true)?;
    let (reader, mut writer) = socket.into_split();
    // The latency is named, as the delays are worked out from it.
    let request = format!(
        "GET /v1/streams/load-{}-{index}/audio?latency=1 HTTP/1.1\r\nHost: {address}\r\n\
         Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
         Sec-WebSocket-Key: {}\r\n\r\n",
        std::process::id(),
        generate_key()
    );
    writer.write_all(request.as_bytes()).await?;
    let (mut reader, mut reply) = (BufReader::with_capacity(512, reader), String::new());
    while reader.read_line(&mut reply).await? > "\r\n".len() {}
    ensure!(reply.starts_with("HTTP/1.1 101"), "the socket was refused: {reply}");
    Ok((reader, writer))
}

/// A message as a client sends it.
fn encode(kind: Data, payload: &[u8]) -> Vec<u8> {
    let (mut frame, mut bytes) =
        (Frame::message(payload.to_vec(), OpCode::Data(kind), true), Vec::new());
    frame.header_mut().mask = Some(fastrand::u32(..).to_le_bytes());
    frame.format(&mut bytes).expect("a vector has room");
    bytes
}

/// As 16-bit samples at 16 kHz.
fn read(file: &PathBuf) -> anyhow::Result<Vec<u8>> {
    let mut recording = Recording::open(file)?;
    let (mut resampler, mut samples) = (Resampler::new(recording.sample_rate()), Vec::new());
    while let Some(more) = recording.read()? {
        resampler.push(more, &mut samples);
    }
    ensure!(samples.len() >= 16_000, "the recording is shorter than a second");
    Ok(samples.iter().flat_map(|sample| ((sample * 32768.0) as i16).to_le_bytes()).collect())
}

/// The MB a second that a process writes to disk, in each whole 10 s up to `until`.
async fn disk_rates(pid: Option<u32>, until: Instant) -> anyhow::Result<Vec<f64>> {
    const STEP: Duration = Duration::from_secs(10);
    let (mut totals, mut next) = (Vec::new(), Instant::now());
    while let Some(pid) = pid.filter(|_| next <= until) {
        sleep_until(next).await;
        totals.push(figure(pid, "io", "write_bytes:")?);
        next += STEP;
    }
    Ok(totals.windows(2).map(|pair| (pair[1] - pair[0]) / 1e6 / STEP.as_secs_f64()).collect())
}

fn figure(pid: u32, file: &str, field: &str) -> anyhow::Result<f64> {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}"))?;
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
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
