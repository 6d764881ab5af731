//! `diarized send`: plays a recording to a daemon, and comes back by itself when the socket drops.

mod connection;
mod show;
mod tape;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure};
use url::Url;

use self::{
    connection::{Client, Failure},
    show::{Format, Show},
    tape::Tape,
};
use super::{
    args::{KnownArgs, StreamArgs},
    playback::Playback,
};
use crate::{
    audio::Encoding,
    config::Token,
    protocol::{Code, Requested, StreamId},
};

/// As long as a daemon keeps a stream waiting by default.
const KEEP_TRYING: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// WAV, FLAC, MP3, Ogg Vorbis, Opus, M4A or WebM. `-` is standard input
    file: PathBuf,
    /// The daemon's address
    #[arg(long, env = "DIARIZED_TO", value_name = "URL", default_value = "ws://127.0.0.1:7007", value_parser = daemon_url)]
    to: Url,
    /// The stream's id [default: the file's name and this process's id]
    #[arg(long, value_name = "ID")]
    stream: Option<StreamId>,
    /// Send as fast as the daemon takes it, not in real time
    #[arg(long)]
    fast: bool,
    /// Have the daemon's transcriber hear it, and show the lines in the place of the labels
    #[arg(long)]
    transcribe: bool,
    /// How to print the events
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Send the token in this file. DIARIZED_TOKEN may hold the token itself
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    #[command(flatten)]
    options: StreamArgs,
    #[command(flatten)]
    known: KnownArgs,
}

/// Takes the address as people have it: from the log, from the browser, or without a scheme.
fn daemon_url(text: &str) -> anyhow::Result<Url> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("ws", text));
    let scheme = match scheme {
        "ws" | "http" => "ws",
        "wss" | "https" => "wss",
        _ => bail!("expected an address such as ws://127.0.0.1:7007"),
    };
    let mut url = Url::parse(&format!("{scheme}://{rest}"))?;
    ensure!(url.query().is_none(), "give the daemon's address without a query");
    url.set_fragment(None);
    Ok(url)
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let options = args.known.requested(&args.options)?;
    let open = if options.multichannel { Playback::unmixed } else { Playback::open };
    let playback = open(&args.file)?;
    let id = args.stream.unwrap_or_else(|| {
        StreamId::like(&format!("{:.100}-{}", playback.name.as_str(), std::process::id()))
    });
    let mut url = args.to.clone();
    url.path_segments_mut().expect("a ws URL has a path").pop_if_empty().extend([
        "v1",
        "streams",
        id.as_str(),
        "audio",
    ]);
    let client = Client {
        url,
        token: Token::find(args.token_file.as_deref(), None)?,
        options: Requested {
            encoding: Some(Encoding::F32le),
            rewind: true,
            transcribe: args.transcribe,
            transcript: args.transcribe,
            channels: options.multichannel.then_some(playback.channels),
            ..options
        },
        show: Show::new(args.format, args.transcribe, playback.progress_bar()),
        tape: Tape::new(playback, args.fast),
        connections: 0,
    };
    play_to_the_end(client, &args.to).await
}

/// Opens one socket after another, until the stream has ended or trying again is of no use.
async fn play_to_the_end(mut client: Client, daemon: &Url) -> anyhow::Result<()> {
    let (mut failing_since, mut has_dropped) = (None, false);
    loop {
        let connections = client.connections;
        let cause = match client.connect_and_play().await {
            Ok(()) => return Ok(()),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Unreachable(cause)) if failing_since.is_none() => bail!(
                "cannot reach a daemon at {daemon}: {cause}\n  Start one with `diarized serve`, or say where with --to."
            ),
            Err(Failure::Unreachable(cause)) => cause,
            Err(Failure::Dropped(cause)) => {
                has_dropped = true;
                cause
            }
            Err(Failure::Refused(problem)) => {
                match problem.code {
                    // Our own first socket, which dropped before its snapshot, still looks open.
                    Code::StreamBusy if has_dropped && client.connections == 0 => {
                        client.options.resume = true
                    }
                    // The daemon crashed before it had saved the stream at all.
                    Code::NotFound if client.tape.is_whole() => client.options.resume = false,
                    code if code.close_code() == 1008 => return Err(problem.into()),
                    _ => {}
                }
                problem.message
            }
        };
        // A socket that got its snapshot ended the last spell of failures.
        failing_since.take_if(|_| client.connections > connections);
        let since = failing_since.get_or_insert_with(|| {
            client.show.note(&format!("{cause}; trying again"));
            Instant::now()
        });
        ensure!(since.elapsed() < KEEP_TRYING, "gave up after {KEEP_TRYING:?}: {cause}");
        tokio::time::sleep(
            (since.elapsed() / 2).clamp(Duration::from_millis(100), Duration::from_secs(2)),
        )
        .await;
    }
}
