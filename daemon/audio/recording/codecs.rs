//! The decoders, and the names of the codecs that have none.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use symphonia::core::codecs::{
    audio::{AudioCodecParameters, AudioDecoder, well_known::*},
    registry::CodecRegistry,
};

use super::CONVERT;

static CODECS: LazyLock<CodecRegistry> = LazyLock::new(|| {
    let mut codecs = CodecRegistry::new();
    symphonia::default::register_enabled_codecs(&mut codecs);
    codecs.register_audio_decoder::<symphonia_adapter_libopus::OpusDecoder>();
    codecs
});

/// The error, like [`unsupported`], is a sentence without its subject.
pub fn decoder(parameters: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    CODECS.make_audio_decoder(parameters, &Default::default()).map_err(|error| {
        if let Some(known) = CODECS.get_audio_decoder(parameters.codec) {
            let name = known.codec.info.short_name.to_uppercase();
            return anyhow!("is {name} of a kind that is not supported ({error})");
        }
        unsupported(match parameters.codec {
            CODEC_ID_AC3 => "AC-3",
            CODEC_ID_EAC3 => "E-AC-3",
            CODEC_ID_AC4 => "AC-4",
            CODEC_ID_TRUEHD => "TrueHD",
            CODEC_ID_DCA => "DTS",
            CODEC_ID_MP1 => "MP1",
            CODEC_ID_MP2 => "MP2",
            CODEC_ID_MUSEPACK => "Musepack",
            CODEC_ID_SPEEX => "Speex",
            CODEC_ID_TTA => "TTA",
            CODEC_ID_WAVPACK => "WavPack",
            CODEC_ID_ATRAC1 | CODEC_ID_ATRAC3 => "ATRAC",
            CODEC_ID_RA10 | CODEC_ID_RA20 | CODEC_ID_COOK | CODEC_ID_SIPR | CODEC_ID_RALF => {
                "RealAudio"
            }
            _ => "an unknown codec",
        })
    })
}

pub fn unsupported(codec: &str) -> anyhow::Error {
    anyhow!("is in {codec}, which is not supported")
}

/// Completes such a sentence, for a file that has no other sound.
pub fn refusal(fault: anyhow::Error) -> anyhow::Error {
    anyhow!("its sound {fault}. {CONVERT}")
}

/// The codec that a WAV header's format tag stands for (RFC 2361), unless it is one that is read.
pub fn unread_in_wav(tag: u64) -> Option<String> {
    let name = match tag {
        0x01..=0x03 | 0x06 | 0x07 | 0x11 => return None,
        0x10 | 0x17 => "OKI ADPCM",
        0x14 | 0x42 => "G.723",
        0x20 => "Yamaha ADPCM",
        0x22 => "TrueSpeech",
        0x31 | 0x32 => "GSM 6.10",
        0x40 | 0x45 | 0x64 => "G.726",
        0x50 => "MP2",
        0x55 => "MP3 inside WAV",
        0x57 | 0x58 => "AMR",
        0x65 | 0x28f => "G.722",
        0x83 | 0x133 => "G.729",
        0xff | 0x1610 => "AAC inside WAV",
        0x160..=0x163 => "Windows Media Audio",
        0x2000 => "AC-3",
        0x2001 => "DTS",
        _ => return Some(format!("the WAV format {tag:#06x}")),
    };
    Some(name.into())
}

/// The codec that an MP4 sample entry or an AIFF-C header calls so.
pub fn of_four_letters(code: &[u8]) -> String {
    match &*code.to_ascii_lowercase() {
        b"samr" | b"sawb" => "AMR".into(),
        b"agsm" | b"gsm " => "GSM 6.10".into(),
        b"ima4" => "Apple's IMA ADPCM".into(),
        b"dtsc" | b"dtsh" | b"dtsl" => "DTS".into(),
        b"spex" => "Speex".into(),
        _ => format!("the codec `{}`", code.escape_ascii()),
    }
}

/// The codec that a file's first bytes name, where its demuxer keeps the name to itself.
pub fn named_in(kind: Option<&str>, head: &[u8]) -> Option<String> {
    let after = |mark: &[u8]| {
        let at = head.windows(mark.len()).position(|bytes| bytes == mark)?;
        Some(&head[at + mark.len()..])
    };
    match kind? {
        "Ogg" => after(b"Speex   ").map(|_| "Speex".into()),
        // The chunk's length, the channels, frames, bits and rate come first.
        "AIFF" if head.get(8..12)? == b"AIFC" => {
            Some(of_four_letters(after(b"COMM")?.get(22..26)?))
        }
        // A WAV header follows, as the element CodecPrivate with a length of one byte.
        "WebM" => {
            let mut rest = after(b"A_MS/ACM")?.array_windows::<5>();
            let &[_, _, _, low, high] = rest.find(|bytes| bytes.starts_with(b"\x63\xa2"))?;
            unread_in_wav(u16::from_le_bytes([low, high]).into())
        }
        _ => None,
    }
}
