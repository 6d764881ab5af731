//! Any bytes as what a sender sends: a query, a text frame and samples, with `|` between.

#![no_main]

use diarized::audio::{PcmDecoder, Resampler, container};
use diarized::config::Labels;
use diarized::protocol::{Message, Requested};

const MAX_SKIP: f64 = 604_800.0;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(3, |&byte| byte == b'|');
    let [query, text, audio] = [(); 3].map(|()| parts.next().unwrap_or_default());

    let message = Message::parse(&String::from_utf8_lossy(text), MAX_SKIP);
    let skip = if let Ok(Message::Skip { seconds }) = message { seconds } else { 0.0 };
    assert!((0.0..=MAX_SKIP).contains(&skip));

    let Ok(requested) = serde_urlencoded::from_bytes::<Requested>(query) else { return };
    let Ok(options) = requested.or(Labels::default().latency, None) else { return };
    let format = options.format;
    let _ = container(audio);

    let (mut whole, mut cut, mut decoder) = (Vec::new(), Vec::new(), PcmDecoder::new(format));
    PcmDecoder::new(format).push(audio, &mut whole);
    for part in <[_; 2]>::from(audio.split_at(text.len().min(audio.len()))) {
        decoder.push(part, &mut cut);
    }
    assert!(whole == cut && whole.len() == audio.len() / format.frame_bytes());

    // Making a resampler is slow, so only some inputs go on. The clock must stay true, and the
    // networks get only numbers.
    if skip == 0.0 || !bytes.len().is_multiple_of(8) {
        return;
    }
    let skipped = (skip * f64::from(format.sample_rate)).round() as u64;
    let (mut resampler, mut out) = (Resampler::new(format.sample_rate), Vec::new());
    resampler.push(&whole, &mut out);
    let zeros = resampler.skip(skipped, &mut out);
    resampler.finish(&mut out);
    let due = (whole.len() as u64 + skipped) * 16_000 / u64::from(format.sample_rate);
    assert!((out.len() as u64 + zeros).abs_diff(due) <= 1);
    assert!(out.iter().all(|sample| sample.is_finite()));
});
