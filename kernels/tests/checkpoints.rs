//! Reading weights: the forms in which they are saved, and damaged files.
//! `reference/checkpoints.py` makes the small files.

#[allow(dead_code)]
mod common;
#[path = "common/onnx_export.rs"]
mod onnx_export;

use std::io::{Cursor, Write};

use kernels::checkpoint::{Checkpoint, Error};
use kernels::{WINDOW, cpu, networks};
use sha2::{Digest, Sha256};

const PLAIN: &[u8] = include_bytes!("reference/checkpoints/plain.pt");
const LIGHTNING: &[u8] = include_bytes!("reference/checkpoints/lightning-2.pt");
const LIGHTNING_5: &[u8] = include_bytes!("reference/checkpoints/lightning-5.pt");

fn expected() -> Checkpoint {
    let mut checkpoint = Checkpoint::default();
    checkpoint.insert("matrix", &[2, 3], vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    checkpoint.insert("transposed", &[3, 2], vec![6.0, 9.0, 7.0, 10.0, 8.0, 11.0]);
    checkpoint.insert("scalar", &[], vec![0.5]);
    checkpoint
}

fn archive_of(pickle: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("archive/data.pkl", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(pickle).unwrap();
    zip.finish().unwrap().into_inner()
}

#[test]
fn every_form_gives_the_same_tensors() {
    for file in [PLAIN, LIGHTNING, LIGHTNING_5, &expected().to_safetensors().unwrap()] {
        assert_eq!(Checkpoint::parse(file).unwrap(), expected());
    }
}

#[test]
fn a_file_cut_off_anywhere_is_refused() {
    for file in [LIGHTNING, &expected().to_safetensors().unwrap()] {
        for len in 0..file.len() {
            assert!(Checkpoint::parse(&file[..len]).is_err(), "cut at {len} of {}", file.len());
        }
    }
}

#[test]
fn no_flipped_bit_changes_a_number_unnoticed() {
    for file in [PLAIN, &expected().to_safetensors().unwrap()] {
        for bit in 0..8 * file.len() {
            let mut damaged = file.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if let Ok(read) = Checkpoint::parse(&damaged) {
                assert_eq!(read, expected(), "bit {bit}");
            }
        }
    }
}

#[test]
fn what_is_refused_is_named() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "it is empty"),
        (b"<!DOCTYPE html><title>Sign in</title>", "neither a PyTorch checkpoint nor"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (include_bytes!("reference/checkpoints/half.pt"), r#""matrix" as "HalfStorage""#),
        (include_bytes!("reference/checkpoints/expanded.pt"), "more than 256 MiB"),
        (&archive_of(b"\x80\x02X\xff\xff\xff\xff."), "makes no sense at byte 7"),
        (&archive_of(&vec![b'N'; 3 << 20]), "too long"),
    ];
    for (file, cause) in cases {
        let message = Checkpoint::parse(file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn objects_nested_a_million_deep_need_no_stack() {
    let pickle = [&b"\x80\x02N"[..], &vec![0x85; 1_000_000], b"."].concat();
    assert_eq!(Checkpoint::parse(&archive_of(&pickle)).unwrap(), Checkpoint::default());
}

#[test]
fn a_plan_is_refused_weights_that_do_not_fit() {
    let mut weights = Checkpoint::parse(&common::cached(common::SEGMENTATION)).unwrap();
    assert!(matches!(networks::campplus(&weights), Err(Error::Missing(_))));
    weights.insert("classifier.bias", &[3], vec![0.0; 3]);
    assert!(matches!(networks::segmentation(&weights), Err(Error::Shape { .. })));
    weights.insert("classifier.bias", &[7], vec![f32::NAN; 7]);
    assert!(matches!(networks::segmentation(&weights), Err(Error::NotFinite(_))));
}

#[test]
fn the_form_of_speakrs_segments_exactly_as_the_pytorch_checkpoint() {
    let export = onnx_export::onnx_export(
        &Checkpoint::parse(&common::cached(common::SEGMENTATION)).unwrap(),
    );
    // speakrs, whose file is the second choice, finds the call's speech with exactly these bytes.
    // If they must change, check them again with `benches/peers/speakrs_peer.py --check FILE`.
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/segmentation-3.0.safetensors");
    std::fs::write(path, &export).unwrap();
    assert_eq!(
        format!("{:x}", Sha256::digest(&export)),
        "79ce92a89a7a2ba050a2f03b35a20fa4e5759890fe89cbccbdc1ead98ed26150",
        "{path}"
    );

    let plan = networks::segmentation(&Checkpoint::parse(&export).unwrap()).unwrap();
    let window = &common::call()[WINDOW..2 * WINDOW];
    assert!(cpu::trace(&plan, window, None) == cpu::trace(&common::segmentation(), window, None));
}
