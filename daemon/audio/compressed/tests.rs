//! Streams that ffmpeg makes, whole and spoilt: two seconds, with a beep in the last half second.

use std::process::Command;

use super::*;

const SOUND: &str = "aevalsrc=0.02*(random(0)-0.5)+0.5*gte(t\\,1.5)*sin(2*PI*700*t):d=2:s=48000";
const CONTAINERS: [Encoding; 2] = [Encoding::Webm, Encoding::Ogg];

/// What ffmpeg writes to a pipe, in pages or clusters of 0.2 s.
fn made(encoding: Encoding, options: &str) -> Vec<u8> {
    let output = Command::new("ffmpeg")
        .args(["-nostdin", "-v", "error", "-f", "lavfi", "-i", SOUND])
        .args(
            format!(
                "{options} -b:a 32k -page_duration 200000 -cluster_time_limit 200 -f {encoding} -"
            )
            .split_whitespace(),
        )
        .output()
        .expect("these tests need ffmpeg");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn opus(encoding: Encoding, options: &str) -> Vec<u8> {
    made(encoding, &format!("{options} -c:a libopus"))
}

/// `apart` is the count of channels with `multichannel`.
fn decoded<'a>(
    encoding: Encoding,
    apart: Option<u16>,
    frames: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Vec<f32>> {
    let format = Format::new(encoding, 48_000, apart.unwrap_or(1))?;
    let (mut decoder, mut out) =
        (CompressedDecoder::new(format, apart.is_some()).unwrap(), Vec::new());
    for frame in frames {
        decoder.push(frame);
        while let Some(decoded) = decoder.read()? {
            match decoded {
                Decoded::Audio(samples) => out.extend(samples),
                Decoded::Gap(frames) => {
                    out.resize(out.len() + frames as usize * usize::from(format.channels), 0.0)
                }
            }
        }
        assert!(decoder.unread.len() < 66_000);
    }
    decoder.end().map(|()| out)
}

/// When the beep begins, in whole milliseconds.
fn beep<'a>(samples: impl IntoIterator<Item = &'a f32>) -> Option<usize> {
    samples.into_iter().position(|sample| sample.abs() > 0.25).map(|at| at / 16)
}

fn packets(ogg: &[u8]) -> Vec<Bytes> {
    let (mut parser, mut unread) = (Ogg::default(), BytesMut::from(ogg));
    let items = std::iter::from_fn(|| parser.next(&mut unread).unwrap());
    items
        .filter_map(|item| if let Item::Packet(packet) = item { Some(packet) } else { None })
        .collect()
}

#[test]
fn a_stream_cut_anywhere_decodes_in_time() {
    for (encoding, options) in [
        (Encoding::Webm, ""),
        (Encoding::Webm, "-live 1 -ac 2 -frame_duration 60"),
        (Encoding::Webm, "-f lavfi -i color=s=32x32:r=5:d=2"),
        (Encoding::Ogg, "-ac 2"),
        (Encoding::Ogg, &format!("-frame_duration 2.5 -metadata comment={}", "x".repeat(70_000))),
    ] {
        let bytes = opus(encoding, options);
        let whole = decoded(encoding, None, [&bytes[..]]).unwrap();
        assert!((32_000..33_000).contains(&whole.len()), "{encoding}: {}", whole.len());
        assert_eq!(beep(&whole), Some(1_500), "{encoding}");
        assert!(
            [1, 7, 1_000]
                .iter()
                .all(|&size| decoded(encoding, None, bytes.chunks(size)).unwrap() == whole)
        );
    }
}

#[test]
fn bare_packets_decode_as_they_come() {
    let packets = packets(&opus(Encoding::Ogg, "-ac 2"));
    let frames = packets.iter().flat_map(|packet| [&packet[..], &[]]);
    let samples = decoded(Encoding::Opus, None, frames).unwrap();
    // Without a header, the encoder's delay of 6.5 ms is not known.
    assert_eq!((samples.len(), beep(&samples)), (packets.len() * 320, Some(1_506)));
}

#[test]
fn stereo_stays_apart_if_asked() {
    for encoding in CONTAINERS {
        let bytes = opus(encoding, "-af pan=stereo|c1=c0");
        let frames = decoded(encoding, Some(2), [&bytes[..]]).unwrap();
        assert_eq!([0, 1].map(|side| beep(frames[side..].iter().step_by(2))), [None, Some(1_500)]);
        let refusal = decoded(encoding, Some(1), [&bytes[..]]).unwrap_err().to_string();
        assert!(refusal.contains("ask for channels=2"), "{refusal}");
    }
}

#[test]
fn a_pause_is_kept_and_a_second_recording_follows_the_first() {
    for encoding in CONTAINERS {
        let paused = opus(encoding, "-af asetnsamples=960,aselect=not(between(t\\,0.5\\,1))");
        let first = decoded(encoding, None, [&paused[..]]).unwrap();
        assert!(beep(&first).unwrap().abs_diff(1_500) < 5, "{encoding}: {:?}", beep(&first));
        let both = decoded(encoding, None, [&paused[..], &opus(encoding, "-ac 2")]).unwrap();
        assert_eq!(beep(&both[first.len()..]), Some(1_500), "{encoding}");
    }
}

#[test]
fn what_cannot_be_decoded_is_refused_with_the_cause() {
    use Encoding::{Ogg, Opus, Webm};
    let [webm, ogg] = CONTAINERS.map(|encoding| opus(encoding, ""));
    let pages = Vec::from_iter((0..ogg.len()).filter(|&at| ogg[at..].starts_with(b"OggS")));
    let without = |bytes: &[u8], from: usize, to: usize| [&bytes[..from], &bytes[to..]].concat();
    for (encoding, bytes, expected) in [
        (Webm, ogg.clone(), "encoding=ogg"),
        (Ogg, webm.clone(), "encoding=webm"),
        (Opus, webm.clone(), "encoding=webm"),
        (Webm, b"\0\0\0\x1cftypisom\0\0".into(), "this is MP4"),
        (Webm, webm[3_000..].into(), "start a new recorder"),
        (Ogg, ogg[pages[3]..].into(), "start a new recorder"),
        (Webm, made(Webm, "-c:a libvorbis -t 0.3"), "holds A_VORBIS"),
        (Ogg, made(Ogg, "-c:a flac -t 0.3"), "holds \"FLAC\""),
        (Webm, opus(Webm, "-map 0 -map 0 -t 0.3"), "2 sound tracks"),
        (Ogg, opus(Ogg, "-map 0 -map 0 -t 0.3"), "several streams"),
        (Ogg, opus(Ogg, "-ac 6 -t 0.3"), "6 channel(s)"),
        (Webm, without(&webm, 3_000, 3_333), "damaged"),
        (Ogg, without(&ogg, pages[3] + 99, pages[3] + 100), "wrong checksum"),
        (Ogg, without(&ogg, pages[3], pages[4]), "page 4 came where page 3 was due"),
        (Opus, vec![0x03, 0xff, 0xff], "not Opus"),
        (Opus, vec![0x08; 70_000], "not 70000"),
    ] {
        let cause = decoded(encoding, None, [&bytes[..]])
            .map(|it| it.len())
            .expect_err(expected)
            .to_string();
        assert!(cause.contains(expected), "{cause}");
    }
}

#[test]
fn an_end_inside_the_header_is_refused_and_one_before_or_after_it_is_not() {
    for encoding in CONTAINERS {
        let bytes = opus(encoding, "-t 0.3");
        let until = |end: usize| decoded(encoding, None, [&bytes[..end]]);
        let find = |text: &[u8]| {
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text)).collect::<Vec<_>>()
        };
        for end in 1..find(b"OpusHead")[0] + 19 {
            let cause = until(end).expect_err("it is cut off").to_string();
            assert!(cause.contains("ends inside its header"), "{encoding}, {end}: {cause}");
        }
        let audio =
            if encoding == Encoding::Ogg { find(b"OggS")[2] } else { find(b"\x1f\x43\xb6\x75")[0] };
        assert!(until(audio - 1).is_err(), "{encoding}");
        assert!([0, audio, audio + 100].iter().all(|&end| until(end).is_ok()), "{encoding}");
    }
}

#[test]
fn spoilt_bytes_give_the_same_however_they_are_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    for encoding in CONTAINERS {
        let whole = opus(encoding, "-t 0.3");
        for _ in 0..300 {
            let mut bytes = whole.clone();
            (0..random.usize(1..4))
                .for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
            let [once, cut] = [bytes.len(), random.usize(1..50)]
                .map(|size| decoded(encoding, None, bytes.chunks(size)).ok());
            assert!(once == cut);
        }
    }
}
