//! The log, on standard error: for a terminal, or for the journal when systemd connects it.

use std::{
    fmt,
    io::{IsTerminal, stderr},
    os::unix::fs::MetadataExt,
};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    EnvFilter,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

/// The daemon says what it does; the other commands only warn. `DIARIZED_LOG` names another level.
///
/// Libraries stay silent at every level: some would log requests, and with them the token.
pub fn init(daemon: bool) {
    let asked = std::env::var("DIARIZED_LOG").ok().map(|level| level.parse::<Level>());
    let usual = if daemon { Level::INFO } else { Level::WARN };
    let level = asked.as_ref().and_then(|level| level.as_ref().ok()).unwrap_or(&usual);
    let log = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("diarized={level},kernels={level}")))
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .with_target(false);
    match (to_journal(), daemon) {
        (true, _) => log.event_format(Journal).init(),
        (false, true) => log.init(),
        (false, false) => log.without_time().init(),
    }
    if matches!(asked, Some(Err(_))) {
        tracing::warn!("DIARIZED_LOG is ignored: expected error, warn, info or debug");
    }
}

/// Reports the error that ends the program.
pub fn last_words(error: &anyhow::Error) {
    let priority = if to_journal() { "<3>" } else { "" };
    for line in format!("error: {error:#}").lines() {
        eprintln!("{priority}{line}");
    }
}

/// Children inherit `JOURNAL_STREAM`, so it counts only if it names our standard error.
fn to_journal() -> bool {
    let ours =
        std::fs::metadata("/proc/self/fd/2").map(|file| format!("{}:{}", file.dev(), file.ino()));
    ours.is_ok_and(|ours| std::env::var("JOURNAL_STREAM") == Ok(ours))
}

/// The journal has its own clock, and reads the level from a prefix.
struct Journal;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for Journal
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let priority = match *event.metadata().level() {
            Level::ERROR => 3,
            Level::WARN => 4,
            Level::INFO => 6,
            _ => 7,
        };
        write!(writer, "<{priority}>")?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
