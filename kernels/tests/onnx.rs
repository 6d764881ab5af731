//! Reading the networks from ONNX files. `scripts/fetch-test-data` puts those in `.cache/onnx`.

#[allow(dead_code)]
mod common;

use kernels::checkpoint::{Checkpoint, Error};
use kernels::networks::{self, known_answer};
use kernels::{CLASSES, WINDOW, cpu};

fn read(name: &str) -> Checkpoint {
    Checkpoint::parse(&common::cached(&format!("onnx/{name}"))).unwrap()
}

fn greatest_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn the_published_segmentation_gives_every_frame_the_checkpoints_class() {
    let plans =
        [networks::segmentation(&read("segmentation-3.0.onnx")).unwrap(), common::segmentation()];
    plans.iter().for_each(|plan| known_answer::check_segmentation(plan).unwrap());
    let classes = |log_probs: &[f32]| {
        let likeliest = |frame: &[f32]| (0..CLASSES).max_by(|&a, &b| frame[a].total_cmp(&frame[b]));
        Vec::from_iter(log_probs.chunks(CLASSES).map(likeliest))
    };
    for window in common::call().chunks_exact(WINDOW) {
        let [found, expected] = plans.each_ref().map(|plan| cpu::run(plan, window));
        println!("log-probabilities differ by {}", greatest_difference(&found, &expected));
        assert!(greatest_difference(&found, &expected) < 1e-3);
        assert_eq!(classes(&found), classes(&expected));
    }
}

/// It also reads any further export that `reference/export.py` has put there.
#[test]
fn every_export_of_campplus_embeds_as_the_checkpoint_also_from_the_cache() {
    let checkpoint = common::campplus();
    known_answer::check_campplus(&checkpoint).unwrap();
    let input =
        cpu::Bank::new(&checkpoint).input(&common::call()[WINDOW..], &Vec::from_iter(100..250));
    let expected = cpu::run(&checkpoint.plan, &input);

    let files = std::fs::read_dir(common::in_cache("onnx")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let names = Vec::from_iter(names.filter(|name| name.starts_with("campplus-")));
    assert!(names.len() >= 2, "run scripts/test");
    for name in names {
        let cached = Checkpoint::parse(&read(&name).to_safetensors().unwrap()).unwrap();
        let embedder = networks::campplus(&cached).unwrap();
        known_answer::check_campplus(&embedder).unwrap();
        let difference = greatest_difference(&cpu::run(&embedder.plan, &input), &expected);
        println!("{name}: embeddings differ by {difference}");
        assert!(difference < 1e-3, "{name}");
    }
}

#[test]
fn the_known_answers_notice_two_layers_in_each_others_place() {
    let swapped = |mut export: Checkpoint, shape: &[usize]| {
        let alike = export.names().filter(|name| export.shape(name) == Some(shape));
        let names = Vec::from_iter(alike.map(String::from));
        let (a, b) = (&names[names.len() - 2], &names[names.len() - 1]);
        let [of_a, of_b] = [a, b].map(|name| export.get(name, shape).unwrap().to_vec());
        export.insert(a, shape, of_b);
        export.insert(b, shape, of_a);
        export
    };
    for shape in [&[32, 32, 1, 1][..], &[32, 128, 3], &[64], &[992]] {
        let embedder =
            networks::campplus(&swapped(read("campplus-published.onnx"), shape)).unwrap();
        assert!(
            matches!(known_answer::check_campplus(&embedder), Err(Error::OtherWeights)),
            "{shape:?}"
        );
    }
    let plan = networks::segmentation(&swapped(read("segmentation-3.0.onnx"), &[2, 1024])).unwrap();
    assert!(matches!(known_answer::check_segmentation(&plan), Err(Error::OtherWeights)));
}

#[test]
fn a_cut_off_file_or_the_other_network_is_refused() {
    let file = common::cached("onnx/segmentation-3.0.onnx");
    for len in [2, 20, 5_000, file.len() / 2, file.len() - 100] {
        assert!(matches!(Checkpoint::parse(&file[..len]), Err(Error::Damaged(_))), "cut at {len}");
    }
    assert!(matches!(networks::campplus(&read("segmentation-3.0.onnx")), Err(Error::Missing(_))));
    assert!(matches!(
        networks::segmentation(&read("campplus-published.onnx")),
        Err(Error::Missing(_))
    ));
}
