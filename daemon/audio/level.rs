//! Takes a constant offset out of 16 kHz audio, and lifts a side that is far quieter than the other.
//!
//! The segmentation normalises each window as a whole, so it misses a voice that is 30 dB below
//! another. Lifting all quiet sound would make speech of breaths and background talk. So nothing
//! is lifted until such a voice has gone on for a while, well above the noise.

use kernels::cpu::widely;

/// Samples that share a level: 10 ms. The rates below are in dB for each of these.
const FRAME: usize = 160;
/// Of a high-pass at 20 Hz.
const POLE: f32 = 0.992;
/// A quiet side stays this many dB below the loudest frame, and this many above the noise.
const QUIET: f32 = 22.0;
const ABOVE_NOISE: f32 = 18.0;
/// Anything further down than that by this much is no side of a conversation.
const RANGE: f32 = 30.0;
/// For this many frames more than it pauses.
const QUIET_FRAMES: u32 = 50;
/// The lift is this many dB for each by which it is past `QUIET`, so a doubtful case gets little.
const SLOPE: f32 = 3.0;
/// It is lifted to this many dB below the loudest frame at most.
const HEADROOM: f32 = 12.0;
/// How fast the gain comes back after a loud sound, and the others are forgotten.
const RELEASE: f32 = 0.8;
const LOUDEST_FALLS: f32 = 0.005;
const LIFT_FALLS: f32 = 0.001;
const NOISE_RISES: f32 = 0.03;
/// Below any real sound.
const FLOOR: f32 = -140.0;

/// Levels are in dB below full scale.
#[derive(Clone, Debug)]
pub struct LevelControl {
    /// The high-pass's last input and output, unless the last frame was zeros.
    memory: Option<(f32, f32)>,
    noise: f32,
    loudest: f32,
    /// Follows the peaks, and falls by `RELEASE`.
    envelope: f32,
    /// How long the sound has been quiet, and its loudest frame in that time.
    quiet: (u32, f32),
    /// The most gain that is called for, in dB.
    lift: f32,
    gain: f32,
}

impl Default for LevelControl {
    fn default() -> Self {
        let (loudest, envelope, quiet) = (FLOOR, FLOOR, (0, FLOOR));
        Self { memory: None, noise: 0.0, loudest, envelope, quiet, lift: 0.0, gain: 1.0 }
    }
}

impl LevelControl {
    /// Takes the next samples. Zeros stay zeros, and any number of them has the same effect.
    pub fn apply(&mut self, samples: &mut [f32]) {
        for frame in samples.chunks_mut(FRAME) {
            if frame.iter().all(|&sample| sample == 0.0) {
                self.memory = None;
                continue;
            }
            let memory = self.memory.unwrap_or((frame[0], 0.0));
            let (input, output) = widely(
                #[inline(always)]
                || high_pass(frame, memory),
            );
            // After a constant the output would decay into denormal numbers, which are slow.
            self.memory = Some((input, if output.abs() < 1e-12 { 0.0 } else { output }));

            let power = crate::diarize::vector::dot(frame, frame) / frame.len() as f32;
            let gain = 10_f32.powf(self.follow(10.0 * power.log10()) / 20.0);
            // A loud sound takes the gain down at once.
            let from = std::mem::replace(&mut self.gain, gain).min(1.5 * gain);
            let step = (gain - from) / frame.len() as f32;
            if (from, gain) != (1.0, 1.0) {
                frame.iter_mut().zip(1_u16..).for_each(|(x, at)| *x *= from + step * f32::from(at));
            }
        }
    }

    /// Takes a frame's level, and returns its gain in dB.
    fn follow(&mut self, level: f32) -> f32 {
        if level > FLOOR {
            self.noise = level.min(self.noise + NOISE_RISES);
            self.loudest = level.max(self.loudest - LOUDEST_FALLS);
            self.envelope = level.max(self.envelope - RELEASE);
            self.lift = (self.lift - LIFT_FALLS).max(0.0);
            let (ceiling, (frames, top)) = (self.loudest - QUIET, self.quiet);
            self.quiet = if level > ceiling {
                (0, FLOOR)
            } else if level > (self.noise + ABOVE_NOISE).max(ceiling - RANGE) {
                (frames.saturating_add(1), top.max(level))
            } else {
                (frames.saturating_sub(1), top)
            };
            if let (QUIET_FRAMES.., top) = self.quiet {
                let lift = (SLOPE * (ceiling - top)).min(self.loudest - HEADROOM - top);
                self.lift = self.lift.max(lift);
            }
        }
        (self.loudest - HEADROOM - self.envelope).clamp(0.0, self.lift)
    }
}

/// Filters in place. It takes the input and the output before the frame, and returns its last ones.
///
/// Each output is the input's rise plus `POLE` times the output before. Three passes sum what the
/// last `RUN` rises leave in it. Then it waits only for the output `RUN` before, which vectorises.
#[inline(always)]
fn high_pass(frame: &mut [f32], (before, output): (f32, f32)) -> (f32, f32) {
    const RUN: usize = 8;
    type Padded = [f32; RUN + FRAME];
    #[inline(always)]
    fn pass(to: &mut Padded, from: &Padded, delay: usize) {
        let decay = POLE.powi(delay as i32);
        for at in RUN..RUN + FRAME {
            to[at] = from[at] + decay * from[at - delay];
        }
    }
    let [rises, sums] = &mut [[0.0; RUN + FRAME]; 2];
    rises[RUN] = frame[0] - before + POLE * output;
    for ((rise, now), before) in rises[RUN + 1..].iter_mut().zip(&frame[1..]).zip(&*frame) {
        *rise = now - before;
    }
    pass(sums, rises, 1);
    pass(rises, sums, 2);
    pass(sums, rises, 4);
    for at in RUN..RUN + FRAME {
        sums[at] += POLE.powi(RUN as i32) * sums[at - RUN];
    }
    let last = frame.len() - 1;
    let input = frame[last];
    frame.copy_from_slice(&sums[RUN..][..=last]);
    (input, frame[last])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seconds of a tone at each level, with a pause of 0.1 s in every half second, over faint noise.
    fn talk(turns: &[(usize, f32)]) -> Vec<f32> {
        let levels = turns.iter().flat_map(|&(seconds, db)| vec![db; 16_000 * seconds]);
        let sound = |(at, db): (usize, f32)| {
            let db = if at % 8_000 < 6_400 { db } else { -90.0 };
            10_f32.powf(db / 20.0) * (at as f32 / 5.0).sin()
        };
        levels.enumerate().map(sound).collect()
    }

    /// The gain over each second, in dB.
    fn gains(before: &[f32], offset: f32) -> Vec<f32> {
        let mut after = Vec::from_iter(before.iter().map(|x| x + offset));
        LevelControl::default().apply(&mut after);
        let power = |second: &[f32]| second.iter().map(|x| x * x).sum::<f32>();
        let seconds = before.chunks(16_000).zip(after.chunks(16_000));
        seconds.map(|(before, after)| 10.0 * (power(after) / power(before)).log10()).collect()
    }

    #[test]
    fn the_high_pass_equals_its_recurrence_on_frames_of_any_length() {
        let mut samples = Vec::from_iter(talk(&[(1, -6.0)]).iter().map(|x| x + 0.3));
        let (mut memory, mut exact) = ((0.0, 0.0), (0.0, 0.0));
        let mut rest = &mut samples[..];
        for len in 1..=FRAME {
            let frame = rest.split_off_mut(..len).unwrap();
            let inputs = frame.to_vec();
            memory = high_pass(frame, memory);
            for (input, &output) in inputs.into_iter().map(f64::from).zip(&*frame) {
                exact = (input, input - exact.0 + f64::from(POLE) * exact.1);
                assert!((exact.1 - f64::from(output)).abs() < 2e-6, "{output} is not {exact:?}");
            }
        }
    }

    #[test]
    fn an_offset_goes_and_ordinary_differences_of_level_stay() {
        let gains = gains(&talk(&[(3, -40.0), (3, -55.0), (3, -40.0)]), 0.1);
        assert!(gains.iter().all(|gain| gain.abs() < 0.2), "{gains:?}");
    }

    #[test]
    fn a_side_that_is_30_db_down_is_lifted_and_the_loud_one_is_not() {
        let gains = gains(&talk(&[(3, -20.0), (3, -50.0), (3, -20.0), (3, -50.0)]), 0.0);
        assert!([4, 5, 9, 10, 11].iter().all(|&second| gains[second] > 14.0), "{gains:?}");
        assert!([0, 2, 6, 8].iter().all(|&second| gains[second].abs() < 0.2), "{gains:?}");
    }
}
