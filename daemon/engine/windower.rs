//! Cuts a stream's samples into hops, evens out their level, and keeps silent windows from the
//! networks. A stream's channels are cut in lockstep.
//!
//! The result depends on the samples alone: not on how they were cut, nor on whether zeros were
//! sent or skipped.

use std::{collections::VecDeque, mem};

use kernels::{WINDOW, Window};

use crate::{
    audio::LevelControl,
    diarize::{Samples, vector::dot},
};

/// A noise floor is judged in frames of 50 ms. None has more power than this, -50 dB of full scale,
const FLOOR_FRAME: usize = 800;
const FAINT: f32 = 1e-5;
/// nor 6 dB more than their median, as the syllables of the faintest voice have.
const STEADY: f32 = 4.0;

/// New audio of one channel, and with it the end of a window.
#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    pub channel: usize,
    pub(super) end: Samples,
    /// The stream's hop. `fresh` is shorter only around a flush, and at the stream's end.
    pub(super) length: Samples,
    pub(super) fresh: Vec<f32>,
    /// How much of the window the ring holds; before that it is zeros.
    heard: usize,
}

impl Hop {
    /// As a back end takes it, for the channel that has this ring.
    pub fn window(&self, ring: usize) -> Window<'_> {
        Window { ring, end: self.end.0, fresh: &self.fresh, heard: self.heard }
    }
}

/// What a stream has to do next.
#[derive(Debug, PartialEq)]
pub enum Due {
    /// Windows for the engine, by time and then by channel. Each channel has one at every time or
    /// at none.
    Hops(Vec<Hop>),
    /// This many hops whose windows are all silent.
    Silence(u64),
    /// The labels up to here are wanted now.
    Flush(Samples),
}

/// See the module's description.
pub struct Windower {
    hop: Samples,
    /// How far the samples reach.
    position: Samples,
    /// Where the hop that is being filled ends.
    hop_end: Samples,
    channels: Vec<Channel>,
    /// Each `Hops` is of one time.
    queue: VecDeque<Due>,
}

#[derive(Clone, Default)]
struct Channel {
    /// The samples since the last cut.
    filling: Vec<f32>,
    heard: usize,
    /// For how many more samples windows will hold its last sound.
    sounds_for: usize,
    level: LevelControl,
}

impl Windower {
    /// For one channel. Begins at `start`, with nothing but zeros before it.
    pub fn new(hop: Samples, start: Samples) -> Self {
        Self::with_channels(hop, start, 1)
    }

    /// The same for several. Among those, one that has only a noise floor is silent too: most
    /// microphones wait for most of a meeting, and few give zeros.
    pub fn with_channels(hop: Samples, start: Samples, channels: usize) -> Self {
        let (channels, queue) = (vec![Channel::default(); channels], VecDeque::new());
        Self { hop, position: start, hop_end: start + hop, channels, queue }
    }

    /// How far the samples reach.
    pub fn position(&self) -> Samples {
        self.position
    }

    /// Hops that wait to be taken. A run of silence counts as one.
    pub fn waiting(&self) -> usize {
        self.queue.len()
    }

    /// Whether `take` would give windows.
    pub fn hops_are_next(&self) -> bool {
        matches!(self.queue.front(), Some(Due::Hops(_)))
    }

    /// Takes samples of the only channel.
    pub fn push(&mut self, samples: &[f32]) {
        self.push_channels(&[samples]);
    }

    /// Takes equally many samples of each channel.
    pub fn push_channels(&mut self, channels: &[impl AsRef<[f32]>]) {
        let (mut at, count) = (0, channels[0].as_ref().len());
        while at < count {
            let (missing, now) = (self.missing(), self.missing().min(count - at));
            for (Channel { filling, .. }, samples) in self.channels.iter_mut().zip(channels) {
                filling.reserve_exact(missing);
                filling.extend_from_slice(&samples.as_ref()[at..at + now]);
            }
            self.advance(now);
            at += now;
        }
    }

    /// The same as pushing `count` zeros, but past the first window's worth it costs nothing.
    pub fn skip(&mut self, mut count: u64) {
        while count > 0 {
            let now = count.min(self.missing() as u64);
            for Channel { filling, .. } in &mut self.channels {
                filling.resize(filling.len() + now as usize, 0.0);
            }
            self.advance(now as usize);
            count -= now;
            if now == self.hop.0 && self.channels.iter().all(|channel| channel.heard == 0) {
                let hops = count / self.hop.0;
                self.position += self.hop * hops;
                self.hop_end += self.hop * hops;
                self.add_silence(hops);
                count %= self.hop.0;
            }
        }
    }

    /// Adds a window over the samples since the last one, unless it would be silent. The hops that
    /// follow end where they would have.
    pub fn finish(&mut self) {
        if !self.channels[0].filling.is_empty() {
            self.cut();
        }
    }

    /// The same, and asks for the labels up to there.
    pub fn flush(&mut self) {
        self.finish();
        self.queue.push_back(Due::Flush(self.position));
    }

    /// What is next; of windows, those of up to `max_hops` times.
    pub fn take(&mut self, max_hops: usize) -> Option<Due> {
        let mut due = self.queue.pop_front()?;
        if let Due::Hops(hops) = &mut due {
            let (width, channel) = (hops.len(), |hop: &Hop| hop.channel);
            while hops.len() < max_hops * width
                && let Some(Due::Hops(next)) = self.queue.front_mut()
                && next.iter().map(channel).eq(hops[..width].iter().map(channel))
            {
                hops.append(next);
                self.queue.pop_front();
            }
        }
        Some(due)
    }

    fn missing(&self) -> usize {
        (self.hop_end - self.position).0 as usize
    }

    fn advance(&mut self, samples: usize) {
        self.position += Samples(samples as u64);
        if self.missing() == 0 {
            self.hop_end += self.hop;
            if !self.cut() {
                self.add_silence(1);
            }
        }
    }

    /// Queues the windows that end here. `false` if all are silent.
    fn cut(&mut self) -> bool {
        let (end, length, is_one_of_several) = (self.position, self.hop, self.channels.len() > 1);
        let hops = self.channels.iter_mut().enumerate().filter_map(|(channel, state)| {
            let fresh = state.cut(is_one_of_several);
            (state.heard > 0).then_some(Hop { channel, end, length, fresh, heard: state.heard })
        });
        let hops = Vec::from_iter(hops);
        let sounds = !hops.is_empty();
        self.queue.extend(sounds.then_some(Due::Hops(hops)));
        sounds
    }

    fn add_silence(&mut self, hops: u64) {
        match self.queue.back_mut() {
            Some(Due::Silence(run)) => *run += hops,
            _ => self.queue.push_back(Due::Silence(hops)),
        }
    }
}

impl Channel {
    /// Gives the samples since the last cut, and notes how much of their window is to be heard.
    fn cut(&mut self, floor_is_silence: bool) -> Vec<f32> {
        let mut fresh = mem::take(&mut self.filling);
        self.level.apply(&mut fresh);
        let zeros_at_end = fresh.iter().rev().position(|&sample| sample != 0.0);
        self.sounds_for = match zeros_at_end {
            Some(zeros) if !(floor_is_silence && is_noise_floor(&fresh)) => WINDOW - zeros,
            _ => self.sounds_for.saturating_sub(fresh.len()),
        };
        self.heard = if self.sounds_for == 0 { 0 } else { WINDOW.min(self.heard + fresh.len()) };
        fresh
    }
}

/// Whether samples are both faint and steady, zeros aside.
fn is_noise_floor(samples: &[f32]) -> bool {
    let powers = samples.chunks(FLOOR_FRAME).map(|frame| dot(frame, frame) / frame.len() as f32);
    let mut powers = Vec::from_iter(powers.filter(|&power| power > 0.0));
    powers.sort_by(f32::total_cmp);
    powers.last().is_none_or(|&most| most < FAINT.min(STEADY * powers[powers.len() / 2]))
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    fn all_due(mut windower: Windower) -> Vec<Due> {
        windower.finish();
        std::iter::from_fn(|| windower.take(1)).collect()
    }

    /// What is due, with times in milliseconds: `channel@end` for a window.
    fn told(mut windower: Windower) -> Vec<String> {
        let tell = |due| match due {
            Due::Hops(hops) => {
                let hop = |hop: &Hop| format!("{}@{}", hop.channel, hop.end.millis().0);
                Vec::from_iter(hops.iter().map(hop)).join(" ")
            }
            Due::Silence(hops) => format!("{hops} silent"),
            Due::Flush(end) => format!("flush {}", end.millis().0),
        };
        std::iter::from_fn(|| windower.take(2)).map(tell).collect()
    }

    /// Seconds of white noise, whose level in dB is a function of the time in milliseconds.
    fn noise(seconds: f32, level: impl Fn(usize) -> f32) -> Vec<f32> {
        let mut dice = fastrand::Rng::with_seed(1);
        let sample = |at| 10_f32.powf(level(at / 16) / 20.0) * (dice.f32() - 0.5) * 12_f32.sqrt();
        (0..(seconds * 16e3) as usize).map(sample).collect()
    }

    #[test]
    fn of_several_channels_one_with_a_noise_floor_is_silent_until_it_has_the_faintest_syllable() {
        let floor = noise(2.5, |_| -55.0);
        let syllable =
            noise(2.5, |time| if (1_600..1_750).contains(&time) { -60.0 } else { -70.0 });
        let loud = noise(2.5, |time| if time < 1_000 { -90.0 } else { -30.0 });
        let mut windower = Windower::with_channels(Samples(8_000), Samples(0), 3);
        windower.push_channels(&[&floor, &syllable, &loud]);
        assert_eq!(told(windower), ["2 silent", "2@1500", "1@2000 2@2000 1@2500 2@2500"]);

        let mut alone = Windower::new(Samples(8_000), Samples(0));
        alone.push(&floor);
        assert_eq!(told(alone), ["0@500 0@1000", "0@1500 0@2000", "0@2500"]);
    }

    #[test]
    fn a_flush_adds_a_window_and_moves_no_hop() {
        let mut windower = Windower::new(Samples(8_000), Samples(0));
        windower.skip(11_200);
        windower.flush();
        windower.push(&noise(0.5, |_| -30.0));
        windower.flush();
        windower.push(&noise(0.8, |_| -30.0));
        windower.flush();
        assert_eq!(
            told(windower),
            ["1 silent", "flush 700", "0@1000 0@1200", "flush 1200", "0@1500 0@2000", "flush 2000"]
        );
    }

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn windows_hold_the_streams_last_ten_seconds_however_it_was_cut_or_skipped(
            hop in 4_000..=8_000_u64,
            runs in prop::collection::vec((0..20_000_usize, prop_oneof![0..9_000_usize, 150_000..400_000_usize]), 1..4),
            frame in 1..30_000_usize,
        ) {
            let (mut whole, mut parts) = (Windower::new(Samples(hop), Samples(0)), Windower::new(Samples(hop), Samples(0)));
            let mut stream = vec![0.0; WINDOW];
            for (sound, silence) in runs {
                let sound: Vec<_> = (stream.len()..).take(sound).map(|t| t as f32).collect();
                sound.chunks(frame).for_each(|frame| parts.push(frame));
                parts.skip(silence as u64);
                stream.extend(sound.iter().chain(&vec![0.0; silence]));
            }
            whole.push(&stream[WINDOW..]);
            let due = all_due(whole);
            prop_assert!(due == all_due(parts));
            let mut level = LevelControl::default();
            stream[WINDOW..].chunks_mut(hop as usize).for_each(|hop| level.apply(hop));

            let (mut ring, mut end) = (Vec::new(), 0);
            for due in due {
                match due {
                    Due::Silence(hops) => {
                        let span = (hops * hop) as usize;
                        prop_assert!(stream[end + hop as usize..end + span + WINDOW].iter().all(|&s| s == 0.0));
                        end += span;
                    }
                    Due::Flush(_) => unreachable!("nothing was flushed"),
                    Due::Hops(hops) => {
                        let hop = &hops[0];
                        end += hop.fresh.len();
                        ring.extend(&hop.fresh);
                        let window = [&vec![0.0; WINDOW - hop.heard], &ring[ring.len() - hop.heard..]].concat();
                        prop_assert!(hop.end.0 as usize == end && window == stream[end..end + WINDOW]);
                    }
                }
            }
            prop_assert!(stream[end + WINDOW..].iter().all(|&s| s == 0.0), "sound at the end was left out");
        }
    }
}
