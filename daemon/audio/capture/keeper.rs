//! Keeps one name's device open, through unplugging, restarts of the sound server and changes of
//! the default. Opening can block for long, so each name has a thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::tap::Tap;
use super::{Opened, devices};

/// How often an open device is checked to be still the one meant.
const CHECK_EVERY: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A device that gives nothing for this long is opened afresh.
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// A loose plug gets this many lines of the log, and then one for each `LINE_EARNED_EVERY`.
const LINES: u32 = 6;
const LINE_EARNED_EVERY: Duration = Duration::from_secs(60);

/// What the keeper shows the pump. The keeper ends soon after this is dropped.
#[derive(Default)]
pub struct Keeper {
    state: Mutex<State>,
    /// Set by the pump whenever audio comes.
    pub heard: AtomicBool,
}

/// Both are empty until the first try has ended.
#[derive(Default)]
pub struct State {
    pub open: Option<(Opened, Tap)>,
    pub error: Option<String>,
}

impl Keeper {
    /// Begins to keep the device that `wanted` means.
    pub fn spawn(wanted: String) -> std::io::Result<Arc<Self>> {
        let keeper = Arc::new(Self::default());
        let weak = Arc::downgrade(&keeper);
        std::thread::Builder::new()
            .name("capture-keeper".into())
            .spawn(move || keep(&wanted, &weak))?;
        Ok(keeper)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn keep(wanted: &str, keeper: &Weak<Keeper>) {
    let mut log = Log::default();
    while keeper.strong_count() > 0 {
        let Err(error) = hold(wanted, keeper, &mut log) else { continue };
        let error = format!("cannot capture {wanted:?}: {error}");
        if log.is_due(&error, Instant::now()) {
            tracing::warn!("{error}. Trying again every second");
        }
        show(keeper, State { open: None, error: Some(error) });
        std::thread::sleep(RETRY_AFTER);
    }
}

fn show(keeper: &Weak<Keeper>, state: State) {
    if let Some(keeper) = keeper.upgrade() {
        *keeper.state() = state;
    }
}

/// Opens the device and holds it until it fails, `wanted` means another, or the capture ends.
fn hold(wanted: &str, keeper: &Weak<Keeper>, log: &mut Log) -> Result<()> {
    let mut found = devices::find(wanted)?;
    let (name, description) = (found.name.clone(), found.description.clone());
    let (recorder, tap) = found.open()?;
    let opened = Opened { name, description, sample_rate: tap.sample_rate, channels: tap.channels };
    let news = format!("capturing {wanted:?} from {opened}");
    show(keeper, State { open: Some((opened, tap)), error: None });
    let mut last_heard = Instant::now();
    loop {
        if log.is_due(&news, Instant::now()) {
            tracing::info!("{news}");
        }
        std::thread::sleep(CHECK_EVERY);
        recorder.check(&found.name)?;
        let Some(heard) =
            keeper.upgrade().map(|keeper| keeper.heard.swap(false, Ordering::Relaxed))
        else {
            return Ok(());
        };
        if heard {
            last_heard = Instant::now();
        } else if last_heard.elapsed() > STALLED_AFTER {
            bail!("{:?} has stopped giving audio", found.name);
        }
        if found.is_stale(wanted)? {
            return Ok(());
        }
    }
}

/// Decides what is worth a line: only a change, and not too many of those.
#[derive(Default)]
struct Log {
    last: String,
    /// When the lines written so far will all have been earned.
    paid_off: Option<Instant>,
}

impl Log {
    fn is_due(&mut self, line: &str, now: Instant) -> bool {
        let paid_off = self.paid_off.map_or(now, |time| time.max(now)) + LINE_EARNED_EVERY;
        let due = line != self.last && paid_off <= now + LINE_EARNED_EVERY * LINES;
        if due {
            *self = Self { last: line.to_owned(), paid_off: Some(paid_off) };
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_of_trouble_does_not_flood_the_log() {
        let start = Instant::now();
        let lines = |state: fn(u64) -> &'static str| {
            let mut log = Log::default();
            let count = (0..3_600)
                .filter(|&second| log.is_due(state(second), start + Duration::from_secs(second)))
                .count();
            (count, log.last)
        };
        assert_eq!(lines(|_| "absent"), (1, "absent".into()));
        let (count, last) =
            lines(
                |second| {
                    if second < 3_000 { ["open", "absent"][second as usize % 2] } else { "well" }
                },
            );
        assert!((6..=60).contains(&count), "{count}");
        assert_eq!(last, "well");
    }
}
