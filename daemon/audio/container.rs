//! Tells a media file from raw samples by its first bytes.

/// How many bytes [`container`] needs in order to know every format.
pub const CONTAINER_BYTES: usize = 12;

/// Each format's first bytes; `?` stands for any byte. Bare MP3 and AAC frames are left out: their
/// sync word is also a usual 16-bit sample.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"RIFF????WAVE", "WAV"),
    (b"RF64????WAVE", "WAV"),
    (b"BW64????WAVE", "WAV"),
    (b"\x1a\x45\xdf\xa3", "WebM"),
    (b"OggS\0", "Ogg"),
    (b"fLaC", "FLAC"),
    (b"ID3\x02\0", "MP3"),
    (b"ID3\x03\0", "MP3"),
    (b"ID3\x04\0", "MP3"),
    (b"????ftyp", "MP4"),
    (b"FORM????AIF", "AIFF"),
    (b"RIFF????AVI ", "AVI"),
    (b"RIFX????WAVE", "big-endian WAV"),
    (b"riff\x2e\x91\xcf\x11", "Wave64"),
    (b"caff\0\x01", "CAF"),
    (b".snd\0", "AU"),
    (b"#!AMR", "AMR"),
    (b"FLV\x01", "FLV"),
    (b"\x30\x26\xb2\x75\x8e\x66", "Windows Media"),
];

/// The name of the file format that begins with `first_bytes`, if any does.
pub fn container(first_bytes: &[u8]) -> Option<&'static str> {
    let begins_with = |signature: &[u8]| {
        first_bytes.len() >= signature.len()
            && signature.iter().zip(first_bytes).all(|(want, got)| *want == b'?' || want == got)
    };
    SIGNATURES.iter().find(|(signature, _)| begins_with(signature)).map(|&(_, name)| name)
}

/// A socket was sent the format that [`container`] calls so, and expected another.
#[derive(Debug, thiserror::Error)]
#[error("this is {0}, not the socket's encoding: {remedy}, or play the file with `diarized send FILE`", remedy = self.remedy())]
pub struct OtherFormat(pub &'static str);

impl OtherFormat {
    fn remedy(&self) -> &'static str {
        match self.0 {
            "WebM" => "ask for encoding=webm",
            "Ogg" => "ask for encoding=ogg",
            _ => "decode it first, as with `ffmpeg -i FILE -f s16le -ar 16000 -ac 1 -`",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_named_and_samples_are_not() {
        assert!(SIGNATURES.iter().all(|(signature, _)| signature.len() <= CONTAINER_BYTES));
        assert_eq!(container(b"RIFF\xff\xff\xff\xffWAVEfmt "), Some("WAV"));
        assert_eq!(container(b"\0\0\0\x1cftypM4A "), Some("MP4"));
        for samples in [&[0; 12][..], &[0xff; 12], b"\xff\xfb\x90\0\0\0\0\0\0\0\0\0", b"RIFF", b""]
        {
            assert_eq!(container(samples), None);
        }
    }
}
