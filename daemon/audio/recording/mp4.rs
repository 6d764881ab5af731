//! What the MP4 demuxer does not tell (ISO/IEC 14496-12).

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

/// Whether the samples end before their box does.
pub fn is_cut_off(file: &mut (impl Read + Seek)) -> bool {
    let length = file.seek(SeekFrom::End(0)).unwrap_or(0);
    next_box(file, &mut (0..length), b"mdat").is_some_and(|samples| samples.end > length)
}

/// A sound track.
pub struct Sound {
    pub id: u32,
    /// The name of its sample entry.
    pub codec: [u8; 4],
    pub edit: Option<Edit>,
}

/// How an edit list begins its track.
///
/// A file trimmed without re-encoding keeps up to several seconds from before the cut, and AAC
/// begins with a frame of padding. Players and transcribers leave both out, so our times must too.
#[derive(Clone, Copy, Default)]
pub struct Edit {
    /// The first timestamp that is played.
    pub start: i64,
    /// Seconds that pass before it.
    pub delay: f64,
}

/// The sound tracks. Whatever is malformed is left to the demuxer to report.
pub fn sound(file: &mut (impl Read + Seek)) -> Vec<Sound> {
    let mut movie = next_box(file, &mut (0..u64::MAX), b"moov").unwrap_or_default();
    let ticks_a_second = after_dates(file, &movie, b"mvhd").unwrap_or(1).max(1) as f64;
    let mut tracks = Vec::new();
    while let Some(track) = next_box(file, &mut movie, b"trak") {
        if let Some((id, codec)) = after_dates(file, &track, b"tkhd").zip(codec(file, &track)) {
            tracks.push(Sound { id, codec, edit: edit(file, &track, ticks_a_second) });
        }
    }
    tracks
}

/// `None` for a track that is not sound.
fn codec(file: &mut (impl Read + Seek), track: &Range<u64>) -> Option<[u8; 4]> {
    let mut letters = |path: &[_], at| {
        let start = inner_box(file, track, path)?.start;
        Some((number(file, start + at, 4)? as u32).to_be_bytes())
    };
    letters(&[b"mdia", b"hdlr"], 8).filter(|handler| handler == b"soun")?;
    letters(&[b"mdia", b"minf", b"stbl", b"stsd"], 12)
}

fn edit(file: &mut (impl Read + Seek), track: &Range<u64>, ticks_a_second: f64) -> Option<Edit> {
    let list = inner_box(file, track, &[b"edts", b"elst"])?;
    let width = time_bytes(file, list.start)?;
    let mut delay = 0.0;
    // An entry is a duration, a start and a rate. A start of -1 is a pause before the track.
    for entry in (list.start + 8..list.end).step_by(2 * width as usize + 4).take(2) {
        match number(file, entry + width, width)? {
            start @ 0.. => return Some(Edit { start, delay }),
            _ => delay = number(file, entry, width)?.max(0) as f64 / ticks_a_second,
        }
    }
    None
}

/// The field after a header's two dates: a movie's time scale, or a track's id.
fn after_dates(file: &mut (impl Read + Seek), of: &Range<u64>, header: &[u8; 4]) -> Option<u32> {
    let start = inner_box(file, of, &[header])?.start;
    let width = time_bytes(file, start)?;
    Some(number(file, start + 4 + 2 * width, 4)? as u32)
}

/// The version of a box says whether its times take four bytes or eight.
fn time_bytes(file: &mut (impl Read + Seek), at: u64) -> Option<u64> {
    Some(if number(file, at, 1)? == 1 { 8 } else { 4 })
}

fn inner_box(
    file: &mut (impl Read + Seek),
    within: &Range<u64>,
    path: &[&[u8; 4]],
) -> Option<Range<u64>> {
    path.iter().try_fold(within.clone(), |mut within, name| next_box(file, &mut within, name))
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
