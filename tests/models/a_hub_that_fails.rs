//! Each failure names the file, its source, the cause and the way round it, and caches nothing bad.

use std::fs;

use kernels::checkpoint::Checkpoint;
use tempfile::tempdir;

use super::hub::*;
use crate::harness::fails;

#[test]
fn a_refusal_or_a_bad_file_gives_one_message() {
    let whole = response("200 OK", &CAMPPLUS);
    let cases = [
        (response("403 Forbidden", b""), "answered 403 Forbidden"),
        (response("503 Service Unavailable", b""), "answered 503"),
        (response(&format!("302 Found\r\nLocation: {CAMPPLUS_PATH}"), b""), "redirected more than"),
        (Vec::new(), "no answer"),
        (whole[..100_000].to_vec(), "the download was cut off"),
        (response("200 OK", &CAMPPLUS[..100_000]), "is not the published file"),
        (response("200 OK", b"<html>Sign in to this network</html>"), "is not the published file"),
    ];
    let home = tempdir().unwrap();
    for (answer, cause) in cases {
        let hub = Hub::start(move |path| match path {
            CAMPPLUS_ONNX_PATH | CAMPPLUS_PATH => answer.clone(),
            _ => published(path),
        });
        let message = fails(&mut models(&hub.url, home.path()));
        let by_hand =
            format!("https://huggingface.co{CAMPPLUS_ONNX_PATH} in `{}", home.path().display());
        assert_says(&message, &[cause, &hub.url, &by_hand]);
        assert_eq!(message.matches("cannot be downloaded").count(), 1, "{message}");
        assert_eq!(cached(home.path()), ["segmentation-3.0.safetensors"]);
    }
}

#[test]
fn no_source_of_the_segmentation_is_taken_with_two_mebibytes_zeroed() {
    let hub = Hub::start(|path| {
        let mut file = match path {
            SEGMENTATION_PATH => SEGMENTATION_ONNX.clone(),
            GATED_PATH => SEGMENTATION.clone(),
            _ => Checkpoint::parse(&SEGMENTATION).unwrap().to_safetensors().unwrap(),
        };
        file[2 << 20..4 << 20].fill(0);
        response("200 OK", &file)
    });
    let home = tempdir().unwrap();
    let message = fails(models(&hub.url, home.path()).env("HF_TOKEN", "hf_secret"));
    assert_eq!(message.matches("its SHA-256 is").count(), 3, "{message}");
    assert_eq!(cached(home.path()), [""; 0]);
}

#[test]
fn a_refused_token_or_password_is_not_printed() {
    let hub = Hub::start(|_| response("401 Unauthorized", b""));
    let url = hub.url.replace("http://", "http://user:secret@");
    let message = fails(models(&url, tempdir().unwrap().path()).env("HF_TOKEN", "hf_secret"));
    assert_says(&message, &["401", "check HF_TOKEN"]);
    assert!(!message.contains("secret"), "{message}");
}

#[test]
fn a_mistyped_mirror_or_an_unwritable_cache_is_named() {
    let (hub, home) = (Hub::start(published), tempdir().unwrap());
    let bare = hub.url.strip_prefix("http://").unwrap();
    assert_says(&fails(&mut models(bare, home.path())), &["HF_ENDPOINT must start with https://"]);

    let file = home.path().join("file");
    fs::write(&file, "").unwrap();
    let message = fails(models(&hub.url, home.path()).env("CACHE_DIRECTORY", &file));
    assert_says(&message, &["cannot be saved", file.to_str().unwrap(), "--models DIR"]);
    assert_eq!(hub.targets(), [""; 0]);
}
