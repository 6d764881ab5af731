//! The clock that limits count by. It runs only while the daemon does.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};

pub const TICK: Duration = Duration::from_millis(100);
/// A tick that comes later than this means that the process was stopped, frozen or starved, and
/// could hear nobody. The rest of that time is not counted.
const LONGEST_TICK: Duration = Duration::from_millis(200);

/// Counts ticks, in microseconds. The date has no bearing on it.
#[derive(Default)]
pub struct Clock(AtomicU64);

impl Clock {
    /// Seconds for which the daemon has served.
    pub fn now(&self) -> f64 {
        Duration::from_micros(self.0.load(Relaxed)).as_secs_f64()
    }

    /// The first reading at which `limit` has surely passed since the reading `since`, which may
    /// have been a tick old when it was taken.
    pub fn after(since: f64, limit: Duration) -> f64 {
        since + (limit + LONGEST_TICK).as_secs_f64()
    }

    /// Returns once the clock reads `time`.
    pub async fn reach(&self, time: f64) {
        while let Ok(left) = Duration::try_from_secs_f64(time - self.now()) {
            sleep(left.max(TICK)).await;
        }
    }

    /// Runs the clock for one tick. One task alone may call it.
    pub async fn tick(&self) {
        let began = Instant::now();
        sleep(TICK).await;
        self.0.fetch_add(began.elapsed().min(LONGEST_TICK).as_micros() as u64, Relaxed);
    }
}

/// Gives a client `limit`, in whole seconds, to bring `future` about. However long the process is
/// stopped meanwhile, that counts as one second at most.
pub async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let mut future = std::pin::pin!(future);
    for _ in 0..limit.as_secs() {
        if let Ok(done) = timeout(Duration::from_secs(1), &mut future).await {
            return Some(done);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_jump_of_the_clock_leaves_a_client_its_time() {
        let (began, [limit, jump]) = (Instant::now(), [30, 3_600].map(Duration::from_secs));
        let (answer, ()) =
            tokio::join!(biased; within(limit, pending::<()>()), tokio::time::advance(jump));
        assert_eq!((answer, (began.elapsed() - jump).as_secs()), (None, 29));
    }
}
