//! What the daemon tells systemd. Without `NOTIFY_SOCKET`, none of it does anything.

use std::{future::pending, time::Duration};

use sd_notify::NotifyState;

use crate::engine::Health;

/// Says that streams are taken from now on. `status` is the line that `systemctl status` shows.
pub fn ready(status: &str) {
    send(&[NotifyState::Ready, NotifyState::Status(&status.replace('\n', " "))]);
}

/// Says that the daemon is on its way out.
pub fn stopping() {
    send(&[NotifyState::Stopping]);
}

/// Feeds the watchdog for as long as the engine is alive, and never returns.
///
/// It runs on the runtime that serves the sockets, so a runtime that is stuck starves the watchdog too.
pub async fn feed_watchdog(health: &Health) -> ! {
    if let Some(limit) = sd_notify::watchdog_enabled() {
        // systemd advises half of its limit. A third forgives one late beat.
        let beat = (limit / 3).max(Duration::from_millis(1));
        while health.fault().is_none() {
            send(&[NotifyState::Watchdog]);
            tokio::time::sleep(beat).await;
        }
    }
    pending().await
}

fn send(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
