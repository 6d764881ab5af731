//! Starts saving, and brings the saved streams back.

use std::{
    sync::Arc,
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use super::{
    Record, Saver, Unsaved, file::File, store::Contents, tables::Embedder, writer::Writer,
};
use crate::{
    config::{self, Limits},
    diarize::{Change, Roster, Timeline},
    protocol::EndReason,
    stream::{Source, State, Streams, ledger::Ledger},
    words::Kept,
};

/// Linux's number for "file size limit exceeded".
const SIGXFSZ: i32 = 25;
/// After a crash, clients may know speakers whom the store does not. A sender gives their audio again,
/// and so their ids. A capture cannot, and leaves so many ids to them.
const IDS_SKIPPED: u32 = 100;

impl Streams {
    /// Restores the saved streams, and saves all streams from now on. If the store cannot be used,
    /// that is put off until it can: labels matter more. It must come before any stream begins.
    pub async fn restore(self: &Arc<Self>, state: &config::State) -> anyhow::Result<()> {
        // With a handler, a write past `ulimit -f` fails as on a full disk, and kills nobody.
        let _ = signal(SignalKind::from_raw(SIGXFSZ));
        let len = self.engine.device().description().embedding_len;
        let embedder = Embedder { name: self.engine.device().embedder.name(), len };
        let file = File::new(state.clone(), embedder, self.limits.ended_seconds.get());
        if !state.save_streams {
            // Nothing would ever expire what a daemon left before saving was turned off.
            if let Err(error) = tokio::task::spawn_blocking(|| file.erase_all()).await? {
                warn!("saving is off, but the streams saved earlier are not erased: {error:#}");
            }
            return Ok(());
        }
        let writer = Writer::new(self, file);
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            runtime
                .expect("a runtime without I/O asks nothing of the system")
                .block_on(writer.run());
        };
        thread::Builder::new().name("saver".into()).spawn(run).context("cannot start saving")?;
        if let Some(saver) = self.saver() {
            saver.flush([]).await;
        }
        Ok(())
    }

    /// Makes streams of what the store holds. An open one waits for its sender afresh, however long
    /// ago it was saved. The daemon's clock is `epoch` behind the store's.
    pub(super) fn adopt(self: &Arc<Self>, contents: Contents, epoch: f64, saver: &Saver) {
        let Contents { stopped, mut records, .. } = contents;
        // If there is not room for all, captures go first, and then the most recently active.
        records.sort_by(|one, other| other.head.active_at.total_cmp(&one.head.active_at));
        records.sort_by_key(|record| record.head.source != Source::Capture);
        let (mut waiting, mut crowded_out) = (0, 0);
        for record in records {
            let (id, source, end) = (record.id.clone(), record.head.source, record.head.end);
            let active_at = (record.head.active_at - epoch).min(self.clock.now());
            let mut ledger = ledger(record, &self.limits);
            if !stopped && end.is_none() && source == Source::Capture {
                ledger.roster.ids_given = ledger.roster.ids_given.saturating_add(IDS_SKIPPED);
                // It is written at once, as the next crash must skip from here.
                ledger.note_unsaved();
            }
            ledger.ended_at = end.map(|_| active_at);
            let mut index = self.index.lock();
            let is_void = end.map_or(source == Source::Upload, |end| end == EndReason::Deleted);
            // If the store could not be read at the start, a newer stream may have had the id.
            if index.get(&id).is_some() || saver.is_erasing(&id) || is_void {
                saver.orders.lock().erase.insert(id);
                continue;
            }
            let rings = end.is_none().then(|| self.rings_for(&ledger.options)).flatten();
            if end.is_none() && rings.is_none() {
                ledger.finish(EndReason::Timeout);
                crowded_out += 1;
            }
            waiting += usize::from(rings.is_some());
            self.bring_back(&mut index, id, source, ledger, rings);
        }
        if waiting > 0 {
            info!("{waiting} saved stream(s) wait for their senders");
        }
        if crowded_out > 0 {
            warn!("{crowded_out} saved stream(s) were ended for lack of room (limits.streams)");
        }
    }
}

fn wall_time(seconds: f64) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

fn ledger(Record { head, speakers, turns, history, words, .. }: Record, limits: &Limits) -> Ledger {
    let mut ledger = Ledger::new(head.options, limits);
    ledger.timeline = Timeline::restore(turns, head.kept_from, limits.turns.get());
    ledger.roster = Roster { ids_given: head.ids_given, speakers, corrected: head.corrected };
    (ledger.history, ledger.recognised) = (history, head.recognised);
    (ledger.unnamed, ledger.channels) = (head.unnamed, head.channels);
    head.fixed.into_iter().for_each(|(start, end)| ledger.corrections.fixed.insert(start, end));
    ledger.corrections.unlearnt = head.unlearnt;
    (ledger.seq, ledger.labelled, ledger.names) = (head.seq, head.labelled, head.names);
    (ledger.input.frames, ledger.received_at) = (head.frames, head.received_at.and_then(wall_time));
    if head.end.is_some() {
        (ledger.state, ledger.end) = (State::Ended, head.end);
    }
    for speaker in head.speaking {
        ledger.timeline.apply(&Change::SpeakerStart { speaker, time: head.labelled });
    }
    ledger.unsaved = Some(Unsaved::after(head.frames, head.labelled));
    let words_from = head.words_from.max(ledger.timeline.kept_from());
    let (words, dropped) = Kept::restore(words, words_from, limits.words.get());
    (ledger.words, ledger.keeps, ledger.guests) = (words, head.keeps, head.guests);
    (ledger.meetings, ledger.owed) = (head.meetings, head.owed);
    if !dropped.is_empty() {
        ledger.meetings.drop_before(ledger.words.kept_from());
    }
    ledger.note_pages(dropped);
    ledger
}
