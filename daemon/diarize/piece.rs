//! Which speech of a window to embed, and what the networks then say of the window.

use kernels::{BANK_FRAMES, PIECE_FRAMES};

use super::activity::SLOTS;
use super::{Activity, Samples, vector};

/// One slot's newest speech, to be embedded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// Filter-bank frames of the window, ascending: from 1 to `PIECE_FRAMES` of them.
    pub frames: Vec<u16>,
    pub(super) slot: usize,
    /// Whether nobody else speaks in those frames.
    pub(super) alone: bool,
}

/// The pieces to embed: at most one for each slot.
pub fn select_pieces(activity: &Activity, _hop: Samples) -> Vec<Selection> {
    let slots = |frame: u16| activity.at(160 * usize::from(frame) + 200);
    let newest = (BANK_FRAMES - PIECE_FRAMES) as u16..BANK_FRAMES as u16;
    (0..SLOTS)
        .filter_map(|slot| {
            let all: Vec<_> = newest.clone().filter(|&f| slots(f) & 1 << slot != 0).collect();
            all.last().filter(|&&last| usize::from(last) >= BANK_FRAMES - 100)?;
            let clean: Vec<_> = all.iter().copied().filter(|&f| slots(f) == 1 << slot).collect();
            let alone = clean.len() >= 30;
            Some(Selection { frames: if alone { clean } else { all }, slot, alone })
        })
        .collect()
}

/// All that the networks say of one window.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) end: Samples,
    pub(super) activity: Activity,
    /// With embeddings of length 1.
    pub(super) pieces: Vec<(Selection, Vec<f32>)>,
}

impl Observation {
    /// Takes the window that ends at `end`, with one embedding after another for `selections`.
    pub fn new(
        end: Samples,
        activity: Activity,
        selections: Vec<Selection>,
        embeddings: &[f32],
    ) -> Self {
        let embeddings = embeddings.chunks((embeddings.len() / selections.len().max(1)).max(1));
        let pieces = selections
            .into_iter()
            .zip(embeddings)
            .filter_map(|(selection, embedding)| Some((selection, vector::unit(embedding)?)))
            .collect();
        Self { end, activity, pieces }
    }

    /// Where the window ends.
    pub fn end(&self) -> Samples {
        self.end
    }
}
