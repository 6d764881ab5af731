//! The command line. Results go to standard output; logs and progress go to standard error.

mod args;
mod bench;
mod check;
mod devices;
mod log;
mod manual;
mod models;
mod playback;
mod run;
mod send;
mod serve;
mod tune;

use std::{io, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

/// Live speaker diarization: says who is speaking, about a second later.
#[derive(Parser)]
#[command(name = "diarized", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon
    Serve(serve::Args),
    /// Label recordings, without a daemon
    Run(run::Args),
    /// Play a recording to a daemon, and show the labels as they come
    Send(send::Args),
    /// List the audio inputs and the GPUs
    Devices,
    /// Try the configuration, models, GPU, transcriber and inputs that `serve` would use, and say what to mend
    Check(serve::Args),
    /// Download and verify the models ahead of time
    Models(args::ModelArgs),
    /// Find this GPU's fastest kernels, and keep the choice for later starts
    Tune(args::EngineArgs),
    /// Measure this machine's time per hop, and how many live streams it can take
    Bench(bench::Args),
    /// Write the manual page and the shell completions into a `share` folder
    #[command(hide = true)]
    Manual { share: PathBuf },
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    // A core dump would hold audio and voiceprints, and a limit on its size does not bind a kernel
    // that pipes dumps to a program.
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    let command = Cli::parse().command;
    log::init(matches!(command, Command::Serve(_)));
    // Downloads and wss:// find their cryptography here.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, and builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let outcome = match command {
        Command::Serve(args) => block_on(serve::run(args)),
        Command::Run(args) => block_on(run::run(args)),
        Command::Send(args) => block_on(send::run(args)),
        Command::Models(args) => models::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Bench(args) => block_on(bench::run(args)),
        Command::Devices => devices::run(),
        Command::Check(args) => block_on(check::run(args)),
        Command::Manual { share } => manual::run(Cli::command(), &share),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // As when the output goes to `head`.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            log::last_words(&error);
            ExitCode::FAILURE
        }
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // A blocking task may be stuck in a device or on standard input.
    runtime.shutdown_background();
    outcome
}
