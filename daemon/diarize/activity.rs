//! Who of a window's three slots speaks when.

use kernels::{CLASSES, FRAMES};

/// Local speakers that the segmentation tells apart in one window.
pub const SLOTS: usize = 3;
/// The slots of each class, a bit each.
const SLOTS_OF_CLASS: [u8; CLASSES] = [0b000, 0b001, 0b010, 0b100, 0b011, 0b101, 0b110];

/// One window's segmentation.
#[derive(Clone, Debug)]
pub struct Activity {
    slots: Vec<u8>,
}

impl Activity {
    /// Takes one window's `[FRAMES][CLASSES]` log-probabilities.
    pub fn from_log_probs(log_probs: &[f32]) -> Self {
        assert_eq!(log_probs.len(), FRAMES * CLASSES, "log-probabilities of one window");
        let likeliest = |frame: &[f32]| {
            (1..CLASSES)
                .fold(0, |best, class| if frame[class] > frame[best] { class } else { best })
        };
        Self { slots: log_probs.chunks(CLASSES).map(|f| SLOTS_OF_CLASS[likeliest(f)]).collect() }
    }

    /// The slots that speak at a sample of the window, a bit each.
    pub(super) fn at(&self, sample: usize) -> u8 {
        self.slots[(sample.saturating_sub(495 - 135) / 270).min(FRAMES - 1)]
    }
}
