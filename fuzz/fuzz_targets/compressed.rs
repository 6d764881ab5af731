//! Any bytes as WebM, as Ogg and as an Opus packet. How a container is cut must change nothing.

#![no_main]

use diarized::audio::{CompressedDecoder, Decoded, Encoding, Format};

/// What is decoded, and whether an error ended it.
fn decoded(encoding: Encoding, bytes: &[u8], cut: usize) -> (Vec<Decoded>, bool) {
    let format = Format::new(encoding, 48_000, 2).unwrap();
    let mut decoder = CompressedDecoder::new(format, bytes.len().is_multiple_of(2)).unwrap();
    let mut all = Vec::new();
    for part in bytes.chunks(cut) {
        decoder.push(part);
        loop {
            match decoder.read() {
                Ok(Some(decoded)) => all.push(decoded),
                Ok(None) => break,
                Err(_) => return (all, true),
            }
        }
    }
    (all, false)
}

/// Gives each Ogg page its checksum, which would otherwise stop every mutation.
fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    let (mut bytes, mut at) = (bytes.to_vec(), 0);
    while let Some(&count) = bytes.get(at + 26)
        && let Some(lengths) = bytes[at + 27..].get(..count.into())
        && let length = 27 + lengths.iter().map(|&it| 1 + usize::from(it)).sum::<usize>()
        && let Some(page) = bytes[at..].get_mut(..length)
    {
        page[22..26].fill(0);
        let shift = |crc: u32, _| crc << 1 ^ if crc >> 31 == 1 { 0x04c1_1db7 } else { 0 };
        let crc = page.iter().fold(0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte) << 24, shift));
        page[22..26].copy_from_slice(&crc.to_le_bytes());
        at += length;
    }
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    decoded(Encoding::Opus, bytes, usize::MAX);
    for (encoding, bytes) in [(Encoding::Webm, bytes), (Encoding::Ogg, &with_checksums(bytes))] {
        assert!(
            decoded(encoding, bytes, usize::MAX) == decoded(encoding, bytes, 1 + bytes.len() % 13)
        );
    }
});
