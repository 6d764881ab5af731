//! What the MP4 demuxer does not tell (ISO/IEC 14496-12).

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

/// Whether the samples end before their box does.
pub fn is_cut_off(file: &mut (impl Read + Seek)) -> bool {
    let length = file.seek(SeekFrom::End(0)).unwrap_or(0);
    next_box(file, &mut (0..length), b"mdat").is_some_and(|samples| samples.end > length)
}

/// Each track's id, and the timestamp at which its edit list starts it.
///
/// A file trimmed without re-encoding keeps up to several seconds from before the cut, and AAC
/// begins with a frame of padding. Players and transcribers leave both out, so our times must too.
/// Whatever is malformed is left to the demuxer to report.
pub fn starts(file: &mut (impl Read + Seek)) -> Vec<(u32, i64)> {
    let mut starts = Vec::new();
    let mut movie = next_box(file, &mut (0..u64::MAX), b"moov").unwrap_or_default();
    while let Some(track) = next_box(file, &mut movie, b"trak") {
        starts.extend(start(file, track));
    }
    starts
}

fn start(file: &mut (impl Read + Seek), mut track: Range<u64>) -> Option<(u32, i64)> {
    // The version of a box says whether its times take four bytes or eight.
    let time_bytes = |file: &mut _, at| Some(if number(file, at, 1)? == 1 { 8 } else { 4 });
    let header = next_box(file, &mut track.clone(), b"tkhd")?.start;
    let width = time_bytes(file, header)?;
    let id = number(file, header + 4 + 2 * width, 4)?;
    let mut edits = next_box(file, &mut track, b"edts")?;
    let list = next_box(file, &mut edits, b"elst")?;
    let width = time_bytes(file, list.start)?;
    // An entry is a duration, a start and a rate. A start of -1 is a pause before the track.
    let entries = (list.start + 8..list.end).step_by(2 * width as usize + 4).take(2);
    let start =
        entries.filter_map(|entry| number(file, entry + width, width)).find(|&start| start >= 0)?;
    Some((id as u32, start))
}

/// The content of the next box called `name` in `within`, which is moved past it.
fn next_box(
    file: &mut (impl Read + Seek),
    within: &mut Range<u64>,
    name: &[u8; 4],
) -> Option<Range<u64>> {
    while !within.is_empty() {
        let at = within.start;
        let (header, size) = match number(file, at, 4)? as u32 {
            0 => (8, within.end - at),
            1 => (16, number(file, at + 8, 8)? as u64),
            size => (8, size.into()),
        };
        within.start = at.checked_add(size).filter(|_| size >= header)?;
        if number(file, at + 4, 4)? as u32 == u32::from_be_bytes(*name) {
            return Some(at + header..within.start);
        }
    }
    None
}

/// The signed big-endian number of `width` bytes at `at`.
fn number(file: &mut (impl Read + Seek), at: u64, width: u64) -> Option<i64> {
    let mut bytes = [0; 8];
    file.seek(SeekFrom::Start(at)).ok()?;
    file.read_exact(&mut bytes[..width as usize]).ok()?;
    Some(i64::from_be_bytes(bytes) >> (64 - 8 * width))
}
