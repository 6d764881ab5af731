//! Brings the saved streams back when the daemon starts.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use super::{
    Record, Saver, Unsaved,
    changes::seconds_since_1970,
    file::{self, Embedder, File},
};
use crate::{
    config::{self, Limits},
    diarize::{Change, Roster, Timeline, Tracker},
    protocol::EndReason,
    stream::{Source, State, Streams, ledger::Ledger},
};

/// Linux's number for "file size limit exceeded".
const SIGXFSZ: i32 = 25;

impl Streams {
    /// Restores the saved streams, and saves all streams from now on. If that cannot be done, it
    /// warns: labels matter more. It must come before any stream begins.
    pub async fn restore(self: &Arc<Self>, state: &config::State, embedder: kernels::Embedder) {
        // With a handler, a write past `ulimit -f` fails as on a full disk, and kills nobody.
        let _ = signal(SignalKind::from_raw(SIGXFSZ));
        let len = self.engine.device().description().embedding_len;
        let embedder = Embedder { name: embedder.name(), len };
        let (streams, state) = (self.clone(), state.clone());
        let restore = move || {
            if state.save_streams {
                if let Err(error) = streams.restore_and_save(&state, embedder) {
                    warn!("streams are not saved, so a restart will end them: {error:#}");
                }
            } else if let Err(error) = erase_all(&state, embedder) {
                warn!("saving is off, but the streams saved earlier are not erased: {error:#}");
            }
        };
        let _ = tokio::task::spawn_blocking(restore).await;
    }

    fn restore_and_save(
        self: &Arc<Self>,
        state: &config::State,
        embedder: Embedder,
    ) -> anyhow::Result<()> {
        let (file, mut records) = File::open(&state.resolve()?, embedder)?;
        let on_disk = records.iter().map(|record| record.id.clone()).collect();
        let saver = Saver::start(file, on_disk, self.metrics.clone())?;
        self.index.lock().saver = Some(saver.clone());

        // If there is not room for all, captures go first, and then the most recently active.
        records.sort_by_key(|Record { head, .. }| {
            (head.source != Source::Capture, std::cmp::Reverse(wall_time(head.active_at)))
        });
        let (now, limits) = (seconds_since_1970(SystemTime::now()), &self.limits);
        let (mut waiting, mut crowded_out) = (0, 0);
        for record in records {
            let (id, source, open) =
                (record.id.clone(), record.head.source, record.head.end.is_none());
            // No sender could come back while the daemon was down, so an open stream waits afresh,
            // unless it would have ended and been forgotten by now.
            let life =
                limits.ended_seconds.get() + if open { limits.return_seconds.get() } else { 0.0 };
            if now - record.head.active_at > life {
                saver.erase(&id);
                continue;
            }
            let (mut ledger, ring) =
                (ledger(record, limits), open.then(|| self.engine.ring()).flatten());
            if open && ring.is_none() {
                ledger.finish(EndReason::Timeout);
                crowded_out += 1;
            }
            waiting += usize::from(ring.is_some());
            self.bring_back(id, source, ledger, ring);
        }
        if waiting > 0 {
            info!("{waiting} saved stream(s) wait for their senders");
        }
        if crowded_out > 0 {
            warn!("{crowded_out} saved stream(s) were ended for lack of room (limits.streams)");
        }
        Ok(())
    }
}

/// Nothing would ever expire what a daemon left before saving was turned off.
fn erase_all(state: &config::State, embedder: Embedder) -> anyhow::Result<()> {
    let Some(directory) = state.resolve().ok().filter(|path| path.join(file::NAME).exists()) else {
        return Ok(());
    };
    let (mut file, records) = File::open(&directory, embedder)?;
    file.write(records.iter().map(|record| &record.id), [])
}

fn wall_time(seconds: f64) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

fn ledger(Record { id, head, speakers, turns, workings }: Record, limits: &Limits) -> Ledger {
    let mut ledger = Ledger::new(head.options, limits);
    ledger.timeline = Timeline::restore(turns, head.kept_from, limits.turns.get());
    ledger.roster = Roster { ids_given: head.ids_given, speakers };
    (ledger.seq, ledger.labelled, ledger.names) = (head.seq, head.labelled, head.names);
    (ledger.input.frames, ledger.received_at) = (head.frames, head.received_at.and_then(wall_time));
    if head.end.is_some() {
        (ledger.state, ledger.end) = (State::Ended, head.end);
        ledger.ended_at = wall_time(head.active_at);
    }
    if let Some(workings) = workings {
        ledger.tracker = Tracker::load(&workings, &ledger.roster);
        if ledger.tracker.is_none() {
            warn!(stream = %id, "its tracker cannot be read: its turns so far will not be revised");
        }
    }
    for &speaker in ledger.tracker.iter().flat_map(Tracker::speaking) {
        ledger.timeline.apply(&Change::SpeakerStart { speaker, time: head.labelled });
    }
    ledger.unsaved = Some(Unsaved::after(head.frames, head.labelled, ledger.tracker.as_ref()));
    ledger
}
