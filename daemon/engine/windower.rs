//! Cuts a stream's samples into hops, evens out their level, and keeps windows of nothing but zeros
//! from the networks.
//!
//! The result depends on the samples alone: not on how they were cut, nor on whether zeros were
//! sent or skipped.

use std::{collections::VecDeque, mem};

use kernels::{WINDOW, Window};

use crate::{audio::LevelControl, diarize::Samples};

/// New audio, and with it the end of a window.
#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    pub(super) end: Samples,
    /// The stream's hop. `fresh` is shorter only at the stream's end.
    pub(super) length: Samples,
    pub(super) fresh: Vec<f32>,
    /// How much of the window the ring holds; before that it is zeros.
    heard: usize,
}

impl Hop {
    /// As a back end takes it, for the stream that has this ring.
    pub fn window(&self, ring: usize) -> Window<'_> {
        Window { ring, end: self.end.0, fresh: &self.fresh, heard: self.heard }
    }
}

/// What a stream has to do next.
#[derive(Debug, PartialEq)]
pub enum Due {
    /// Windows for the engine.
    Hops(Vec<Hop>),
    /// This many hops whose windows are all zeros.
    Silence(u64),
}

enum Queued {
    Hop(Hop),
    Silence(u64),
}

/// See the module's description.
pub struct Windower {
    hop: Samples,
    /// Where the last hop ended.
    cut_at: Samples,
    /// The samples since.
    filling: Vec<f32>,
    heard: usize,
    /// Zeros in a row up to `cut_at`, counted no further than a window.
    zeros: usize,
    level: LevelControl,
    queue: VecDeque<Queued>,
}

impl Windower {
    /// Begins at `start`, with nothing but zeros before it.
    pub fn new(hop: Samples, start: Samples) -> Self {
        Self {
            hop,
            cut_at: start,
            filling: Vec::new(),
            heard: 0,
            zeros: WINDOW,
            level: LevelControl::default(),
            queue: VecDeque::new(),
        }
    }

    /// How far the samples reach.
    pub fn position(&self) -> Samples {
        self.cut_at + Samples(self.filling.len() as u64)
    }

    /// Hops that wait to be taken. A run of silence counts as one.
    pub fn waiting(&self) -> usize {
        self.queue.len()
    }

    pub fn push(&mut self, mut samples: &[f32]) {
        while !samples.is_empty() {
            let (now, later) = samples.split_at(samples.len().min(self.missing()));
            self.filling.reserve_exact(self.missing());
            self.filling.extend_from_slice(now);
            self.cut_if_full();
            samples = later;
        }
    }

    /// The same as pushing `count` zeros, but past the first window's worth it costs nothing.
    pub fn skip(&mut self, mut count: u64) {
        while count > 0 {
            if self.zeros == WINDOW && self.filling.is_empty() && count >= self.hop.0 {
                let hops = count / self.hop.0;
                self.cut_at += self.hop * hops;
                self.add_silence(hops);
                count %= self.hop.0;
            } else {
                let now = count.min(self.missing() as u64);
                self.filling.resize(self.filling.len() + now as usize, 0.0);
                self.cut_if_full();
                count -= now;
            }
        }
    }

    /// Ends the stream with a window over the samples since the last hop, unless it would be silent.
    pub fn finish(&mut self) {
        if !self.filling.is_empty()
            && let Some(hop) = self.cut()
        {
            self.queue.push_back(Queued::Hop(hop));
        }
    }

    /// The next run of silence, or up to `max_hops` windows.
    pub fn take(&mut self, max_hops: usize) -> Option<Due> {
        let mut hops = match self.queue.pop_front()? {
            Queued::Silence(hops) => return Some(Due::Silence(hops)),
            Queued::Hop(hop) => vec![hop],
        };
        while hops.len() < max_hops
            && let Some(Queued::Hop(hop)) =
                self.queue.pop_front_if(|next| matches!(next, Queued::Hop(_)))
        {
            hops.push(hop);
        }
        Some(Due::Hops(hops))
    }

    fn missing(&self) -> usize {
        self.hop.0 as usize - self.filling.len()
    }

    fn cut_if_full(&mut self) {
        if self.missing() == 0 {
            match self.cut() {
                Some(hop) => self.queue.push_back(Queued::Hop(hop)),
                None => self.add_silence(1),
            }
        }
    }

    /// Closes the hop being filled. `None` if its window is all zeros.
    fn cut(&mut self) -> Option<Hop> {
        self.cut_at = self.position();
        let mut fresh = mem::take(&mut self.filling);
        self.level.apply(&mut fresh);
        let last_sound = fresh.iter().rev().position(|&sample| sample != 0.0);
        self.zeros = last_sound.unwrap_or(self.zeros + fresh.len()).min(WINDOW);
        self.heard = if self.zeros == WINDOW { 0 } else { WINDOW.min(self.heard + fresh.len()) };
        (self.heard > 0).then_some(Hop {
            end: self.cut_at,
            length: self.hop,
            fresh,
            heard: self.heard,
        })
    }

    fn add_silence(&mut self, hops: u64) {
        match self.queue.back_mut() {
            Some(Queued::Silence(run)) => *run += hops,
            _ => self.queue.push_back(Queued::Silence(hops)),
        }
    }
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
