//! Any bytes as a checkpoint: reading ends in tensors or an error, and what is read can be cached.

#![no_main]

use std::io::{Cursor, Write};

use kernels::checkpoint::Checkpoint;
use kernels::networks;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read(bytes);
    // A changed archive fails its CRC before the pickle is read, so wrap a good one around the input.
    read(&archive(bytes));
});

fn read(file: &[u8]) {
    let Ok(checkpoint) = Checkpoint::parse(file) else { return };
    let _ = networks::segmentation(&checkpoint);
    let _ = networks::campplus(&checkpoint);
    let _ = networks::resnet34(&checkpoint, networks::LIVE_SPAN);
    let Ok(cached) = checkpoint.to_safetensors() else { return };
    let again = Checkpoint::parse(&cached).expect("the cache can be read");
    assert_eq!(again.to_safetensors().unwrap(), cached);
}

fn archive(pickle: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("data.pkl", pickle), ("data/0", &[1; 48]), ("data/1", &[2; 4])] {
        zip.start_file(format!("archive/{name}"), SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
