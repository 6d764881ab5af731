//! Any bytes as an audio file: reading ends, in finite samples or an error.

#![no_main]

use diarized::audio::Recording;

/// A few bytes can stand for hours of silence.
const MAX_SAMPLES: usize = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut recording) = Recording::from_bytes(bytes.to_vec()) else { return };
    assert!(recording.sample_rate() > 0 && recording.seconds().is_none_or(f64::is_finite));
    let mut count = 0;
    while count < MAX_SAMPLES
        && let Ok(Some(samples)) = recording.read()
    {
        assert!(samples.iter().all(|sample| sample.is_finite()));
        count += samples.len();
    }
});
