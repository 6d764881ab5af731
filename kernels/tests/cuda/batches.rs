//! Whole batches through a worker: every class, every variant, and the rings.

use std::sync::Arc;

use kernels::cuda::Tier;
use kernels::{
    Backend, CLASSES, FRAMES, Networks, PIECES_PER_WINDOW, Piece, RING, WINDOW, Window, Worker, cpu,
};

use crate::common::{call, first_window, hard_inputs};
use crate::{CAMPPLUS, RESNET34, WHOLE_RESNET34, distance, gpu, modes};

/// A window's log-probabilities, and its pieces' embeddings.
#[derive(PartialEq)]
struct Results(Vec<f32>, Vec<Vec<f32>>);

/// The first of these are a window's pieces: full, gapped, and short enough to be repeated.
fn frames() -> [Vec<u16>; PIECES_PER_WINDOW] {
    [(848..998).collect(), (720..770).chain(900..960).collect(), (950..987).collect()]
}

fn run(
    worker: &mut dyn Worker,
    windows: &[Window<'_>],
    piece_count: impl Fn(usize) -> usize,
) -> Vec<Results> {
    let log_probs = worker.segment(windows).unwrap().chunks(FRAMES * CLASSES);
    let mut results: Vec<_> = log_probs.map(|window| Results(window.into(), Vec::new())).collect();
    assert_eq!(results.len(), windows.len());
    let frames = frames();
    let pieces_of =
        |window| frames[..piece_count(window)].iter().map(move |frames| Piece { window, frames });
    let pieces: Vec<_> = (0..windows.len()).flat_map(pieces_of).collect();
    let embeddings = worker.embed(&pieces).unwrap();
    for (index, piece) in pieces.iter().enumerate() {
        let len = embeddings.len() / pieces.len();
        results[piece.window].1.push(embeddings[index * len..][..len].into());
    }
    results
}

fn is_close(found: &Results, expected: &Results, tier: Option<Tier>, case: &str) -> bool {
    let worst = |map: fn(f32) -> f32| {
        found
            .0
            .iter()
            .zip(&expected.0)
            .map(|(&a, &b)| (map(a) - map(b)).abs())
            .max_by(f32::total_cmp)
            .unwrap()
    };
    let (log_probs, probabilities) = (worst(|x| x), worst(f32::exp));
    let embeddings = found
        .1
        .iter()
        .zip(&expected.1)
        .map(|(a, b)| distance(a, b).abs())
        .max_by(f64::total_cmp)
        .unwrap();
    println!(
        "{tier:?}, {case}: log-probabilities {log_probs:.1e}, probabilities {probabilities:.1e}, embeddings {embeddings:.1e}"
    );
    // A distance of 0.014 is a cosine of 0.9999.
    match tier {
        // Without speech, the norms blow rounding up, which shows in the logarithms of tiny probabilities.
        None if !case.contains("speech") => probabilities < 1e-3 && embeddings < 1e-3,
        // A ripple on the norm's shift, where the GPU's filters and the CPU's transforms round differently.
        None if case == "very quiet speech" => probabilities < 1e-2 && embeddings < 1e-3,
        None => log_probs < 1e-3 && embeddings < 1e-3,
        Some(_) => probabilities < 0.05 && embeddings < 0.014,
    }
}

/// Each input alone agrees with the CPU, and then gives the very same bits in any batch and with any variant.
fn compare(networks: &Arc<Networks>, rings: usize) {
    let inputs = hard_inputs();
    let alone = |worker: &mut dyn Worker| -> Vec<Results> {
        inputs
            .iter()
            .flat_map(|(_, samples)| {
                run(worker, &[first_window(0, samples)], |_| PIECES_PER_WINDOW)
            })
            .collect()
    };
    let oracle = alone(&mut *cpu::open(Arc::clone(networks), 1).worker().unwrap());
    let mut far = Vec::new();
    for (tier, cuda) in modes(networks, rings) {
        let single = alone(&mut *cuda.worker().unwrap());
        for ((found, expected), (name, _)) in single.iter().zip(&oracle).zip(&inputs) {
            if !is_close(found, expected, tier, name) {
                far.push((tier, name));
            }
        }
        let check = |worker: &mut dyn Worker, size: usize, piece_count: &dyn Fn(usize) -> usize| {
            let input = |ring: usize| (ring + size) % inputs.len();
            let windows: Vec<_> =
                (0..size).map(|ring| first_window(ring, &inputs[input(ring)].1)).collect();
            for (ring, found) in run(worker, &windows, piece_count).iter().enumerate() {
                let expected = &single[input(ring)];
                assert!(found.0 == expected.0, "{tier:?}: window {ring} of {size}");
                assert!(
                    found.1 == expected.1[..piece_count(ring)],
                    "{tier:?}: the pieces of window {ring} of {size}"
                );
            }
        };
        let mut worker = cuda.worker().unwrap();
        for class in (0..=cuda.max_windows().ilog2()).map(|power| 1 << power) {
            check(&mut *worker, class, &|_| 1);
            check(&mut *worker, class / 2 + 1, &|window| window % (PIECES_PER_WINDOW + 1));
        }
        check(&mut *worker, cuda.max_windows(), &|_| PIECES_PER_WINDOW);
        for variant in 0..cuda.variants() {
            check(&mut *cuda.worker_with_variant(variant).unwrap(), 11, &|window| {
                window % (PIECES_PER_WINDOW + 1)
            });
        }
    }
    assert!(far.is_empty(), "{far:?}");
}

#[test]
fn a_result_is_the_cpus_whatever_its_batch_holds() {
    let Some(_gpu) = gpu() else { return };
    compare(&CAMPPLUS, 512);
}

#[test]
fn a_result_of_resnet34_is_the_cpus_whatever_its_batch_holds() {
    let Some(_gpu) = gpu() else { return };
    compare(&RESNET34, 128);
    compare(&WHOLE_RESNET34, 512);
}

#[test]
fn hops_pass_through_a_ring_that_wraps_and_that_workers_share() {
    let Some(_gpu) = gpu() else { return };
    let call = call();
    // The stream is older than 32 bits can count, and follows one whose audio is still in the ring.
    let (origin, hop) = ((1 << 40) + RING as u64 - 12_345, 31_001);
    let window = |index: usize| {
        let end = (index + 1) * hop;
        Window {
            ring: 1,
            end: origin + end as u64,
            fresh: &call[end - hop..end],
            heard: end.min(WINDOW),
        }
    };
    for (tier, cuda) in modes(&CAMPPLUS, 2) {
        let mut workers = [cuda.worker().unwrap(), cuda.worker().unwrap()];
        workers[0].segment(&[first_window(1, &[0.5; WINDOW])]).unwrap();
        for (batch, hops) in [0..1, 1..4, 4..6, 6..10].into_iter().enumerate() {
            let windows: Vec<_> = hops.clone().map(window).collect();
            for (index, found) in hops.zip(run(&mut *workers[batch % 2], &windows, |_| 1)) {
                let end = (index + 1) * hop;
                let at_once = run(
                    &mut *workers[0],
                    &[first_window(0, &call[end.saturating_sub(WINDOW)..end])],
                    |_| 1,
                );
                assert!(found == at_once[0], "{tier:?}: hop {index}");
            }
        }
        assert!(run(&mut *workers[0], &[], |_| 0).is_empty());
    }
}
