//! Tells a file's format from its content, past any tags that were put before it.

use std::io::{self, Read};

use crate::audio::container;

/// The size of a packet of an MPEG transport stream; each begins with `G`.
const TRANSPORT_PACKET: usize = 188;
/// Holds four such packets, or the headers that name a codec.
const HEAD: usize = 1_024;
/// How far a WAV header is looked for: in a file as far as the demuxers look for theirs, and in a
/// pipe, which may be live, for about a second of MP3.
const SEARCHED_IN_FILE: usize = 1 << 20;
const SEARCHED_IN_PIPE: usize = 16 << 10;

/// Reads the start of `source`. Returns the format, if it has a mark, and the bytes read from where
/// it begins.
pub fn read(source: &mut impl Read, is_file: bool) -> io::Result<(Option<&'static str>, Vec<u8>)> {
    let mut head = Vec::new();
    let mut tagged = None;
    fill(&mut head, source, HEAD)?;
    while let Some(length) = id3_length(&head) {
        let unread = length.saturating_sub(head.len());
        head.drain(..length - unread);
        io::copy(&mut source.take(unread as u64), &mut io::sink())?;
        fill(&mut head, source, HEAD)?;
        tagged = Some("MP3");
    }
    let kind = container(&head).or_else(|| weakly_marked(&head));
    if kind.is_some() {
        return Ok((kind, head));
    }
    fill(&mut head, source, if is_file { SEARCHED_IN_FILE } else { SEARCHED_IN_PIPE })?;
    let is_wav = |&at: &usize| b"RB".contains(&head[at]) && container(&head[at..]) == Some("WAV");
    Ok(match (0..head.len()).find(is_wav) {
        Some(at) => (Some("WAV"), head.split_off(at)),
        None => (tagged, head),
    })
}

fn fill(head: &mut Vec<u8>, source: &mut impl Read, length: usize) -> io::Result<usize> {
    source.take((length - head.len()) as u64).read_to_end(head)
}

/// The length of the ID3v2 tag that `bytes` begin with. Its header of ten bytes ends in flags and a
/// length of four times seven bits, and may be repeated as a footer.
fn id3_length(bytes: &[u8]) -> Option<usize> {
    const HAS_FOOTER: u8 = 0x10;
    let [b'I', b'D', b'3', 2..=4, _, flags, length @ ..] = bytes.first_chunk::<10>()? else {
        return None;
    };
    let length = length.iter().fold(0, |length, &byte| length << 7 | usize::from(byte & 0x7f));
    Some(length + if flags & HAS_FOOTER == 0 { 10 } else { 20 })
}

/// Formats whose marks are too weak to look for among a socket's raw samples.
fn weakly_marked(head: &[u8]) -> Option<&'static str> {
    const MARKS: [(&[u8], &str); 8] = [
        (b"\0\0\x01\xba", "MPEG-PS"),
        (b"\x0b\x77", "AC-3"),
        (b"\x7f\xfe\x80\x01", "DTS"),
        (b"wvpk", "WavPack"),
        (b"MAC ", "Monkey's Audio"),
        (b"TTA1", "TTA"),
        (b".RMF", "RealMedia"),
        (b"NIST_1A", "NIST SPHERE"),
    ];
    // Camcorders put a four-byte time before each packet.
    let marked = |first: usize| {
        (0..3).all(|i| head.get(first + i * (first + TRANSPORT_PACKET)) == Some(&b'G'))
    };
    if marked(0) || marked(4) {
        return Some("MPEG-TS");
    }
    MARKS.iter().find(|(mark, _)| head.starts_with(mark)).map(|&(_, name)| name)
}
