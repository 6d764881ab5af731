use std::collections::BTreeMap;

use super::*;
use crate::transcriber::whisper::Whisper;

/// The publishers' transcript, each utterance's words spread evenly over it, with who said them.
fn transcript() -> Value {
    let mut words = Vec::new();
    for utterance in fs::read_to_string(fetched("sample/sample.stm")).unwrap().lines() {
        let fields = Vec::from_iter(utterance.split_whitespace());
        let [start, end] = [3, 4].map(|field| fields[field].parse::<f64>().unwrap());
        let time = |n: usize| start + (end - start) * n as f64 / (fields.len() - 5) as f64;
        words.extend(fields[5..].iter().enumerate().map(
            |(n, word)| json!({"word": word, "start": time(n), "end": time(n + 1), "by": fields[2]}),
        ));
    }
    words.into()
}

/// Who, by the publishers' labels, speaks for most of this time. Nobody if any of it is overlap.
fn sole_speaker(start: &Value, end: &Value) -> Option<String> {
    let [start, end] = [start, end].map(|time| (time.as_f64().unwrap() * 1e3) as u64);
    let (truth, mut talk) = (call_turns(), BTreeMap::<String, u64>::new());
    for instant in start..end.max(start + 1) {
        match Vec::from_iter(truth.iter().filter(|t| (t.start..t.end).contains(&instant)))[..] {
            [] => {}
            [turn] => *talk.entry(turn.speaker.clone()).or_default() += 1,
            _ => return None,
        }
    }
    talk.into_iter().max_by_key(|&(_, time)| time).map(|(speaker, _)| speaker)
}

/// Checks pairs of who said a word and whom it was given to, under the better of the two mappings.
fn check(what: &str, pairs: Vec<(String, &Value)>) {
    let right = |one: &str, other: &str| {
        let expected = |truth: &String| if *truth == pairs[0].0 { one } else { other };
        pairs.iter().filter(|(truth, given)| *given == expected(truth)).count()
    };
    let (right, all) = (right("S1", "S2").max(right("S2", "S1")), pairs.len());
    println!("{what}: {right} of {all} words outside overlap have the right speaker");
    assert!(all >= 50 && right * 100 >= all * 95, "{right} of {all}: {pairs:?}");
}

#[test]
fn with_the_calls_own_transcript_over_http_and_on_the_command_line() {
    let daemon = Daemon::start();
    daemon.label("call/audio", &s16le(&call(0.0..30.0)));
    let ask =
        |query| daemon.send_json("POST", &format!("/v1/streams/call/words{query}"), transcript());
    let reply = ask("").json();
    let words = reply["words"].as_array().unwrap();
    let alone = words.iter().filter(|word| sole_speaker(&word["start"], &word["end"]).is_some());
    check("transcript", alone.map(|word| (word["by"].to_string(), &word["speaker"])).collect());
    let added = ["speaker", "name", "speaker_confidence"];
    for (mut word, sent) in words.iter().cloned().zip(transcript().as_array().unwrap()) {
        word.as_object_mut().unwrap().retain(|key, _| !added.contains(&&**key));
        assert_eq!(word, *sent);
    }

    // As Windows PowerShell redirects it.
    let utf16 = format!("\u{feff}{:#}", transcript());
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let run = |format| {
        let mut run = diarized();
        run.arg("run").arg(call_path()).arg("--words").arg(file.path()).args(["--format", format]);
        run
    };
    assert_eq!(succeeds(&mut run("srt")), ask("?format=srt").text);
    assert!(fails(&mut run("rttm")).contains("RTTM holds no words"));
    fs::write(&file, r#"{"text":"Hello?"}"#).unwrap();
    assert!(fails(&mut run("text")).contains("ask the transcriber for word times"));
}

#[test]
fn with_whisper_cpps_own_words_and_times() {
    let Some(whisper) = Whisper::start() else { return };
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "-F", "response_format=verbose_json", "-F"]);
    curl.arg(format!("file=@\"{}\"", call_path().display()));
    let heard = succeeds(curl.arg(format!("{}/audio/transcriptions", whisper.url)));
    let daemon = Daemon::start();
    daemon.label("call/audio", &s16le(&call(0.0..30.0)));
    daemon.send_json("POST", "/v1/streams/call/words?keep=true", heard).json();
    // Its tokens are whole words there.
    let reply = daemon.get("/v1/streams/call/transcript").json();
    let pairs =
        reply["words"].as_array().unwrap().iter().filter_map(|word| {
            Some((sole_speaker(&word["start"], &word["end"])?, &word["speaker"]))
        });
    check("whisper.cpp", pairs.collect());
}
