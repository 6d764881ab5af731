//! Gives a back end that only segments the builtin embedder, which runs on the host.

use std::sync::Arc;

use kernels::{Backend, Description, Fault, Piece, Window, Worker};
use parking_lot::Mutex;

use crate::diarize::builtin::{self, TAIL};

pub struct WithBuiltin {
    backend: Arc<dyn Backend>,
    description: Description,
    /// Each ring's newest samples, since the rings themselves may be on a GPU. Empty until used.
    tails: Arc<[Mutex<Vec<f32>>]>,
}

impl WithBuiltin {
    pub fn new(backend: Arc<dyn Backend>, rings: usize) -> Self {
        let description = Description {
            embedding_len: builtin::LEN,
            parts: builtin::PARTS,
            ..backend.description().clone()
        };
        Self { backend, description, tails: (0..rings).map(|_| Mutex::default()).collect() }
    }
}

impl Backend for WithBuiltin {
    fn description(&self) -> &Description {
        &self.description
    }

    fn workers(&self) -> usize {
        self.backend.workers()
    }

    fn worker(&self) -> Result<Box<dyn Worker>, Fault> {
        let (worker, tails) = (self.backend.worker()?, self.tails.clone());
        Ok(Box::new(BuiltinWorker { worker, tails, windows: Vec::new(), embeddings: Vec::new() }))
    }
}

struct BuiltinWorker {
    worker: Box<dyn Worker>,
    tails: Arc<[Mutex<Vec<f32>>]>,
    /// The tails of the windows that were segmented last.
    windows: Vec<f32>,
    embeddings: Vec<f32>,
}

impl Worker for BuiltinWorker {
    fn max_windows(&self) -> usize {
        self.worker.max_windows()
    }

    fn segment_and_release(
        &mut self,
        windows: &[Window<'_>],
        release: &mut dyn FnMut(),
    ) -> Result<&[f32], Fault> {
        self.windows.clear();
        for window in windows {
            let mut tail = self.tails[window.ring].lock();
            advance(&mut tail, window);
            self.windows.extend_from_slice(&tail);
        }
        self.worker.segment_and_release(windows, release)
    }

    fn embed(&mut self, pieces: &[Piece<'_>]) -> Result<&[f32], Fault> {
        let (tails, _) = self.windows.as_chunks();
        self.embeddings.clear();
        let embeddings =
            pieces.iter().map(|piece| builtin::embed(&tails[piece.window], piece.frames));
        self.embeddings.extend(embeddings.flatten());
        Ok(&self.embeddings)
    }
}

/// Makes `tail` the last `TAIL` samples of `window`, from those of the ring's window before it.
fn advance(tail: &mut Vec<f32>, window: &Window<'_>) {
    let fresh = &window.fresh[window.fresh.len().saturating_sub(TAIL)..];
    tail.resize(TAIL, 0.0);
    tail.drain(..fresh.len());
    tail.extend_from_slice(fresh);
    tail[..TAIL.saturating_sub(window.heard)].fill(0.0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        audio::LevelControl,
        diarize::Samples,
        engine::{Due, Windower},
    };

    #[test]
    fn a_tail_is_the_end_of_its_window_also_after_silence_and_another_streams_audio() {
        let sound = |len: usize| (1..=len).map(|index| index as f32);
        let audio = Vec::from_iter(sound(50_000).chain(vec![0.0; 200_000]).chain(sound(41_234)));
        let mut windower = Windower::new(Samples(8_000), Samples(0));
        windower.push(&audio);
        windower.finish();
        let mut padded = [vec![0.0; TAIL], audio].concat();
        LevelControl::default().apply(&mut padded[TAIL..]);
        let (mut tail, mut checked) = (vec![-1.0; TAIL], 0);
        while let Some(due) = windower.take(3) {
            let Due::Hops(hops) = due else { continue };
            for hop in hops {
                advance(&mut tail, &hop.window(0));
                assert!(tail == padded[hop.end.0 as usize..][..TAIL], "at {:?}", hop.end);
                checked += 1;
            }
        }
        assert!(checked > 25);
    }
}
