//! The two things that streams compete for: rings, and the engine's time.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

use super::capacity::{Batch, Capacity};
use crate::diarize::Samples;

/// The share of the capacity that live streams may take. The rest is for the tracker and the
/// sockets, and for catching up after a burst.
const USABLE: f64 = 0.8;

pub(super) struct Room {
    free_rings: Mutex<Vec<usize>>,
    capacity: Mutex<Capacity>,
    /// In hops per 1,000 s: whole numbers, so that adding and removing streams leaves no residue.
    demand: AtomicU64,
}

fn demand_of(hop: Samples) -> u64 {
    (1e3 / hop.seconds()) as u64
}

impl Room {
    pub fn new(rings: usize) -> Self {
        Self {
            free_rings: Mutex::new((0..rings).rev().collect()),
            capacity: Mutex::default(),
            demand: AtomicU64::new(0),
        }
    }

    pub fn capacity(&self) -> f64 {
        self.capacity.lock().get()
    }

    /// Starts from what the warm-up measured.
    pub fn warmed_up(&self, hops_a_second: f64, windows_at_once: usize) {
        *self.capacity.lock() = Capacity::new(hops_a_second, windows_at_once);
    }

    pub fn note(&self, batch: Batch) {
        self.capacity.lock().note(batch);
    }

    pub fn demand(&self) -> f64 {
        self.demand.load(Relaxed) as f64 / 1e3
    }

    pub fn usable(&self) -> f64 {
        self.capacity() * USABLE
    }

    /// The first stream always fits: late labels serve it better than none.
    pub fn has_time_for(&self, hop: Samples) -> bool {
        let demand = self.demand();
        demand == 0.0 || demand + 1.0 / hop.seconds() <= self.usable()
    }

    pub fn load(room: &Arc<Self>, hop: Samples) -> Load {
        room.demand.fetch_add(demand_of(hop), Relaxed);
        Load { room: room.clone(), hop }
    }

    pub fn ring(room: &Arc<Self>) -> Option<Ring> {
        let index = room.free_rings.lock().pop()?;
        Some(Ring { room: room.clone(), index })
    }
}

/// A stream's claim on one of the back end's rings.
pub struct Ring {
    room: Arc<Room>,
    pub(super) index: usize,
}

impl Drop for Ring {
    fn drop(&mut self) {
        self.room.free_rings.lock().push(self.index);
    }
}

/// A stream's claim on the engine's time, held while it has a sender.
pub struct Load {
    room: Arc<Room>,
    hop: Samples,
}

impl Drop for Load {
    fn drop(&mut self) {
        self.room.demand.fetch_sub(demand_of(self.hop), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_fit_by_their_hop_rate_and_give_their_share_back() {
        let (usual, short) = (Samples::from_millis(500), Samples::from_millis(250));
        let room = Arc::new(Room::new(8));
        room.warmed_up(10.0, 1);
        let loads = [Room::load(&room, short), Room::load(&room, usual)];
        assert!(room.has_time_for(usual));
        assert!(!room.has_time_for(short));
        drop(loads);
        assert_eq!(room.demand(), 0.0);
        room.warmed_up(0.5, 1);
        assert!(room.has_time_for(short), "the first stream always fits");
    }
}
