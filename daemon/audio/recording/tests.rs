//! Files made by ffmpeg, whole and spoilt. Each holds 8 s of faint noise with a beep from 7 s, so
//! that a shift in time shows.

use std::io::Write;
use std::process::Command;

use super::*;
use crate::audio::{Encoding, Format, PcmDecoder};

const SOUND: &str = "aevalsrc=0.02*(random(0)-0.5)+0.5*gte(t\\,7)*sin(2*PI*700*t):d=8:s=16000";
const PICTURE: &str = "-f lavfi -i color=s=32x32:r=5:d=8";

/// What ffmpeg writes to a file called `name`, or to a pipe if that is `-`.
fn made(options: &str, name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("ffmpeg")
        .current_dir(&folder)
        .args(["-nostdin", "-v", "error", "-f", "lavfi", "-i", SOUND])
        .args(options.split_whitespace())
        .arg(name)
        .output()
        .expect("these tests need ffmpeg");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    if name == "-" { output.stdout } else { std::fs::read(folder.path().join(name)).unwrap() }
}

#[derive(Debug)]
struct Heard {
    seconds: f64,
    /// When the last beep began.
    beep: f64,
    warnings: String,
}

impl Heard {
    #[track_caller]
    fn assert(&self, seconds: f64, warning: &str, what: &str) {
        // Codecs pad the end to a whole packet.
        assert!((-0.03..0.15).contains(&(self.seconds - seconds)), "{what}: {self:?}");
        assert!((self.beep - (seconds - 1.0)).abs() < 0.04, "{what}: {self:?}");
        assert!(
            self.warnings.contains(warning) && self.warnings.is_empty() == warning.is_empty(),
            "{what}: {self:?}"
        );
    }
}

fn listen(mut recording: Recording) -> Result<Heard> {
    let mut samples = Vec::new();
    while let Some(more) = recording.read()? {
        samples.extend_from_slice(more);
    }
    let rate = f64::from(recording.sample_rate());
    let loud = samples
        .iter()
        .enumerate()
        .filter(|(_, sample)| sample.abs() > 0.2)
        .map(|(i, _)| i as f64 / rate);
    let (beep, _) = loud.fold((0.0, -1.0), |(beep, last), time| {
        (if time - last > 0.5 { time } else { beep }, time)
    });
    Ok(Heard {
        seconds: samples.len() as f64 / rate,
        beep,
        warnings: recording.warnings().join("\n"),
    })
}

fn heard(bytes: &[u8]) -> Result<Heard> {
    listen(Recording::from_bytes(bytes.to_vec())?)
}

fn heard_from_pipe(bytes: &[u8]) -> Result<Heard> {
    let (reader, mut writer) = io::pipe()?;
    std::thread::scope(|scope| {
        scope.spawn(move || writer.write_all(bytes));
        listen(Recording::new("a pipe", Box::new(File::from(std::os::fd::OwnedFd::from(reader))))?)
    })
}

fn cause(result: Result<Heard>) -> String {
    format!("{:#}", result.unwrap_err())
}

/// One file of each container.
fn usual_files() -> &'static [(&'static str, Vec<u8>)] {
    static FILES: std::sync::LazyLock<Vec<(&str, Vec<u8>)>> = std::sync::LazyLock::new(|| {
        let options = "-ar 48000 -ac 2 -movflags faststart -cluster_time_limit 1000";
        ["a.wav", "a.aiff", "a.flac", "a.mp3", "a.aac", "a.m4a", "a.ogg", "a.opus", "a.webm"]
            .map(|name| (name, made(options, name)))
            .into()
    });
    &FILES
}

#[test]
fn usual_files_are_read_in_time_from_memory_and_from_a_pipe() {
    for (name, bytes) in usual_files() {
        heard(bytes).unwrap().assert(8.0, "", name);
        heard_from_pipe(bytes).unwrap().assert(8.0, "", name);
    }
}

#[test]
fn videos_and_less_usual_encodings_are_read_in_time() {
    for (options, name) in [
        (&*format!("{PICTURE} -c:v mpeg4 -ar 48000"), "video.mp4"),
        (&*format!("{PICTURE} -c:v mpeg4 -c:a pcm_s16le"), "video.mov"),
        (&*format!("{PICTURE} -c:v mpeg4 -ar 48000 -c:a aac"), "video.mkv"),
        (PICTURE, "video.webm"),
        ("-ar 48000 -movflags frag_keyframe+empty_moov -frag_duration 1000000", "fragments.mp4"),
        ("", "narrow.m4a"),
        ("-c:a alac", "lossless.m4a"),
        ("", "narrow.opus"),
        ("-c:a pcm_s24le -af pan=quad|c0=c0|c1=c0|c2=c0|c3=c0", "surround.wav"),
        ("-c:a pcm_f64le -rf64 always", "long.wav"),
        ("-c:a adpcm_ima_wav", "adpcm.wav"),
        ("-q:a 2 -write_xing 0 -ar 48000", "no-length.mp3"),
    ] {
        heard(&made(options, name)).expect(name).assert(8.0, "", name);
    }
}

#[test]
fn what_ffmpeg_pipes_with_no_length_is_read_whole() {
    for format in ["wav", "wav -rf64 always", "flac", "ogg", "webm"] {
        let bytes = made(&format!("-f {format}"), "-");
        heard_from_pipe(&bytes).expect(format).assert(8.0, "", format);
        heard(&bytes).expect(format).assert(8.0, "", format);
    }
}

#[test]
fn a_wav_is_read_to_its_last_sample_whatever_length_it_states() {
    let whole = made("-bitexact", "a.wav");
    for stated in [0u32, 64_000, 0x7fff_f000] {
        let mut bytes = whole.clone();
        bytes[40..44].copy_from_slice(&stated.to_le_bytes());
        heard(&bytes).unwrap().assert(8.0, "", &stated.to_string());
    }
    let tagged = [&whole[..], b"LIST\0\x80\0\0", &[b'x'; 0x8000]].concat();
    assert_eq!(heard(&tagged).unwrap().seconds, 8.0);
    assert_eq!(heard(&whole[..44]).map_or(0.0, |heard| heard.seconds), 0.0);
    assert!(cause(heard(&whole.repeat(2))).contains("second WAV"));
}

#[test]
fn what_stands_before_a_wav_s_header_changes_nothing() {
    let tag =
        |flags: u8, rest: usize| [&b"ID3\x04\0"[..], &[flags, 0, 1, 0, 0], &vec![0; rest]].concat();
    let mut wav = made("-bitexact", "a.wav");
    let (plain, padded, with_footer) = (tag(0, 1 << 14), tag(0, 17_000), tag(0x10, (1 << 14) + 10));
    for before in [plain.repeat(2), plain, padded, with_footer, b"\r\n".into()] {
        for stated in [0u32, 64_000, 256_000] {
            wav[40..44].copy_from_slice(&stated.to_le_bytes());
            let (bytes, what) =
                ([&before[..], &wav].concat(), format!("{}, {stated}", before.len()));
            heard(&bytes).expect(&what).assert(8.0, "", &what);
            heard_from_pipe(&bytes).expect(&what).assert(8.0, "", &what);
        }
    }
    for (name, bytes) in usual_files().iter().filter(|(name, _)| *name != "a.m4a") {
        let tagged = [&tag(0, 1 << 14), &bytes[..]].concat();
        heard(&tagged).expect(name).assert(8.0, "", name);
        heard_from_pipe(&tagged).expect(name).assert(8.0, "", name);
    }
}

#[test]
fn every_sound_track_is_heard_at_its_own_time() {
    let quiet = |seconds| format!("-f lavfi -i anullsrc=r=48000:d={seconds}");
    let late = "-itsoffset 7 -f lavfi -i aevalsrc=sin(2*PI*700*t):d=1:s=44100";
    for name in ["a.mkv", "a.mp4"] {
        for options in [
            format!("{} -map 1 -map 0 -af volume=2", quiet(8)),
            format!("{} -map 0 -map 1 -af volume=2", quiet(3)),
            format!("{} {late} -map 1 -map 2", quiet(8)),
            format!("{} {late} -map 2 -map 1", quiet(5)),
        ] {
            let file = made(&format!("{options} -c:a alac"), name);
            heard(&file).expect(&options).assert(8.0, "", &format!("{name}: {options}"));
        }
    }
}

#[test]
fn a_track_that_ends_early_or_begins_late_does_not_hold_up_the_others() {
    let long = "-f lavfi -i anullsrc=r=16000:cl=7.1:d=100";
    let late = "-itsoffset 99 -f lavfi -i aevalsrc=sin(2*PI*700*t):d=1";
    let file = made(&format!("{long} {late} -map 0 -map 1 -map 2 -c:a flac"), "a.mka");
    heard(&file).unwrap().assert(100.0, "", "three tracks");
    let mut recording = Recording::from_bytes(file).unwrap();
    while recording.read().unwrap().is_some() {
        assert!(recording.tracks[1].held < 9_000_000);
    }
}

#[test]
fn unmixed_channels_and_tracks_keep_their_order() {
    let unmixed = |file: Vec<u8>| Recording::from_bytes(file)?.unmixed();
    let with_a_pause = "-af aselect=not(between(t\\,2\\,4)),pan=3c|c1=c0 -c:a flac -frame_size 512";
    for (options, name) in [
        ("-af pan=3c|c1=c0", "a.wav"),
        (with_a_pause, "a.mka"),
        ("-f lavfi -i anullsrc=r=48000:d=3 -map 1 -map 0 -map 1 -c:a flac", "a.mka"),
    ] {
        let (mut recording, mut samples) = (unmixed(made(options, name)).unwrap(), Vec::new());
        while let Some(more) = recording.read().unwrap() {
            samples.extend_from_slice(more);
        }
        let first_loud = |channel| samples[channel..].iter().step_by(3).position(|x| *x > 0.2);
        let tenths = [0, 1, 2].map(|channel| first_loud(channel).map(|at| (at + 800) / 1_600));
        assert_eq!((recording.channels(), tenths), (3, [None, Some(70), None]), "{options}");
    }
    for (file, expected) in [
        (
            made("-af pan=hexadecagonal|c0=c0", "a.wav"),
            "16 channels, and multichannel keeps at most 8",
        ),
        (made(&("-map 0 ".repeat(9) + "-t 1 -c:a flac"), "a.mka"), "9 sound tracks"),
        ([made("", "a.ogg"), made("-ac 2", "a.ogg")].concat(), "channels changes from 1 to 2"),
    ] {
        let cause = cause(unmixed(file).and_then(listen));
        assert!(cause.contains(expected), "{cause}");
    }
}

#[test]
fn channels_or_tracks_of_opposite_polarity_are_heard() {
    for (options, name) in [
        ("-af volume=2,pan=stereo|c0=c0|c1=-1*c0", "a.wav"),
        ("-map 0 -map 0 -filter:a:0 volume=2 -filter:a:1 aeval=-2*val(0) -c:a flac", "a.mka"),
    ] {
        heard(&made(options, name)).unwrap().assert(8.0, "", name);
    }
}

#[test]
fn a_law_samples_that_look_like_a_chunks_name_do_not_end_a_wav() {
    let mut bytes = made("-bitexact -c:a pcm_alaw", "a.wav");
    let data = bytes.windows(4).position(|name| name == b"data").unwrap();
    bytes[data + 4..data + 16].copy_from_slice(b"\0\0\0\0UUUUUUUU");
    heard(&bytes).unwrap().assert(8.0, "", "a stated length of 0");
}

#[test]
fn joined_files_are_read_one_after_the_other() {
    for name in ["a.ogg", "a.opus"] {
        heard(&[made("", name), made("-ac 2", name)].concat()).unwrap().assert(16.0, "", name);
    }
    let mp3 = heard(&made("-ar 48000", "a.mp3").repeat(2)).unwrap();
    assert!((mp3.beep - 15.0).abs() < 0.1, "{mp3:?}");
    let two_rates = [made("", "a.ogg"), made("-ar 44100", "a.ogg")].concat();
    assert!(cause(heard(&two_rates)).contains("changes from 16000 to 44100 Hz"));
}

#[test]
fn a_cut_off_file_gives_what_it_has_and_says_so() {
    for (name, bytes) in usual_files() {
        let half = heard(&bytes[..bytes.len() / 2]).expect(name);
        assert!((2.5..5.0).contains(&half.seconds), "{name}: {half:?}");
        assert!(half.warnings.contains("cut off"), "{name}: {half:?}");
        assert!(heard(&bytes[..30]).is_err(), "{name}");
    }
}

#[test]
fn damage_never_shifts_later_times_in_silence() {
    for (name, bytes) in usual_files() {
        for (filler, share) in [(0, 16), (0x5a, 400)] {
            let mut bytes = bytes.clone();
            let (start, length) = (bytes.len() / 3, bytes.len() / share);
            bytes[start..start + length].fill(filler);
            match heard(&bytes) {
                Ok(heard) => {
                    assert!((heard.beep - 7.0).abs() < 0.05, "{name}, 1/{share} spoilt: {heard:?}")
                }
                Err(error) => assert!(format!("{error:#}").contains("past"), "{name}: {error:#}"),
            }
        }
    }
}

#[test]
fn an_mp4_trimmed_without_re_encoding_starts_at_the_cut() {
    let trimmed = made(
        &format!("{PICTURE} -c:v mpeg4 -output_ts_offset -3 -avoid_negative_ts disabled"),
        "trimmed.mp4",
    );
    heard(&trimmed).unwrap().assert(5.0, "", "trimmed.mp4");
}

#[test]
fn a_pause_in_the_timestamps_is_kept() {
    let paused = made("-af aselect=not(between(t\\,2\\,4)) -c:a flac -frame_size 512", "a.mka");
    assert!((heard(&paused).unwrap().beep - 7.0).abs() < 0.04);
}

#[test]
fn sound_that_is_left_unread_is_warned_of_and_a_longer_picture_is_not() {
    let partly = made("-map 0 -map 0 -c:a:0 ac3 -c:a:1 flac -ar 48000", "a.mkv");
    heard(&partly).unwrap().assert(8.0, "track 1 is left out: it is in AC-3", "two codecs");
    let joined = made("", "a.webm").repeat(2);
    heard(&joined).unwrap().assert(8.0, "another file is joined on", "joined");
    let long_picture = made("-f lavfi -i color=s=32x32:r=5:d=11 -c:a flac", "a.mkv");
    heard(&long_picture).unwrap().assert(8.0, "", "long picture");
}

#[test]
fn what_cannot_be_read_is_refused_with_the_cause() {
    let wav = made("", "a.wav");
    for (bytes, expected) in [
        (Vec::new(), "it is empty"),
        (b"<html>404</html>\n".repeat(99), "not audio"),
        (made("-f s16le", "-"), "not audio"),
        (made(&format!("{PICTURE} -c:v mpeg4 -map 1"), "mute.mp4"), "no sound track"),
        (made("-c:a ac3 -ar 48000", "a.mkv"), "in AC-3, which is not supported. Convert it"),
        (made("-c:a eac3 -ar 48000", "a.mp4"), "in E-AC-3"),
        (made("-ar 48000", "a.ac3"), "AC-3 files"),
        (made("", "a.mp2"), "in MP2"),
        (made("-c:a libgsm_ms -ar 8000", "a.wav"), "in GSM 6.10"),
        (made("-c:a libgsm_ms -ar 8000", "a.mka"), "in GSM 6.10"),
        (made("-c:a libgsm -ar 8000", "a.mov"), "in GSM 6.10"),
        (made("-c:a g722", "a.wav"), "in G.722"),
        (made("-c:a g726 -ar 8000", "a.wav"), "in G.726"),
        (made("-c:a mp3", "a.wav"), "in MP3 inside WAV"),
        (made("-c:a adpcm_ima_qt", "a.aiff"), "in Apple's IMA ADPCM"),
        (made("", "a.spx"), "in Speex"),
        ([&wav[..20], b"\x34\x12", &wav[22..]].concat(), "in the WAV format 0x1234"),
        (made("-c:a aac", "a.ts"), "MPEG-TS files are not supported"),
        (made("", "a.avi"), "AVI files are not supported"),
        (made("-ar 4000", "a.wav"), "4000 Hz"),
        ([&wav[..22], &[0xff; 2], &wav[24..]].concat(), "65535 channels"),
        ([b"junk", &wav[..22], &[0xff; 2], &wav[24..]].concat(), "65535 channels"),
    ] {
        let cause = cause(heard(&bytes));
        assert!(cause.contains(expected), "{cause}");
    }
    assert!(cause(heard_from_pipe(&made("", "index-last.m4a"))).contains("path"));
    assert!(cause(heard(&made("", "index-last.m4a")[..9_000])).contains("cut off"));
    assert!(cause(Recording::open("/").and_then(listen)).contains("directory"));
}

#[test]
fn every_g711_code_decodes_as_in_a_wav_file() {
    let codes: Vec<u8> = (0..=255).collect();
    for encoding in [Encoding::Mulaw, Encoding::Alaw] {
        let mut file = made(&format!("-c:a pcm_{encoding} -t 0.016"), "a.wav");
        file.splice(file.len() - 256.., codes.clone());
        let mut ours = Vec::new();
        PcmDecoder::new(Format::new(encoding, 16_000, 1).unwrap()).push(&codes, &mut ours);
        assert_eq!(Recording::from_bytes(file).unwrap().read().unwrap(), Some(&ours[..]));
    }
}
