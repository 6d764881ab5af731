//! The weights are downloaded once, however the hubs are reached and whoever else is downloading.

use std::process::Stdio;
use std::{fs, thread};

use kernels::checkpoint::Checkpoint;
use tempfile::tempdir;

use super::hub::*;
use crate::harness::{Running, succeeds};

#[test]
fn fills_the_cache_with_the_published_tensors_and_mends_it() {
    let (hub, home) = (Hub::start(published), tempdir().unwrap());
    let printed = succeeds(&mut models(&format!("{}/", hub.url), home.path()));
    assert_eq!(
        cached(home.path()),
        ["campplus_cn_en_common.safetensors", "segmentation-3.0.safetensors"]
    );
    let cache = home.path().join(".cache/diarized/models-v1");
    let campplus = cache.join("campplus_cn_en_common.safetensors");
    assert_says(&printed, &[campplus.to_str().unwrap()]);
    let whole = fs::read(&campplus).unwrap();
    assert!(Checkpoint::parse(&whole).unwrap() == Checkpoint::parse(&CAMPPLUS_ONNX).unwrap());

    succeeds(&mut models(&hub.url, home.path()));
    succeeds(models(&hub.url, home.path()).arg("--models").arg(&cache));
    assert_eq!(hub.targets(), [SEGMENTATION_PATH, CAMPPLUS_ONNX_PATH]);

    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    fs::write(&campplus, damaged).unwrap();
    succeeds(&mut models(&hub.url, home.path()));
    assert_eq!(hub.targets(), [SEGMENTATION_PATH, CAMPPLUS_ONNX_PATH, CAMPPLUS_ONNX_PATH]);
    assert!(fs::read(&campplus).unwrap() == whole);
}

#[test]
fn three_processes_at_once_download_each_file_once_into_the_cache_of_systemd() {
    let (hub, cache) = (Hub::start(published), tempdir().unwrap());
    thread::scope(|scope| {
        for _ in 0..3 {
            let command = models(&hub.url, cache.path());
            scope.spawn(|| succeeds({ command }.env("CACHE_DIRECTORY", cache.path())));
        }
    });
    assert_eq!(hub.targets(), [SEGMENTATION_PATH, CAMPPLUS_ONNX_PATH]);
    assert!(cache.path().join("models-v1/segmentation-3.0.safetensors").exists());
}

#[test]
fn a_process_killed_while_it_downloads_leaves_nothing_in_the_way() {
    let (asked, was_asked) = std::sync::mpsc::channel();
    let stalling = Hub::start(move |_| {
        asked.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    let home = tempdir().unwrap();
    let mut first = models(&stalling.url, home.path()).stderr(Stdio::null()).spawn().unwrap();
    was_asked.recv_timeout(crate::harness::PATIENCE).unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(cached(home.path()), [""; 0]);
    succeeds(&mut models(&Hub::start(published).url, home.path()));
}

#[test]
fn the_token_goes_to_hugging_face_alone() {
    let storage = Hub::start(published);
    let elsewhere = format!("302 Found\r\nLocation: {}{SEGMENTATION_PATH}", storage.url);
    let hub = Hub::start(move |path| match path {
        SEGMENTATION_PATH => response("307 Temporary Redirect\r\nLocation: /renamed", b""),
        "/renamed" => response(&elsewhere, b""),
        CAMPPLUS_ONNX_PATH => published("/gone"),
        _ => published(path),
    });
    succeeds(models(&hub.url, tempdir().unwrap().path()).env("HF_TOKEN", "hf_secret\n"));
    let tokens = |hub: &Hub| {
        hub.requests().into_iter().map(|request| request.authorization).collect::<Vec<_>>()
    };
    let bearer = Some("Bearer hf_secret".to_owned());
    assert_eq!(hub.targets(), [SEGMENTATION_PATH, "/renamed", CAMPPLUS_ONNX_PATH, CAMPPLUS_PATH]);
    assert_eq!(tokens(&hub), [bearer.clone(), bearer.clone(), bearer, None]);
    assert_eq!(tokens(&storage), [None]);
}

#[test]
fn later_sources_stand_in_for_ones_that_are_gone_or_damaged() {
    let hub = Hub::start(|path| match path {
        SEGMENTATION_PATH => published("/gone"),
        CAMPPLUS_ONNX_PATH => response("200 OK", &CAMPPLUS_ONNX[1..]),
        _ => published(path),
    });
    succeeds(models(&hub.url, tempdir().unwrap().path()).env("HF_TOKEN", "hf_secret"));
    let all = [SEGMENTATION_PATH, SPEAKRS_PATH, GATED_PATH, CAMPPLUS_ONNX_PATH, CAMPPLUS_PATH];
    assert_eq!(hub.targets(), all);
}

#[test]
fn weights_that_were_damaged_before_they_were_cached_are_downloaded_again() {
    let (hub, home) = (Hub::start(published), tempdir().unwrap());
    let mut weights = Checkpoint::parse(&SEGMENTATION).unwrap();
    weights.insert("lstm.weight_hh_l2", &[512, 128], vec![0.0; 512 * 128]);
    let cache = home.path().join(".cache/diarized/models-v1");
    fs::create_dir_all(&cache).unwrap();
    fs::write(cache.join("segmentation-3.0.safetensors"), weights.to_safetensors().unwrap())
        .unwrap();

    let mut command = models(&hub.url, home.path());
    let mut as_folder =
        Running::start(command.arg("--embedder=builtin").env("DIARIZED_MODELS", cache));
    assert_says(&as_folder.exits(0).log(), &["WARN", "other weights than the published ones"]);
    succeeds(command.env_remove("DIARIZED_MODELS"));
    assert_eq!(hub.targets(), [SEGMENTATION_PATH]);
}

#[test]
fn goes_through_a_proxy_unless_told_not_to() {
    let (hub, proxy) = (Hub::start(published), Hub::start(published));
    succeeds(models(&hub.url, tempdir().unwrap().path()).env("http_proxy", &proxy.url));
    let tunnel = hub.url.strip_prefix("http://").unwrap();
    assert_eq!(proxy.targets(), [tunnel, SEGMENTATION_PATH, tunnel, CAMPPLUS_ONNX_PATH]);
    assert_eq!(hub.targets(), [""; 0]);

    let exempt = [("http_proxy", &*proxy.url), ("no_proxy", "127.0.0.1")];
    succeeds(models(&hub.url, tempdir().unwrap().path()).envs(exempt));
    assert_eq!(hub.targets(), [SEGMENTATION_PATH, CAMPPLUS_ONNX_PATH]);
}
