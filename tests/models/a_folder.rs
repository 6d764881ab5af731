//! `--models DIR` uses no network, and says which file is at fault and where to get it.

use std::fs;

use tempfile::tempdir;

use super::hub::*;
use crate::harness::{fails, succeeds};

#[test]
fn a_missing_cut_off_or_wrong_file_is_named() {
    let (hub, home) = (Hub::start(published), tempdir().unwrap());
    let dir = home.path().join("my models");
    let mut command = models(&hub.url, home.path());
    command.arg("--models").arg(&dir);
    assert_says(&fails(&mut command), &["my models does not exist", SEGMENTATION_PATH]);

    fs::write(&dir, "").unwrap();
    assert_says(&fails(&mut command), &["my models is a file"]);
    fs::remove_file(&dir).unwrap();

    fs::create_dir(&dir).unwrap();
    fs::write(dir.join("segmentation-3.0.onnx"), &*SEGMENTATION_ONNX).unwrap();
    assert_says(&fails(&mut command), &["has no 3dspeaker_speech_campplus", CAMPPLUS_ONNX_PATH]);

    let other_weights = kernels::checkpoint::Checkpoint::parse(&CAMPPLUS).map(|mut weights| {
        weights.insert("head.bn1.bias", &[32], vec![0.0; 32]);
        weights.to_safetensors().unwrap()
    });
    let path = dir.join("campplus_cn_en_common.pt");
    for (bytes, cause) in [
        (&CAMPPLUS[..1_000_000], "is cut off or damaged"),
        (&SEGMENTATION, "holds another network"),
        (&other_weights.unwrap(), "is not the published file"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_says(&fails(&mut command), &[path.to_str().unwrap(), cause, CAMPPLUS_PATH]);
    }

    fs::write(&path, &*CAMPPLUS).unwrap();
    succeeds(&mut command);
    assert_eq!(hub.targets(), [""; 0]);
    assert!(!home.path().join(".cache").exists());
}
