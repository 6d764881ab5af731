use diarized::audio::{Encoding, Format, PcmDecoder};

use crate::harness::*;

#[test]
fn every_encoding_rate_and_channel_count_gives_the_same_speech_at_the_same_times() {
    let daemon = Daemon::start();
    // Silence, a greeting, a pause, and talk up to the end.
    let excerpt = 5.5..9.5;
    let expected = final_turns(&daemon.label("plain/audio", &s16le(&call(excerpt.clone()))));
    assert!((1_000..2_500).contains(&expected[0].start), "{expected:?}");
    for (encoding, rate, channels) in
        [("f32le", 192_000, 8), ("s16le", 44_100, 2), ("mulaw", 8_000, 1), ("alaw", 11_025, 3)]
    {
        let audio = call_as(excerpt.clone(), &format!("-f {encoding} -ar {rate} -ac {channels}"));
        let route =
            format!("{encoding}/audio?encoding={encoding}&sample_rate={rate}&channels={channels}");
        // 4 s of the widest format is past the limit on one frame.
        let mut socket = daemon.socket(&route);
        audio.chunks(1_000_001).for_each(|frame| socket.send(frame));
        let events = socket.end();
        assert_eq!(events.last().unwrap()["time"], 4.0, "{route}");
        assert!(events.iter().all(|event| event["type"] != "warning"), "{route}: {events:?}");
        let error = der(&expected, &final_turns(&events));
        assert!(error < 15.0, "{route}: {error} % off");
    }
}

#[test]
fn speech_that_is_inverted_on_one_channel_is_labelled_alike_however_it_is_framed() {
    let daemon = Daemon::start();
    let speech = call(5.5..9.5);
    let expected = final_turns(&daemon.label("plain/audio", &s16le(&speech)));
    let stereo = s16le(&Vec::from_iter(speech.iter().flat_map(|&sample| [sample, -sample])));
    let [whole, cut] = [stereo.len(), 1_001].map(|size| {
        let mut socket = daemon.socket(&format!("{size}/audio?channels=2"));
        stereo.chunks(size).for_each(|frame| socket.send(frame));
        socket.end()
    });
    assert_eq!(numbered(&whole), numbered(&cut));
    let error = der(&expected, &final_turns(&whole));
    assert!(error < 5.0, "{error} % off");
}

#[test]
fn speech_between_spaced_microphones_is_mixed_to_exactly_the_mean() {
    let speech = call(6.0..30.0);
    // Up to a metre further from one than from the other.
    for delay in [4, 8, 16, 32, 48] {
        let frames = Vec::from_iter(speech.iter().zip(&speech[delay..]).map(|(&l, &r)| [l, r]));
        let (format, mut mix) = (Format::new(Encoding::F32le, 16_000, 2).unwrap(), Vec::new());
        PcmDecoder::new(format).push(&f32le(frames.as_flattened()), &mut mix);
        assert!(frames.iter().map(|[left, right]| (left + right) / 2.0).eq(mix), "{delay}");
    }
}

#[test]
fn a_skip_is_the_same_as_that_much_silence() {
    let daemon = Daemon::start();
    let speech = call_as(11.0..13.0, "-f s16le -ar 44100");
    let mut skipping = daemon.socket("skipped/audio?sample_rate=44100");
    skipping.skip(61.3);
    skipping.send(&speech);
    skipping.skip(0.7);
    let sent = [vec![0; 2 * 2_703_330], speech, vec![0; 2 * 30_870]].concat();
    let (skipped, sent) = (skipping.end(), daemon.label("sent/audio?sample_rate=44100", &sent));
    assert_eq!(numbered(&skipped), numbered(&sent));
    assert!((61_200..61_500).contains(&final_turns(&sent)[0].start), "{sent:?}");
    let hops = &daemon.get("/v1/status").json()["engine"]["hops"];
    assert_eq!(hops, 12, "only windows with sound in them are computed");
}
