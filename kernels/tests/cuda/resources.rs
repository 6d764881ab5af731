//! What the back end takes from the machine, and its tools for measuring itself.

use std::sync::Arc;

use cudarc::driver::result::mem_get_info;
use kernels::cuda::{self, OpenError, Options};
use kernels::{Backend, Piece, WINDOW};

use crate::common::{call, first_window};
use crate::{CAMPPLUS, gpu};

#[test]
fn hops_allocate_nothing_and_need_no_library_but_the_driver() {
    let Some(_gpu) = gpu() else { return };
    let cuda = cuda::open(Arc::clone(&CAMPPLUS), Options::default()).unwrap();
    let (mut worker, call, frames) = (cuda.worker().unwrap(), call(), Vec::from_iter(0..150));
    let mut hop = |size: usize| {
        worker
            .segment(&Vec::from_iter((0..size).map(|ring| first_window(ring, &call[..WINDOW]))))
            .unwrap();
        worker
            .embed(&Vec::from_iter((0..size).map(|window| Piece { window, frames: &frames })))
            .unwrap();
    };
    hop(1);
    let free = mem_get_info().unwrap().0;
    (1..=cuda.max_windows()).for_each(hop);
    assert_eq!(mem_get_info().unwrap().0, free, "(another program on the GPU also changes this)");

    let libraries = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(libraries.contains("libcuda.so"));
    for library in ["libcublas", "libcudnn", "libnvrtc", "libcudart"] {
        assert!(!libraries.contains(library), "{library}");
    }
}

#[test]
fn more_streams_than_the_gpu_holds_are_refused() {
    let Some(_gpu) = gpu() else { return };
    let refusal =
        cuda::open(Arc::clone(&CAMPPLUS), Options { rings: 10_000_000, ..Options::default() })
            .err();
    assert!(matches!(refusal, Some(OpenError::Memory { .. })), "{refusal:?}");
}

#[test]
fn tuned_choices_are_the_ones_that_run_after_the_next_start() {
    let Some(_gpu) = gpu() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tuning.json");
    let open = || {
        cuda::open(
            Arc::clone(&CAMPPLUS),
            Options { rings: 1, tuning: Some(path.clone()), ..Options::default() },
        )
    };
    let Some(tuned) = open().unwrap().tune(&CAMPPLUS, |_, _| {}).unwrap() else { return };
    tuned.save(&path).unwrap();
    let stored = std::fs::read_to_string(&path).unwrap();
    let kernels = ["lstm_2", "lstm_4", "lstm_8"];
    for chosen in kernels {
        let only = kernels.iter().fold(stored.clone(), |file, other| file.replace(other, chosen));
        std::fs::write(&path, only).unwrap();
        let profile = open().unwrap().profile(3).unwrap().to_string();
        assert!(kernels.iter().all(|&it| profile.contains(it) == (it == chosen)), "{profile}");
    }
}
