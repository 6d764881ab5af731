//! Notices audio that arrives at the pace of another format than the declared one. Such audio is
//! labelled without any error, but badly and at the wrong times.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Encoding, Format};

/// The pace is measured over stretches this long, so that the network's jitter evens out.
const STRETCH: Duration = Duration::from_secs(2);
/// How many stretches in a row must agree: 10 s.
const STRETCHES: usize = 5;
/// How far one stretch may stray from the suspected pace.
const STEADY: f64 = 0.15;
/// How far all together may stray: under half the step from 44.1 to 48 kHz.
const MATCHING: f64 = 0.03;
/// The likeliest first.
const USUAL_RATES: [u32; 9] =
    [48_000, 44_100, 16_000, 8_000, 24_000, 32_000, 22_050, 11_025, 96_000];

/// Watches one socket's pace. It has no clock of its own.
#[derive(Debug)]
pub struct PaceWatch {
    format: Format,
    first: Option<Mark>,
    /// The bounds of the latest stretches.
    marks: VecDeque<Mark>,
    done: bool,
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    frames: u64,
    elapsed: Duration,
}

impl Mark {
    fn frames_a_second_since(self, earlier: Self) -> f64 {
        self.frames.saturating_sub(earlier.frames) as f64
            / (self.elapsed - earlier.elapsed).as_secs_f64()
    }
}

impl PaceWatch {
    /// A watch for a sender that declared `format`.
    pub fn new(format: Format) -> Self {
        Self { format, first: None, marks: VecDeque::new(), done: false }
    }

    /// Ends the watch: the sender was made to wait, so its pace is the engine's and not its own.
    pub fn held_back(&mut self) {
        self.done = true;
    }

    /// Notes that `frames_total` frames had come after `elapsed`. Returns the warning, at most once.
    pub fn note(&mut self, frames_total: u64, elapsed: Duration) -> Option<String> {
        if self.done || self.marks.back().is_some_and(|last| elapsed < last.elapsed + STRETCH) {
            return None;
        }
        let now = Mark { frames: frames_total, elapsed };
        let first = *self.first.get_or_insert(now);
        self.marks.push_back(now);
        if self.marks.len() <= STRETCHES {
            return None;
        }
        let pace = now.frames_a_second_since(self.marks[0]);
        let steady = self
            .marks
            .make_contiguous()
            .windows(2)
            .all(|pair| near(pair[1].frames_a_second_since(pair[0]), pace, STEADY));
        self.marks.pop_front();
        // A wrong format is wrong from the start. A sender that is catching up was slower before.
        if !steady || !near(now.frames_a_second_since(first), pace, MATCHING) {
            return None;
        }
        let likely = self.likely_options(pace)?;
        self.done = true;
        let Format { encoding, sample_rate, channels } = self.format;
        Some(format!(
            "audio arrives at {:.2} times the pace of the declared format ({encoding}, {sample_rate} Hz, \
             {channels} channel(s)). If it is live, connect with {likely}.",
            pace / f64::from(sample_rate)
        ))
    }

    /// The options under which `pace` frames a second would be real time.
    fn likely_options(&self, pace: f64) -> Option<String> {
        let declared = self.format;
        let bytes_a_second = pace * declared.frame_bytes() as f64;
        let fits = |format: Format| {
            near(
                bytes_a_second,
                f64::from(format.sample_rate) * format.frame_bytes() as f64,
                MATCHING,
            )
        };
        if fits(declared) {
            return None;
        }
        let rates = USUAL_RATES.map(|sample_rate| {
            (Format { sample_rate, ..declared }, format!("sample_rate={sample_rate}"))
        });
        let counts = [1, 2]
            .map(|channels| (Format { channels, ..declared }, format!("channels={channels}")));
        let encodings = [Encoding::S16le, Encoding::F32le]
            .map(|encoding| (Format { encoding, ..declared }, format!("encoding={encoding}")));
        let mut likely: Vec<String> = counts
            .iter()
            .chain(&rates)
            .chain(&encodings)
            .filter(|(format, _)| fits(*format))
            .map(|(_, option)| option.clone())
            .collect();
        if likely.is_empty() {
            for (Format { channels, .. }, count) in counts {
                let fitting =
                    rates.iter().filter(|(format, _)| fits(Format { channels, ..*format }));
                likely.extend(fitting.map(|(_, rate)| format!("{rate}&{count}")));
            }
        }
        (!likely.is_empty()).then(|| likely.join(" or "))
    }
}

fn near(value: f64, wanted: f64, tolerance: f64) -> bool {
    (value / wanted - 1.0).abs() <= tolerance
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The warnings of a minute in which `frames(t)` frames have come by second `t`.
    fn warnings(declared_rate: u32, frames: impl Fn(f64) -> f64) -> Vec<(f64, String)> {
        let mut watch = PaceWatch::new(Format::new(Encoding::S16le, declared_rate, 1).unwrap());
        let note = |tick: u32| {
            let (time, jitter) = (f64::from(tick) / 10.0, f64::from(tick * 7 % 9) / 100.0);
            Some((time, watch.note(frames(time) as u64, Duration::from_secs_f64(time + jitter))?))
        };
        (1..600).filter_map(note).collect()
    }

    #[test]
    fn another_usual_format_is_named_once() {
        for (declared, pace, option) in [
            (16_000, 48_000.0, "with sample_rate=48000."),
            (48_000, 44_100.0, "with sample_rate=44100."),
            (16_000, 8_000.0, "with sample_rate=8000."),
            (16_000, 32_000.0, "channels=2 or sample_rate=32000 or encoding=f32le"),
            (16_000, 88_200.0, "sample_rate=44100&channels=2"),
        ] {
            let warnings = warnings(declared, |time| time * pace);
            assert!(
                matches!(&warnings[..], [(time, text)] if *time < 11.0 && text.contains(option)),
                "{warnings:?}"
            );
        }
    }

    #[test]
    fn real_time_uploads_and_catching_up_pass() {
        assert_eq!(warnings(16_000, |time| time * 16_020.0), []);
        assert_eq!(warnings(16_000, |time| time * 16_000.0 * 40.0), []);
        assert_eq!(warnings(16_000, |time| 16_000.0 * (time + (time * 2.0).min(12.0))), []);
        let stalls_then_doubles =
            |time: f64| 16_000.0 * time.min(5.0).max((2.0 * time - 45.0).min(time));
        assert_eq!(warnings(16_000, stalls_then_doubles), []);
    }
}
