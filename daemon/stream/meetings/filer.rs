//! Brings the meetings' folder in line with the streams, and never gives up.

use std::{
    collections::VecDeque,
    future::pending,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};
use tracing::{error, info, warn};

use super::{Filed, Meeting, files::Files};
use crate::{
    config, database,
    diarize::Millis,
    protocol::EndReason,
    stream::{Stream, Streams},
};

const EVERY: Duration = Duration::from_secs(1);
/// After a failure, so that a full disk does not have a long meeting made afresh all the time.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// The folder, and the forgotten streams that it may still lack.
pub struct Filer {
    folder: PathBuf,
    silence: Millis,
    forgotten: Mutex<VecDeque<Arc<Stream>>>,
    most_forgotten: usize,
    /// Held for a round. Whether the last one succeeded.
    is_well: Mutex<bool>,
    failure: Mutex<Option<String>>,
}

impl Streams {
    /// Files meetings from now on, if a folder is configured. It must come before any stream begins.
    pub fn file_meetings_in(&self, config: &config::Meetings) {
        let most_forgotten = self.limits.streams.get() + self.limits.ended_streams.get();
        self.index.lock().filer = Filer::new(config, most_forgotten).map(Arc::new);
    }

    /// Writes the meetings that are over or have changed, until it is dropped.
    pub async fn keep_filing(self: &Arc<Self>) -> ! {
        loop {
            match self.file(false).await {
                Some(is_well) => sleep(if is_well { EVERY } else { RETRY_AFTER }).await,
                None => pending().await,
            }
        }
    }

    /// The same once more, and the captures' meetings that go on, as far as they have come.
    pub async fn file_at_the_stop(self: &Arc<Self>) {
        self.file(true).await;
    }

    /// Why meetings are not being written, although they should be.
    pub fn filing_error(&self) -> Option<String> {
        self.index.lock().filer.clone()?.failure.lock().clone()
    }

    async fn file(self: &Arc<Self>, is_last: bool) -> Option<bool> {
        let (filer, streams) = (self.index.lock().filer.clone()?, self.clone());
        Some(spawn_blocking(move || filer.round(streams.all(), is_last)).await.unwrap_or(false))
    }
}

impl Filer {
    pub(super) fn new(config: &config::Meetings, most_forgotten: usize) -> Option<Self> {
        let (forgotten, is_well, failure) = Default::default();
        let silence = Millis::from_seconds(config.silence_seconds.get());
        let folder = config.directory.clone()?;
        Some(Self { folder, silence, forgotten, most_forgotten, is_well, failure })
    }

    /// Holds on to a stream that is being forgotten, if the folder lacks any of its meetings.
    pub fn see_off(&self, stream: &Arc<Stream>) {
        if self.due(stream, false).is_empty() {
            return;
        }
        let mut forgotten = self.forgotten.lock();
        forgotten.push_back(stream.clone());
        if forgotten.len() > self.most_forgotten
            && let Some(lost) = forgotten.pop_front()
        {
            error!(stream = %lost.id(), "this stream's files were never written, and it is forgotten");
        }
    }

    /// Whether all went well.
    pub(super) fn round(&self, streams: Vec<Arc<Stream>>, is_last: bool) -> bool {
        let mut is_well = self.is_well.lock();
        let forgotten = self.forgotten.lock().clone();
        // The first round tries the folder, so that a mistake does not show only after a meeting.
        let mut outcome = if *is_well { Ok(()) } else { try_out(&self.folder) };
        let can_write = outcome.is_ok();
        for stream in forgotten.iter().chain(&streams) {
            for meeting in self.due(stream, is_last).iter().filter(|_| can_write) {
                outcome = outcome.and(self.write(stream, meeting));
            }
        }
        self.forgotten.lock().retain(|stream| !self.due(stream, false).is_empty());

        let failure = outcome.err().map(|error| format!("{error:#}"));
        *is_well = failure.is_none();
        match (std::mem::replace(&mut *self.failure.lock(), failure.clone()), failure) {
            (None, Some(cause)) => warn!("{cause}. It is tried again"),
            (Some(_), None) => info!("meetings are being written again"),
            _ => {}
        }
        *is_well
    }

    fn due(&self, stream: &Stream, is_last: bool) -> Vec<Meeting> {
        let mut ledger = stream.ledger.lock();
        ledger.find_meetings(stream.source(), self.silence);
        let is_cut_short = is_last && ledger.end != Some(EndReason::Deleted);
        let is_due = |meeting: &&Meeting| meeting.is_due() || meeting.goes_on && is_cut_short;
        ledger.meetings.list.iter().filter(is_due).copied().collect()
    }

    fn write(&self, stream: &Stream, meeting: &Meeting) -> Result<()> {
        let (start, end) = (meeting.start, if meeting.goes_on { Millis::MAX } else { meeting.end });
        let (turns, words) = {
            let ledger = stream.ledger.lock();
            (ledger.turns(start, end), ledger.excerpt(start..end))
        };
        let files = Files::of(stream.id(), meeting, &turns, &words);
        let number = meeting.filed.map_or_else(|| files.free_number(&self.folder), |it| it.number);
        database::make_directory(&self.folder)
            .and_then(|()| files.write(&self.folder, number))
            .with_context(|| cannot_write_in(&self.folder))?;

        let ledger = &mut *stream.ledger.lock();
        if let Some(now) = ledger.meetings.list.iter_mut().find(|now| now.start == start) {
            now.filed = Some(Filed { number, changes: meeting.changes });
            ledger.note_unsaved();
        }
        Ok(())
    }
}

fn try_out(folder: &Path) -> Result<()> {
    let made = database::make_directory(folder).and_then(|()| tempfile::tempfile_in(folder));
    made.map(drop).with_context(|| cannot_write_in(folder))
}

fn cannot_write_in(folder: &Path) -> String {
    format!("cannot write meetings in {} (--meetings-dir picks another place)", folder.display())
}
