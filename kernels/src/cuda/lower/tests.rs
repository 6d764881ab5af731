//! What can be checked of a program without a GPU.

use std::path::Path;
use std::sync::LazyLock;

use crate::checkpoint::Checkpoint;
use crate::cuda::device::Sizes;
use crate::cuda::mode::{Mode, Tier};
use crate::cuda::program::{Addresses, Program, Stage, Variant};
use crate::cuda::{ptx, tuning};
use crate::{BANK_FRAMES, RING, networks};

/// For each mode: segmentation, CAM++, and ResNet34 for live use and on whole windows.
static PROGRAMS: LazyLock<[(Mode, [Program; 4]); 4]> = LazyLock::new(|| {
    let checkpoint = |name: &str| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.cache/models").join(name);
        Checkpoint::parse(&std::fs::read(path).expect("scripts/test fetches the models")).unwrap()
    };
    let segmentation =
        networks::segmentation(&checkpoint("segmentation-3.0/pytorch_model.bin")).unwrap();
    let seeded = networks::seeded_resnet34();
    let embedders = [
        networks::campplus(&checkpoint("campplus_cn_en_common.pt")).unwrap().in_parts(3),
        networks::resnet34(&seeded, networks::LIVE_SPAN).unwrap(),
        networks::resnet34(&seeded, BANK_FRAMES).unwrap(),
    ];
    Mode::ALL.map(|mode| {
        let [a, b, c] = embedders.each_ref().map(|embedder| super::embedder(embedder, mode).0);
        (mode, [super::segmentation(&segmentation, mode).0, a, b, c])
    })
});

/// Calls `check` with every variant of every stage, and with its kernel's PTX.
fn for_each_variant(mut check: impl FnMut(Mode, &Program, &Stage, &Variant, &str)) {
    for (mode, programs) in &*PROGRAMS {
        let kernels: Vec<_> =
            ptx::modules(*mode).iter().flat_map(|module| ptx::kernels(module)).collect();
        for program in programs {
            for stage in &program.stages {
                for variant in &stage.variants {
                    let (_, text) = kernels
                        .iter()
                        .find(|(name, _)| *name == variant.kernel)
                        .expect(variant.kernel);
                    check(*mode, program, stage, variant, text);
                }
            }
        }
    }
}

/// The `n` of a declaration that ends in `name[n]`.
fn array_bytes(declaration: &str) -> Option<usize> {
    declaration.split(['[', ']']).nth(1)?.parse().ok()
}

#[test]
fn every_launch_has_the_parameters_and_the_block_of_its_kernel() {
    for_each_variant(|_, program, stage, variant, text| {
        let bytes = text.split_once(')').unwrap().0.split(',').fold(0_usize, |bytes, parameter| {
            match array_bytes(parameter) {
                Some(array) => bytes + array,
                None if parameter.contains(".u64") => bytes.next_multiple_of(8) + 8,
                None => bytes + 4,
            }
        });
        assert_eq!(
            stage.parameters(program, 1, Addresses::default()).len(),
            bytes,
            "{}",
            variant.kernel
        );
        assert!(
            text.contains(&format!(".maxntid {}, 1, 1", variant.threads)),
            "{}",
            variant.kernel
        );
    });
}

#[test]
fn every_kernel_fits_the_shared_memory_of_its_tiers_smallest_gpu() {
    let mut most_static = 0;
    for_each_variant(|mode, _, _, variant, text| {
        let declared: usize = text
            .lines()
            .filter(|line| line.trim().starts_with(".shared"))
            .filter_map(array_bytes)
            .sum();
        let limit = match mode {
            Mode::Exact => 48 << 10,
            Mode::Fast(Tier::Sm75) => 64 << 10,
            Mode::Fast(Tier::Sm80) => 99 << 10,
            Mode::Fast(Tier::Sm90) => 227 << 10,
        };
        assert!(declared + variant.shared_bytes <= limit, "{} in {mode:?}", variant.kernel);
        most_static = most_static.max(declared);
    });
    assert!(most_static > 32 << 10, "the declarations were not found");
}

#[test]
fn the_default_stream_limit_takes_under_400_mib_for_rings_and_workspaces() {
    let (mode, [segmentation, embedders @ ..]) = &PROGRAMS[0];
    for embedder in embedders {
        let sizes = Sizes::new(*mode, 64, segmentation, Some(embedder));
        assert!(64 * 4 * RING + sizes.workers * sizes.workspace_bytes < 400 << 20);
    }
}

#[test]
fn the_largest_batches_fit_in_a_grid() {
    for (mode, [segmentation, embedders @ ..]) in &*PROGRAMS {
        for embedder in embedders {
            let sizes = Sizes::new(*mode, 100_000, segmentation, Some(embedder));
            for (program, items) in
                [(segmentation, sizes.windows), (embedder, sizes.embedder_items)]
            {
                for stage in &program.stages {
                    assert!(
                        stage
                            .variants
                            .iter()
                            .all(|variant| variant.grid.size(items * stage.runs_per_item)[1]
                                < 1 << 16)
                    );
                }
            }
        }
    }
}

#[test]
fn the_built_in_choices_name_stages_and_kernels_that_exist_and_every_variant_wins_somewhere() {
    let (_, programs) = &PROGRAMS[0];
    let winners = Vec::from_iter(tuning::built_in().into_values().flatten());
    let rivals = programs.iter().flat_map(|it| &it.stages).filter(|it| it.variants.len() > 1);
    for Variant { kernel, .. } in rivals.flat_map(|stage| &stage.variants) {
        assert!(winners.iter().any(|winner| winner == kernel), "{kernel} wins nowhere");
    }
    for (kind, kernels) in tuning::built_in() {
        let stage = programs
            .iter()
            .flat_map(|program| &program.stages)
            .find(|stage| stage.kind == kind)
            .expect(&kind);
        assert!(
            kernels
                .iter()
                .all(|kernel| stage.variants.iter().any(|variant| variant.kernel == kernel)),
            "{kind}"
        );
    }
}
