//! Lays several devices' audio on one clock, as one mix or a channel each. Pure: times are passed
//! in, as samples at 16 kHz since the capture began.
//!
//! Each device has its own crystal, which is off by up to a second in three hours, and its blocks
//! come late by varying amounts but never early. So the block that came soonest in the last second
//! tells how far the device's count is from the clock, and a millisecond at a time is added or
//! dropped until they agree.

use std::collections::VecDeque;

use super::Captured;
use crate::audio::SAMPLE_RATE;

const SECOND: u64 = SAMPLE_RATE as u64;
/// How long the mix waits for a device that has stopped giving audio.
const PATIENCE: u64 = SECOND;
/// An offset under 10 ms may be only jitter, and is left alone.
const IN_STEP: i64 = SECOND as i64 / 100;
/// An offset over 60 ms is no drift: audio was lost unannounced, or came twice. It is mended at once.
const ADRIFT: i64 = SECOND as i64 * 6 / 100;
/// This many samples are added or dropped at once, at most twice a second, which follows a crystal that
/// is 0.2 % off. In between, the delay from one device to another stands still, so a leak can be found.
const SLIP: i64 = SECOND as i64 / 1_000;
const SLIP_EVERY: usize = SECOND as usize / 2;

/// One device's place on the clock.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// Where its next sample goes. One whose time has been given out already is dropped.
    position: u64,
    /// When its last block came, while the mix waits for it.
    heard: Option<u64>,
    /// The least lateness of the blocks being surveyed, and their samples.
    survey: Option<(i64, u64)>,
    /// Samples still to repeat or, if negative, to drop.
    owed: i64,
    /// Samples that the last slip has yet to add or, if negative, to drop.
    slipping: i64,
    /// Samples since the last slip.
    unslipped: usize,
    /// How often its audio was interrupted. An interruption counts from when it is noticed.
    pub gaps: u64,
    /// The samples that those interruptions lost.
    pub lost: u64,
}

/// The sum of some lanes.
#[derive(Debug)]
pub struct Mixer {
    lanes: Vec<Lane>,
    /// Everything before this has been given out.
    given: u64,
    /// One, or as many as there are lanes.
    channels: usize,
    /// The interleaved frames from `given` on.
    sum: VecDeque<f32>,
}

impl Mixer {
    pub fn new(lanes: usize, channels: usize) -> Self {
        Self { lanes: vec![Lane::default(); lanes], channels, given: 0, sum: VecDeque::new() }
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    /// The frames that have been begun and not given out.
    fn held(&self) -> u64 {
        (self.sum.len() / self.channels) as u64
    }

    /// Adds a block that came at time `at`. If it follows a loss, its place is taken from `at`.
    pub fn add(
        &mut self,
        index: usize,
        samples: &[f32],
        at: u64,
        after_loss: bool,
        out: &mut Vec<Captured>,
    ) {
        let length = samples.len() as u64;
        let start = at.saturating_sub(length);
        if start > self.given + self.held() + PATIENCE {
            self.give(start, out);
        }
        let lane = &mut self.lanes[index];
        if lane.heard.is_none() {
            lane.resume(start);
        } else if after_loss {
            lane.resume(start.max(lane.position));
        }
        lane.heard = Some(at);
        lane.survey(at, length);
        for &sample in samples {
            for _ in 0..lane.copies() {
                if let Some(offset) = lane.position.checked_sub(self.given) {
                    let frame = offset as usize * self.channels;
                    self.sum.resize(self.sum.len().max(frame + self.channels), 0.0);
                    self.sum[frame + index % self.channels] += sample;
                }
                lane.position += 1;
            }
        }
    }

    /// Gives out all that no lane will add to any more.
    pub fn give(&mut self, now: u64, out: &mut Vec<Captured>) {
        let overdue = now.saturating_sub(PATIENCE);
        for lane in &mut self.lanes {
            if lane.heard.take_if(|heard| *heard < overdue).is_some() {
                lane.gaps += 1;
            }
        }
        let awaited =
            self.lanes.iter().filter(|lane| lane.heard.is_some()).map(|lane| lane.position);
        let due = awaited.min().unwrap_or(overdue).saturating_sub(self.given);
        let frames = due.min(self.held());
        let audio: Vec<f32> = self.sum.drain(..frames as usize * self.channels).collect();
        let gap = due - frames;
        self.given += due;
        out.extend((!audio.is_empty()).then_some(Captured::Audio(audio)));
        out.extend((gap > 0).then_some(Captured::Gap(gap)));
        for lane in self.lanes.iter_mut().filter(|lane| lane.heard.is_none()) {
            lane.skip_to(self.given);
        }
    }
}

impl Lane {
    /// Goes on from `position`, after an interruption or for the first time.
    fn resume(&mut self, position: u64) {
        self.gaps += u64::from(self.heard.is_some());
        (self.survey, self.owed) = (None, 0);
        self.skip_to(position);
        self.position = position;
    }

    fn skip_to(&mut self, position: u64) {
        // The time before a device's first block is no loss.
        if self.gaps > 0 {
            self.lost += position.saturating_sub(self.position);
        }
        self.position = self.position.max(position);
    }

    /// Notes how late a block is and, after a second of them, decides on a correction.
    fn survey(&mut self, at: u64, length: u64) {
        // Where the block would end if all that is owed had been paid.
        let late = at as i64 - (self.position + length) as i64 - self.owed;
        let (least, surveyed) = self
            .survey
            .take()
            .map_or((late, length), |(least, surveyed)| (least.min(late), surveyed + length));
        let offset = least + self.owed;
        if surveyed < SECOND {
            self.survey = Some((least, surveyed));
        } else if offset > ADRIFT {
            self.resume(self.position + offset as u64);
        } else if offset < -ADRIFT {
            (self.position, self.owed) = (self.position.saturating_add_signed(offset), 0);
        } else {
            self.owed = if offset.abs() > IN_STEP { offset } else { 0 };
        }
    }

    /// How many times the next sample is written: nearly always once.
    fn copies(&mut self) -> i64 {
        self.unslipped += 1;
        if self.unslipped >= SLIP_EVERY && self.owed != 0 {
            (self.slipping, self.unslipped) = (self.owed.clamp(-SLIP, SLIP), 0);
        }
        let slip = self.slipping.signum();
        self.slipping -= slip;
        self.owed -= slip;
        1 + slip
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: u64 = 1_600;

    /// A device that hears a click at half past each second.
    struct Device {
        /// Its crystal's error.
        ppm: f64,
        /// When a block that ends at this second is delivered, if ever, and whether a loss is announced.
        fate: fn(f64) -> Option<(f64, bool)>,
    }

    fn on_time(end: f64) -> Option<(f64, bool)> {
        Some((end + (end * 977.0).fract() * 0.03, false))
    }

    /// The mixer afterwards, and for each device how far each of its clicks is from its time, in ms.
    fn run(devices: &[Device], seconds: u64) -> (Mixer, Vec<Vec<f64>>) {
        let mut blocks = Vec::new();
        for (lane, device) in devices.iter().enumerate() {
            let rate = SECOND as f64 * (1.0 + device.ppm / 1e6);
            for first in (0..(seconds as f64 * rate) as u64).step_by(BLOCK as usize) {
                let click = (((first as f64 / rate).floor() + 0.55) * rate) as u64;
                if let Some((at, after_loss)) = (device.fate)((first + BLOCK) as f64 / rate) {
                    blocks.push((
                        (at * SECOND as f64) as u64,
                        first,
                        lane,
                        click.wrapping_sub(first),
                        after_loss,
                    ));
                }
            }
        }
        blocks.sort_unstable();
        let (mut mixer, mut time, mut errors) =
            (Mixer::new(devices.len(), 1), 0, vec![Vec::new(); devices.len()]);
        for (at, _, lane, click, after_loss) in blocks {
            let (mut samples, mut out) = ([0.0; BLOCK as usize], Vec::new());
            if click < BLOCK {
                samples[click as usize] = (1 << lane) as f32;
            }
            mixer.add(lane, &samples, at, after_loss, &mut out);
            mixer.give(at, &mut out);
            assert!(mixer.sum.len() < 3 * SECOND as usize);
            for captured in out {
                match captured {
                    Captured::Audio(audio) => {
                        for (i, &sample) in
                            audio.iter().enumerate().filter(|(_, sample)| **sample != 0.0)
                        {
                            let error = ((time + i as u64) % SECOND) as f64 / 16.0 - 550.0;
                            (0..devices.len())
                                .filter(|lane| sample as usize >> lane & 1 == 1)
                                .for_each(|lane| errors[lane].push(error));
                        }
                        time += audio.len() as u64;
                    }
                    Captured::Gap(samples) => time += samples,
                    Captured::Status(_) => unreachable!(),
                }
            }
        }
        assert!(time.abs_diff(seconds * SECOND) < SECOND / 5, "the clock reads {time}");
        (mixer, errors)
    }

    fn misplaced(errors: &[f64]) -> usize {
        errors.iter().filter(|error| error.abs() > 35.0).count()
    }

    #[test]
    fn two_crystals_stay_in_step_for_hours() {
        let (mixer, errors) = run(
            &[Device { ppm: 150.0, fate: on_time }, Device { ppm: -300.0, fate: on_time }],
            2 * 3_600,
        );
        for (lane, errors) in mixer.lanes().iter().zip(errors) {
            assert!(errors.len() > 7_150);
            assert_eq!((misplaced(&errors), lane.gaps), (0, 0));
        }
    }

    #[test]
    fn a_late_burst_loses_nothing() {
        let fate = |end: f64| {
            on_time(end).map(|(at, _)| (if (5.0..5.8).contains(&at) { 5.8 } else { at }, false))
        };
        let (mixer, errors) =
            run(&[Device { ppm: 0.0, fate }, Device { ppm: 0.0, fate: on_time }], 20);
        assert_eq!((errors[0].len(), misplaced(&errors[0]), mixer.lanes()[0].gaps), (20, 0, 0));
    }

    #[test]
    fn lost_audio_is_a_counted_gap_whether_announced_or_not() {
        let announced =
            |end: f64| (!(5.05..5.35).contains(&end)).then_some((end, (5.35..5.45).contains(&end)));
        let unannounced = |end: f64| (!(5.05..5.35).contains(&end)).then_some((end, false));
        for (fate, until_noticed) in [(announced as fn(f64) -> _, 0), (unannounced, 2)] {
            let (mixer, errors) = run(&[Device { ppm: 0.0, fate }], 20);
            assert!(
                misplaced(&errors[0]) <= until_noticed && misplaced(&errors[0][8..]) == 0,
                "{errors:?}"
            );
            assert_eq!((mixer.lanes()[0].gaps, (mixer.lanes()[0].lost + 800) / BLOCK), (1, 3));
        }
    }

    #[test]
    fn a_device_that_goes_and_returns_leaves_the_clock_and_the_other_true() {
        let fate =
            |end: f64| on_time(end).filter(|_| end > 3.05 && !(10.05..600.05).contains(&end));
        for others in [0, 1] {
            let devices = [Device { ppm: 0.0, fate }, Device { ppm: 0.0, fate: on_time }];
            let (mixer, errors) = run(&devices[..=others], 610);
            assert_eq!((errors[0].len(), misplaced(&errors.concat())), (17, 0));
            assert_eq!(errors.concat().len(), 17 + 610 * others);
            assert_eq!(
                (mixer.lanes()[0].gaps, (mixer.lanes()[0].lost + SECOND / 2) / SECOND),
                (1, 590)
            );
        }
    }

    #[test]
    fn devices_that_are_not_mixed_share_the_clock() {
        let (mut mixer, mut out) = (Mixer::new(3, 3), Vec::new());
        mixer.add(2, &[0.5; 3], 3, false, &mut out);
        mixer.add(0, &[0.25; 2], 3, false, &mut out);
        mixer.give(3, &mut out);
        assert_eq!(out, [Captured::Audio(vec![0.0, 0.0, 0.5, 0.25, 0.0, 0.5, 0.25, 0.0, 0.5])]);
    }

    #[test]
    fn a_device_that_races_ahead_is_held_to_the_clock() {
        let (mut mixer, mut out) = (Mixer::new(1, 1), Vec::new());
        (1..=6_000).for_each(|block| {
            mixer.add(0, &[0.1; BLOCK as usize], block * BLOCK / 100, false, &mut out)
        });
        assert!(mixer.lanes()[0].position < 9 * SECOND, "{:?}", mixer.lanes());
    }
}
