//! One channel's recent audio.

use std::{collections::VecDeque, ops::Range};

use crate::diarize::{Millis, Samples};

/// Loudness is judged in frames of this length.
const FRAME: Millis = Millis(10);

/// Runs of samples, by where they begin. Between them lie zeros, so a skip of a week costs nothing.
#[derive(Default)]
pub struct Tape(VecDeque<(Samples, Box<[i16]>)>);

fn samples(time: Millis) -> Samples {
    Samples::from_millis(time.0)
}

impl Tape {
    /// Adds the samples that reach up to `end`.
    pub fn record(&mut self, end: Samples, fresh: &[f32]) {
        let run = fresh.iter().map(|sample| (sample * 32_768.0).round() as i16);
        self.0.push_back((end - Samples(fresh.len() as u64), run.collect()));
    }

    /// Lets go of the runs that end by then.
    pub fn forget(&mut self, before: Millis) {
        let is_old = |(start, run): &mut (Samples, Box<[i16]>)| {
            *start + Samples(run.len() as u64) <= samples(before)
        };
        while self.0.pop_front_if(is_old).is_some() {}
    }

    pub fn read(&self, during: Range<Millis>) -> Vec<i16> {
        let from = samples(during.start);
        let mut audio = vec![0; (samples(during.end) - from).0 as usize];
        for (start, run) in &self.0 {
            let places = audio.iter_mut().skip((*start - from).0 as usize);
            places.zip(run.iter().skip((from - *start).0 as usize)).for_each(|(to, x)| *to = *x);
        }
        audio
    }

    /// The time in `during` around which `width` of audio has the least energy; the last of equals.
    pub(super) fn quietest(&self, during: Range<Millis>, width: Millis) -> Millis {
        let half = Millis(width.0 / 2);
        let from = during.start - half;
        let audio = self.read(from..during.end + half);
        let energy = |frame: &[i16]| frame.iter().map(|&x| i64::from(x).pow(2)).sum::<i64>();
        let frames = Vec::from_iter(audio.chunks_exact(samples(FRAME).0 as usize).map(energy));
        let windows = frames.windows((width.0 / FRAME.0) as usize).enumerate();
        let quietest = windows.rev().min_by_key(|(_, frames)| frames.iter().sum::<i64>());
        quietest.map_or(during.end, |(index, _)| from + Millis(index as u64 * FRAME.0) + half)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_back_what_was_recorded_and_not_forgotten_with_zeros_between() {
        let mut tape = Tape::default();
        for (end, level) in [(16, 0.5), (32, -4.0), (72, 4.0)] {
            tape.record(Samples(end), &[level; 16]);
        }
        let runs = [[16_384; 16], [i16::MIN; 16], [0; 16]].concat();
        assert_eq!(tape.read(Millis(0)..Millis(3)), runs);
        assert_eq!(tape.read(Millis(4)..Millis(5)), [[i16::MAX; 8], [0; 8]].concat());
        tape.forget(Millis(4));
        assert_eq!(tape.0.len(), 1);
    }
}
