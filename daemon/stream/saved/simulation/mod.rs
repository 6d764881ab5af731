//! A seeded simulation of the rules for durability and time.
//!
//! The real streams, tasks, saver and SQLite file run on a paused clock, over a `disk` that fills,
//! stalls and crashes. A `life` of the daemon takes random steps, and after each the `model` says
//! what must exist, and a `client` must hold the same. The audio is silence and the `labels` are
//! made up, so no network runs.
//!
//! `DIARIZED_SIMULATION_SEEDS=0..4000` runs other seeds, at 250 steps each.

mod client;
mod disk;
mod ids_after_a_crash;
mod labels;
mod life;
mod many_end_at_once;
mod model;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use fastrand::Rng;
use parking_lot::Mutex;
use tempfile::TempDir;

use self::{disk::Disk, life::Life, model::Model};

const STEPS_A_SEED: usize = 250;
const QUICK_SEEDS: Range<u64> = 0..40;

/// What outlives the daemon.
struct World {
    seed: u64,
    dice: Rng,
    disk: Arc<Mutex<Disk>>,
    model: Model,
    steps_left: usize,
    /// All that has happened. It is printed if a check fails.
    story: Vec<(f64, &'static str, String)>,
}

impl World {
    fn tell(&mut self, what: &'static str, detail: impl ToString) {
        self.story.push((self.model.now, what, detail.to_string()));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for (time, what, detail) in &self.story {
                eprintln!("{time:8.2} {what} {detail}");
            }
            eprintln!("to repeat it: DIARIZED_SIMULATION_SEEDS={}..{}", self.seed, self.seed + 1);
        }
    }
}

#[test]
fn what_was_acknowledged_is_never_lost_and_what_was_erased_never_returns() {
    let seeds = std::env::var("DIARIZED_SIMULATION_SEEDS").map_or(QUICK_SEEDS, |seeds| {
        let (first, end) = seeds.split_once("..").expect("seeds such as 0..4000");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let mut counts = BTreeMap::<_, usize>::new();
    for seed in seeds.clone() {
        // In memory if possible: the process never really dies, so flushing proves nothing.
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let mut dice = Rng::with_seed(seed);
        let disk = Arc::new(Mutex::new(Disk::new(folder.path().join("state"), dice.fork())));
        let (model, story) = (Model::default(), Vec::new());
        let mut world = World { seed, dice, disk, model, steps_left: STEPS_A_SEED, story };
        while world.steps_left > 0 {
            Life::run(&mut world);
        }
        world.story.iter().for_each(|(_, what, _)| *counts.entry(*what).or_default() += 1);
    }
    println!("{} steps: {counts:#?}", seeds.count() * STEPS_A_SEED);
}
