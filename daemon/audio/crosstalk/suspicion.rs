//! It takes a syllable to find a path, and that syllable would found a speaker on the wrong channel.
//! So until it is known whether one channel leaks into another, sound that could be a leak is held back.

use super::{bands::ratio, channel::Channel, correlation::LONGEST_DELAY};

/// Frames in which a leak would have shown, after which none is suspected any more: 1.5 s.
const FRAMES_TO_CLEAR: u32 = 96;
/// The faintest leak that matters is this many dB under its source.
const FAINTEST_LEAK: f32 = 30.0;

/// Of a path that has not been found.
#[derive(Default)]
pub struct Suspicion {
    chances: u32,
}

impl Suspicion {
    /// Follows a frame. Returns whether `to` may hold a leak of `from` in it.
    pub fn follow(&mut self, from: &Channel, to: &Channel) -> bool {
        if self.chances == FRAMES_TO_CLEAR {
            return false;
        }
        let is_possible = to.quiet_for == 0 && from.quiet_for <= LONGEST_DELAY;
        let faint = from.history[0].own.map(|power| power / ratio(FAINTEST_LEAK));
        self.chances += u32::from(is_possible || from.quiet_for == 0 && to.sounds(&faint));
        is_possible
    }
}
