//! The thread that empties the devices' rings into the mixer, and sends on what comes out.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::keeper::Keeper;
use super::mixer::Mixer;
use super::{Captured, Input};
use crate::audio::SAMPLE_RATE;

const TICK: Duration = Duration::from_millis(20);
const STATUS_EVERY: Duration = Duration::from_millis(500);
/// A tick sends one message as a rule, so the receiver may fall 20 s behind or more.
const QUEUED_MESSAGES: usize = 1_024;
/// The wall clock gains this much on the monotonic one only if the machine slept, or the date was
/// set. More than a month is surely the latter.
const SLEEPS: std::ops::Range<Duration> = Duration::from_secs(2)..Duration::from_secs(31 * 86_400);

/// Starts capturing, until the receiver is dropped. A device that cannot be opened is no error: it
/// shows in the status, and is tried again. The devices are mixed, or else each is one of `channels`.
pub fn start(devices: &[String], channels: u16) -> Result<Receiver<Captured>> {
    let sources = devices.iter().map(|wanted| {
        Ok(Source {
            wanted: wanted.clone(),
            keeper: Keeper::spawn(wanted.clone())?,
            energy: 0.0,
            samples: 0,
        })
    });
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let (sender, receiver) = mpsc::channel(QUEUED_MESSAGES);
    let outlet = Outlet::new(sender, channels.into());
    std::thread::Builder::new().name("capture-pump".into()).spawn(move || pump(sources, outlet))?;
    Ok(receiver)
}

/// A device, and what it gave since the last status.
struct Source {
    wanted: String,
    keeper: Arc<Keeper>,
    energy: f32,
    samples: usize,
}

fn pump(mut sources: Vec<Source>, mut outlet: Outlet) {
    let mut mixer = Mixer::new(sources.len(), outlet.channels);
    let mut clock = Clock::new(Instant::now(), SystemTime::now());
    let (mut samples, mut out, mut last_status) = (Vec::new(), Vec::new(), Instant::now());
    while !outlet.sender.is_closed() {
        std::thread::sleep(TICK);
        let now = Instant::now();
        clock.tick(now, SystemTime::now());
        let mut mixed = HashSet::new();
        for (lane, source) in sources.iter_mut().enumerate() {
            let Some((opened, tap)) = &mut source.keeper.state().open else { continue };
            // With no microphone, the default input is the loopback. Twice would be an echo.
            let is_repeat = !mixed.insert(opened.name.clone());
            while let Some(block) = tap.next(&mut samples) {
                source.keeper.heard.store(true, Ordering::Relaxed);
                source.energy += samples.iter().map(|sample| sample * sample).sum::<f32>();
                source.samples += samples.len();
                if is_repeat {
                    samples.fill(0.0);
                }
                mixer.add(lane, &samples, clock.at(block.at), block.after_loss, &mut out);
                if block.at > now {
                    break;
                }
            }
        }
        mixer.give(clock.at(now), &mut out);
        if now - last_status >= STATUS_EVERY {
            last_status = now;
            out.push(Captured::Status(status(&mut sources, &mixer, &outlet)));
        }
        out.drain(..).for_each(|captured| outlet.send(captured));
    }
}

fn status(sources: &mut [Source], mixer: &Mixer, outlet: &Outlet) -> Vec<Input> {
    let inputs = sources.iter_mut().zip(mixer.lanes()).map(|(source, lane)| {
        let power = std::mem::take(&mut source.energy) / std::mem::take(&mut source.samples) as f32;
        let state = source.keeper.state();
        Input {
            wanted: source.wanted.clone(),
            opened: state.open.as_ref().map(|(opened, _)| opened.clone()),
            error: state.error.clone(),
            level_db: (power > 0.0).then(|| (10.0 * power.log10()).round()),
            gaps: lane.gaps + outlet.overflows,
            gap_seconds: (lane.lost + outlet.overflowed) as f64 / f64::from(SAMPLE_RATE),
        }
    });
    inputs.collect()
}

/// The way to the receiver. Devices cannot wait, so audio that it has no room for becomes a gap.
struct Outlet {
    sender: Sender<Captured>,
    channels: usize,
    /// Frames to send as a gap once there is room.
    unsent: u64,
    overflows: u64,
    overflowed: u64,
}

impl Outlet {
    fn new(sender: Sender<Captured>, channels: usize) -> Self {
        Self { sender, channels, unsent: 0, overflows: 0, overflowed: 0 }
    }

    fn send(&mut self, captured: Captured) {
        if self.unsent > 0 && self.sender.capacity() > QUEUED_MESSAGES / 2 {
            let _ = self.sender.try_send(Captured::Gap(std::mem::take(&mut self.unsent)));
        }
        if self.unsent == 0 && self.sender.capacity() > 0 {
            let _ = self.sender.try_send(captured);
            return;
        }
        let samples = match captured {
            Captured::Audio(audio) => (audio.len() / self.channels) as u64,
            Captured::Gap(samples) => samples,
            Captured::Status(_) => return,
        };
        self.overflows += u64::from(self.unsent == 0);
        self.overflowed += samples;
        self.unsent += samples;
    }
}

/// Time since the capture began, the machine's sleep included, which `Instant` leaves out.
struct Clock {
    start: Instant,
    slept: Duration,
    last_tick: (Instant, SystemTime),
}

impl Clock {
    fn new(now: Instant, wall: SystemTime) -> Self {
        Self { start: now, slept: Duration::ZERO, last_tick: (now, wall) }
    }

    fn tick(&mut self, now: Instant, wall: SystemTime) {
        let (then, wall_then) = std::mem::replace(&mut self.last_tick, (now, wall));
        let gained = wall.duration_since(wall_then).unwrap_or_default().saturating_sub(now - then);
        if SLEEPS.contains(&gained) {
            self.slept += gained;
        }
    }

    fn at(&self, instant: Instant) -> u64 {
        ((instant - self.start + self.slept).as_secs_f64() * f64::from(SAMPLE_RATE)) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_night_asleep_passes_on_the_clock_but_setting_the_date_back_does_not() {
        let (now, wall, second) = (Instant::now(), SystemTime::now(), Duration::from_secs(1));
        let mut clock = Clock::new(now, wall);
        clock.tick(now + second, wall + second * 30_001);
        clock.tick(now + second * 2, wall);
        assert_eq!(clock.at(now + second * 2), 30_002 * 16_000);
    }

    #[test]
    fn a_receiver_that_stalls_gets_one_gap_and_a_true_clock() {
        let (sender, mut receiver) = mpsc::channel(QUEUED_MESSAGES);
        let mut outlet = Outlet::new(sender, 2);
        (0..QUEUED_MESSAGES + 7).for_each(|_| outlet.send(Captured::Audio(vec![0.5; 20])));
        assert_eq!(std::iter::from_fn(|| receiver.try_recv().ok()).count(), QUEUED_MESSAGES);
        outlet.send(Captured::Audio(vec![1.0]));
        assert_eq!(
            [receiver.try_recv(), receiver.try_recv()],
            [Ok(Captured::Gap(70)), Ok(Captured::Audio(vec![1.0]))]
        );
        assert_eq!((outlet.overflows, outlet.overflowed), (1, 70));
    }
}
