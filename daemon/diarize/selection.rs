//! Which speech of a window to embed.
//!
//! Only the newest speech: at the window's edge the segmentation often keeps a new voice in an old
//! slot, so an embedding of all the slot's speech would name the person who spoke before.

use std::array;

use kernels::{BANK_FRAMES, PIECE_FRAMES};

use super::activity::SLOTS;
use super::{Activity, Samples, vector};

/// Samples from one filter-bank frame to the next.
const FRAME_STEP: usize = 160;
pub(super) const FRAMES_A_SECOND: f32 = 100.0;
/// A slot is embedded once more after it falls silent, when the segmentation is surer of its end.
const AFTERWARDS: Samples = Samples::from_millis(500);
/// Under 0.1 s of speech says nothing of who speaks.
const FEWEST_FRAMES: usize = 10;
/// A slot that spoke alone for under 0.3 s is embedded with its overlapped speech.
const FEWEST_FRAMES_ALONE: usize = 30;

/// The segmentation takes the first second of a tone for speech. No voice keeps its power within
/// 6 % over five stretches of 50 ms, and a tone does.
const TONE_STRETCH: usize = 800;
const TONE_STRETCHES: usize = 5;
const TONE_RIPPLE: f32 = 1.06;

/// One slot's newest speech, to be embedded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// Filter-bank frames of the window, ascending: from 1 to `PIECE_FRAMES` of them.
    pub frames: Vec<u16>,
    /// Whether nobody else speaks in those frames.
    pub alone: bool,
}

/// The sample of the window on which a filter-bank frame is centred.
pub(super) fn centre(frame: u16) -> usize {
    FRAME_STEP * usize::from(frame) + 200
}

/// The pieces to embed: at most one for each slot, from the window's last 1.5 s.
/// `fresh` is the audio with which the window ends.
pub fn select_pieces(activity: &Activity, hop: Samples, fresh: &[f32]) -> Vec<Selection> {
    let newest = (BANK_FRAMES - PIECE_FRAMES) as u16..BANK_FRAMES as u16;
    let slots: [u8; PIECE_FRAMES] =
        array::from_fn(|at| activity.slots(centre(newest.start + at as u16)));
    let slots = |frame: u16| slots[usize::from(frame - newest.start)];
    if slots(BANK_FRAMES as u16 - 1) != 0 && ends_in_a_tone(fresh) {
        return Vec::new();
    }
    let lately = BANK_FRAMES - (hop + AFTERWARDS).0 as usize / FRAME_STEP;
    (0..SLOTS)
        .filter_map(|slot| {
            let all = newest.clone().filter(|&f| slots(f) & 1 << slot != 0);
            let (last, count) = (all.clone().next_back()?, all.clone().count());
            if usize::from(last) < lately || count < FEWEST_FRAMES {
                return None;
            }
            let is_clean = |&f: &u16| slots(f) == 1 << slot;
            let alone = all.clone().filter(is_clean).count() >= FEWEST_FRAMES_ALONE.min(count);
            let mut frames = Vec::with_capacity(count);
            frames.extend(all.filter(|f| !alone || is_clean(f)));
            Some(Selection { frames, alone })
        })
        .collect()
}

fn ends_in_a_tone(audio: &[f32]) -> bool {
    audio.last_chunk::<{ TONE_STRETCH * TONE_STRETCHES }>().is_some_and(|end| {
        // Second differences, in which speech stands out even over a much louder hum.
        let end = Vec::from_iter(end.windows(3).map(|x| x[0] - 2.0 * x[1] + x[2]));
        let powers = end.chunks(TONE_STRETCH).map(|stretch| vector::dot(stretch, stretch));
        powers.clone().fold(0.0, f32::max) < TONE_RIPPLE * powers.fold(f32::MAX, f32::min)
    })
}
