//! The real two-person call that the tests play.

use std::{ops::Range, path::PathBuf, process::Command};

use super::{Turn, fetched, parse_rttm};

/// Where each of its two people speaks alone, in seconds.
pub const DIANE: Range<f64> = 11.0..14.5;
pub const SHEILA: Range<f64> = 21.8..27.8;
pub const SHEILA_EARLIER: Range<f64> = 14.8..17.8;

/// 30 s at 16 kHz. Nobody speaks before 6.7 s.
pub fn call_path() -> PathBuf {
    fetched("sample/sample.wav")
}

/// Who speaks when in it, as its publishers labelled it.
pub fn call_turns() -> Vec<Turn> {
    parse_rttm(&std::fs::read_to_string(fetched("sample/sample.rttm")).unwrap())
}

/// Those seconds of the call. Each second costs two hops, so take no more than the test needs.
pub fn call(seconds: Range<f64>) -> Vec<f32> {
    let mut recording = diarized::audio::Recording::open(call_path()).unwrap();
    let mut samples = Vec::new();
    while let Some(more) = recording.read().unwrap() {
        samples.extend(more);
    }
    samples[(seconds.start * 16e3) as usize..(seconds.end * 16e3) as usize].to_vec()
}

/// Those seconds of the call as ffmpeg writes them with these output options, such as `-f mulaw -ar 8000`.
pub fn call_as(seconds: Range<f64>, options: &str) -> Vec<u8> {
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args([
        "-v",
        "error",
        "-ss",
        &seconds.start.to_string(),
        "-to",
        &seconds.end.to_string(),
        "-i",
    ]);
    let output = ffmpeg.arg(call_path()).args(options.split(' ')).arg("-").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn s16le(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| ((sample * 32768.0) as i16).to_le_bytes()).collect()
}

pub fn f32le(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}
