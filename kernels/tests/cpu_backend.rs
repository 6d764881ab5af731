//! What the CPU back end promises of rings, batches and extreme input.

mod common;

use common::{call, campplus, first_window, hard_inputs, segmentation};
use kernels::cpu::{Cpu, Instructions, Precision};
use kernels::networks::{resnet34, seeded_resnet34};
use kernels::{Backend, CLASSES, FRAMES, Networks, Piece, RING, WINDOW, Window, Worker, cpu};

fn worker(embedder: kernels::plan::EmbedderPlan) -> Box<dyn Worker> {
    cpu::open(Networks { segmentation: segmentation(), embedder: Some(embedder) }.into(), 2)
        .worker()
        .unwrap()
}

#[test]
fn a_ring_gives_the_last_window_however_it_wraps_and_whatever_it_held() {
    let (call, mut worker) = (call(), worker(campplus()));
    let mut end = 0;
    for hop in [WINDOW, RING - WINDOW - 1, 8_000, 1] {
        let fresh = &call[end..end + hop];
        end += hop;
        let window = Window { ring: 0, end: end as u64, fresh, heard: WINDOW };
        let from_ring = worker.segment(&[window]).unwrap().to_vec();
        assert!(from_ring == worker.segment(&[first_window(1, &call[end - WINDOW..end])]).unwrap());
    }

    let words = &call[120_000..128_000];
    let in_used_ring = worker.segment(&[first_window(0, words)]).unwrap().to_vec();
    let after_zeros = [&vec![0.0; WINDOW - words.len()], words].concat();
    assert!(in_used_ring == worker.segment(&[first_window(1, &after_zeros)]).unwrap());
}

#[test]
fn results_do_not_depend_on_the_batch() {
    let call = call();
    let windows = [first_window(0, &call[..WINDOW]), first_window(1, &call[2 * WINDOW..])];
    let frames: [Vec<u16>; 2] = [(940..998).collect(), (960..990).collect()];
    let pieces_of = |window| frames.each_ref().map(|frames| Piece { window, frames });
    for embedder in [campplus(), resnet34(&seeded_resnet34(), 64).unwrap()] {
        let mut worker = worker(embedder);
        let (mut log_probs, mut embeddings) = (Vec::<f32>::new(), Vec::<f32>::new());
        for window in windows {
            log_probs.extend(worker.segment(&[window]).unwrap());
            for piece in pieces_of(0) {
                embeddings.extend(worker.embed(&[piece]).unwrap());
            }
        }
        assert!(log_probs == worker.segment(&windows).unwrap());
        assert!(embeddings == worker.embed(&[pieces_of(0), pieces_of(1)].concat()).unwrap());
    }
}

#[test]
fn extreme_audio_and_the_shortest_piece_give_finite_results() {
    let square = |at: usize| if at % 16 < 8 { 1.0 } else { -1.0 };
    let signals: [fn(usize) -> f32; 4] = [|_| 0.0, |_| 1.0, square, |at| (at % 7) as f32 * 1e-30];
    for embedder in [campplus(), resnet34(&seeded_resnet34(), 64).unwrap()] {
        let mut worker = worker(embedder);
        for signal in signals {
            let samples: Vec<_> = (0..WINDOW).map(signal).collect();
            let log_probs = worker.segment(&[first_window(0, &samples)]).unwrap();
            assert_eq!(log_probs.len(), FRAMES * CLASSES);
            assert!(log_probs.iter().all(|x| x.is_finite()));
            let pieces = [&[0], &[997]].map(|frames| Piece { window: 0, frames });
            assert!(worker.embed(&pieces).unwrap().iter().all(|x| x.is_finite()));
        }
    }
}

#[test]
fn integers_stay_near_floats_on_hard_input() {
    let networks = Networks { segmentation: segmentation(), embedder: Some(campplus()) };
    let mut workers = [Precision::Fp32, Precision::Int16]
        .map(|precision| Cpu::new(&networks, 1, Instructions::best(), precision).worker().unwrap());
    let frames: Vec<u16> = (900..998).collect();
    let mut far = Vec::new();
    for (name, samples) in hard_inputs() {
        let [(expected, voice), (found, found_voice)] = workers.each_mut().map(|worker| {
            let log_probs = worker.segment(&[first_window(0, &samples)]).unwrap().to_vec();
            (log_probs, worker.embed(&[Piece { window: 0, frames: &frames }]).unwrap().to_vec())
        });
        let errors = found.iter().zip(&expected).map(|(a, b)| (a.exp() - b.exp()).abs());
        let probabilities = errors.max_by(f32::total_cmp).unwrap();
        let squares: f32 = found_voice.iter().zip(&voice).map(|(a, b)| (a - b).powi(2)).sum();
        let embedding = (squares / voice.iter().map(|x| x * x).sum::<f32>()).sqrt();
        println!("{name}: probabilities {probabilities:.1e}, embedding {embedding:.1e}");
        // The bounds of fp16 on a GPU. A distance of 0.014 is a cosine of 0.9999.
        if !(probabilities < 0.05 && embedding < 0.014) {
            far.push(name);
        }
    }
    assert!(far.is_empty(), "{far:?}");
}

#[test]
fn each_part_of_a_piece_pools_its_own_frames() {
    let embedder = campplus().in_parts(3);
    let frames: Vec<u16> = (848..998).collect();
    let input = cpu::Bank::new(&embedder).input(&call()[WINDOW..2 * WINDOW], &frames);
    let buffers = cpu::trace(&embedder.plan, &input, None);
    let pooling = &embedder.plan.steps[embedder.plan.steps.len() - 2];
    let (trunk, channels) = (&buffers[pooling.input.buffer], pooling.input.channels);
    let pooled = buffers[pooling.output.buffer].chunks(2 * channels);
    assert_eq!((pooled.len(), buffers.last().unwrap().len()), (3, 3 * 192));
    for (frames, pooled) in trunk.chunks(25 * channels).zip(pooled) {
        for channel in 0..channels {
            let mean = frames[channel..].iter().step_by(channels).sum::<f32>() / 25.0;
            assert!((mean - pooled[channel]).abs() < 1e-5, "channel {channel}");
        }
    }
}
