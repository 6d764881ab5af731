//! Who of a window's three slots speaks when.

use kernels::{CLASSES, FRAMES};

/// Local speakers that the segmentation tells apart in one window.
pub const SLOTS: usize = 3;
/// The slots of each class, a bit each.
const SLOTS_OF_CLASS: [u8; CLASSES] = [0b000, 0b001, 0b010, 0b100, 0b011, 0b101, 0b110];
/// Samples from one frame to the next, and the sample on which the first is centred.
const FRAME_STEP: usize = 270;
const FIRST_CENTRE: usize = 495;

/// One window's segmentation.
#[derive(Clone, Debug)]
pub struct Activity {
    frames: Vec<Frame>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// The slots of the likeliest class, a bit each.
    pub slots: u8,
    /// The probability that each slot speaks.
    pub chances: [f32; SLOTS],
}

impl Activity {
    /// Takes one window's `[FRAMES][CLASSES]` log-probabilities.
    pub fn from_log_probs(log_probs: &[f32]) -> Self {
        assert_eq!(log_probs.len(), FRAMES * CLASSES, "log-probabilities of one window");
        let frames = log_probs.as_chunks::<CLASSES>().0.iter().map(|classes| {
            // A NaN reads as no chance at all.
            let classes = classes.map(|log| if log > -12.0 { log.min(0.0).exp() } else { 0.0 });
            let likeliest = (1..CLASSES)
                .fold(0, |best, class| if classes[class] > classes[best] { class } else { best });
            let [_, a, b, c, ab, ac, bc] = classes;
            let chances = [a + ab + ac, b + ab + bc, c + ac + bc];
            Frame { slots: SLOTS_OF_CLASS[likeliest], chances }
        });
        Self { frames: frames.collect() }
    }

    /// The frame nearest to a sample of the window.
    pub(super) fn at(&self, sample: usize) -> Frame {
        let index = (sample + FRAME_STEP / 2).saturating_sub(FIRST_CENTRE) / FRAME_STEP;
        self.frames[index.min(FRAMES - 1)]
    }
}
