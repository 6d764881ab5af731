//! Samples written in each transcriber's form, all of the same few words.

use serde_json::{Value, json};

use crate::{
    diarize::Millis,
    protocol::Problem,
    words::{Format, Passage, Transcript, tests::turns},
};

const WORDS: [(&str, f64, f64); 4] =
    [("Hi,", 1.0, 1.4), ("there.", 1.4, 2.0), ("Yes,", 5.0, 5.5), ("Ann?", 5.5, 6.0)];
const TEXT: &str = "Hi, there. Yes, Ann?";
const LINES: &str = "S1: Hi, there.\nS2: Yes, Ann?\n";

type Shape = fn(&str, f64, f64) -> Value;

fn write(body: impl AsRef<[u8]>, format: Format) -> Result<String, Problem> {
    let labels = turns(&[(1, 0.9, 2.1), (2, 4.9, 6.1)]);
    Transcript::parse(body.as_ref(), None, 100)?.attribute(&labels, format)
}

fn script(body: impl ToString) -> String {
    let body = body.to_string();
    let reply = write(&body, Format::Json).unwrap_or_else(|problem| panic!("{problem}: {body}"));
    assert!(reply.parse::<Value>().unwrap()["words"][0]["speaker"].is_string(), "{reply}");
    write(body, Format::Text).unwrap()
}

/// Some of the words, each as `shape` has it.
fn each(some: std::ops::Range<usize>, shape: impl Fn(&str, f64, f64) -> Value) -> Value {
    WORDS[some].iter().map(|&(word, start, end)| shape(word, start, end)).collect()
}

fn bare(word: &str) -> String {
    word.trim_end_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
}

fn plain(word: &str, start: f64, end: f64) -> Value {
    json!({"word": word, "start": start, "end": end})
}

fn unpunctuated(word: &str, start: f64, end: f64) -> Value {
    plain(&bare(word), start, end)
}

fn millis(seconds: f64) -> u64 {
    (seconds * 1e3).round() as u64
}

fn log<const N: usize>(messages: [Value; N]) -> String {
    messages.map(|message| format!("{message}\n")).concat()
}

/// A word, and then its punctuation as an item of its own.
fn with_marks(word: impl Fn(&str, f64, f64) -> Value, mark: impl Fn(&str, f64) -> Value) -> Value {
    let both = |&(text, start, end): &(&str, f64, f64)| {
        let (letters, last) = text.split_at(text.len() - 1);
        [word(letters, start, end), mark(last, end)]
    };
    WORDS.iter().flat_map(both).collect()
}

#[test]
fn every_format_has_its_keys_and_its_unit() {
    let assembly =
        |w: &str, s, e| json!({"text": w, "start": millis(s), "end": millis(e), "confidence": 1});
    let google = |w: &str, s, e| json!({"word": w, "startTime": format!("{s}s"), "endTime": format!("{e}s")});
    let ticks = |keys: [&'static str; 3], unit: f64| {
        each(0..4, |w, s, e| json!({keys[0]: bare(w), keys[1]: s * unit, keys[2]: (e - s) * unit}))
    };
    let token = |w: &str, s, e| json!({"text": format!(" {w}"), "offsets": {"from": millis(s), "to": millis(e)}});
    let mut tokens = each(0..4, token);
    tokens.as_array_mut().unwrap().insert(0, json!({"text": "[_BEG_]"}));
    let aws = with_marks(
        |w, s, e| json!({"start_time": s.to_string(), "end_time": e.to_string(), "alternatives": [{"content": w}]}),
        |mark, _| json!({"type": "punctuation", "alternatives": [{"content": mark}]}),
    );
    let speechmatics = with_marks(
        |w, s, e| json!({"type": "word", "start_time": s, "end_time": e, "alternatives": [{"content": w}]}),
        |mark, at| json!({"attaches_to": "previous", "start_time": at, "end_time": at, "alternatives": [{"content": mark}]}),
    );
    let spaced = WORDS.iter().flat_map(|&(w, s, e)| {
        [
            json!({"text": w, "start": s, "end": e}),
            json!({"text": " ", "start": e, "end": e + 3.0, "type": "spacing"}),
        ]
    });
    let bodies = [
        json!({"text": TEXT, "words": each(0..4, unpunctuated)}),
        json!({"text": TEXT, "words": Value::from_iter(spaced)}),
        json!({"transcription": {"words": each(0..4, |w, s, e| json!({"word": w, "timestamp": [s, e]}))}}),
        json!({"transcription": [{"text": format!(" {TEXT}"), "offsets": {"from": 1000, "to": 6000}, "tokens": tokens}]}),
        json!({"status": "completed", "text": TEXT, "words": each(0..4, assembly)}),
        json!({"results": {"transcripts": [{"transcript": TEXT}], "items": aws}}),
        json!({"results": {"transcripts": [], "channel_labels": {"channels": [{"channel_label": "ch_0", "items": aws}]}}}),
        json!({"format": "2.9", "results": speechmatics}),
        json!({"results": [{"alternatives": [{"transcript": TEXT, "words": each(0..4, google)}]},
                           {"alternatives": [{"words": each(0..4, google)}]}]}),
        json!({"RecognitionStatus": "Success", "NBest": [{"Display": TEXT, "Words": ticks(["Word", "Offset", "Duration"], 1e7)}]}),
        json!({"recognizedPhrases": [{"nBest": [{"display": TEXT, "words": ticks(["word", "offsetInTicks", "durationInTicks"], 1e7)}]}]}),
        json!({"combinedPhrases": [], "phrases": [{"text": TEXT, "words": ticks(["text", "offsetMilliseconds", "durationMilliseconds"], 1e3)}]}),
        json!({"word": each(0..4, plain), "segment": [], "char": []}),
        json!({"text": TEXT, "timestamp": {"word": each(0..4, unpunctuated)}}),
        json!({"text": TEXT, "tokens": ["▁Hi", ",", "▁the", "re.", "▁Yes,", "▁Ann?"], "timestamps": [1, 1.3, 1.4, 1.7, 5, 5.5], "words": []}),
        json!({"monologues": [{"terms": each(0..2, unpunctuated)}, {"terms": each(2..4, unpunctuated)}], "text": ["Hi, there.", "Yes, Ann?"]}),
    ];
    let texts = [
        format!(r#"{{"words":{},"info":{{"most":Infinity,"least":-Infinity,"p":NaN,"s":"\"NaN"}}}}"#, each(0..4, plain)),
        "\u{feff}1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>Hi,</i>\r\nthere.\r\n2\r\n00:00:05,000 --> 00:00:06,000\r\n{\\an8}Yes, Ann?".into(),
        "WEBVTT\n\nNOTE made up\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Bo>Hi,&nbsp;there.\n\n00:05.0 --> 00:06.0\nYes, Ann?\n".into(),
        "[00:00:01.000 --> 00:00:02.000]   Hi, there.\n[00:00:05.000 --> 00:00:06.000]   Yes, Ann?\n".into(),
        WORDS.iter().fold(";; made up\n".into(), |all, (w, s, e)| format!("{all}call 1 {s} {} {w} 0.9\n", e - s)),
    ];
    for body in bodies.iter().map(Value::to_string).chain(texts) {
        assert_eq!(script(&body), LINES, "{body}");
    }
}

#[test]
fn a_result_that_is_sent_again_counts_once() {
    let flux = |turn: u8, some| json!({"type": "TurnInfo", "turn_index": turn, "words": each(some, plain)});
    let untimed = json!({"type": "TurnInfo", "turn_index": 1, "audio_window_start": 5, "audio_window_end": 6,
        "words": each(2..4, |word, _, _| json!({"word": word}))});
    let assembly = |turn: u8, some| {
        let words = each(some, |w, s, e| json!({"text": w, "start": millis(s), "end": millis(e)}));
        json!({"type": "Turn", "turn_order": turn, "words": words})
    };
    let segment = |text, start, end, completed| json!({"text": text, "start": start, "end": end, "completed": completed});
    let first = segment("Hi, there.", "1.0", "2.0", true);
    let speechmatics = |message: &str, some| {
        let item = |w: &str, s, e| json!({"start_time": s, "end_time": e, "alternatives": [{"content": w}]});
        json!({"message": message, "results": each(some, item)})
    };
    let aws = |is_partial: bool, some| {
        let items = each(some, |w, s, e| json!({"Content": w, "StartTime": s, "EndTime": e}));
        json!({"Transcript": {"Results": [{"IsPartial": is_partial, "Alternatives": [{"Items": items}]}]}})
    };
    let sherpa = |segment: u8, began: u8, tokens: &[&str]| json!({"segment": segment, "start_time": began, "tokens": tokens, "timestamps": &[1.0, 1.5][..tokens.len()]});
    for body in [
        log([json!({"type": "Connected"}), flux(0, 0..1), flux(0, 0..2), flux(1, 2..3), untimed]),
        log([
            json!({"type": "Begin"}),
            assembly(0, 0..1),
            assembly(0, 0..2),
            assembly(0, 0..2),
            assembly(1, 2..4),
        ]),
        log([
            json!({"uid": "u", "message": "SERVER_READY"}),
            json!({"uid": "u", "segments": [segment("High", "0.9", "1.4", false)]}),
            json!({"uid": "u", "segments": [first, segment("Yes", "5.0", "5.5", false)]}),
            json!({"uid": "u", "segments": [first, segment("Yes, Ann?", "5.0", "6.0", false)]}),
        ]),
        log([
            speechmatics("AddPartialTranscript", 0..3),
            speechmatics("AddTranscript", 0..2),
            speechmatics("AddPartialTranscript", 2..4),
            json!({"message": "EndOfTranscript"}),
        ]),
        log([aws(true, 0..1), aws(false, 0..2), aws(true, 2..3), aws(false, 2..4)]),
        log([
            sherpa(0, 0, &[" Hi,"]),
            sherpa(0, 0, &[" Hi,", " there."]),
            sherpa(1, 4, &[" Yes,", " Ann?"]),
        ]),
    ] {
        assert_eq!(script(&body), LINES, "{body}");
    }
}

#[test]
fn tokens_are_spelled_as_the_transcribers_own_text_is() {
    for (tokens, text, expected) in [
        (&[" 3", ".5", "%"][..], " 3.5%", None),
        (&[" In", "ge", "borg", "."], " Ingeborg.", None),
        (
            &["在", "20", "31", "年用", "K", "ot", "lin", "的,", "很好"],
            "在2031年用Kotlin的,很好",
            None,
        ),
        (&["well", "known", "he", "said", "ça", "va"], "«Well-known», he said: \"Ça va ?\"", None),
        (&["rock", "&", "roll"], "Rock & roll!", None),
        // Words that the text lacks stay, and those that only the text has are not added.
        (
            &["it", "is", "twenty", "dollars", "you", "know"],
            "It is $20, you know.",
            Some("It is twenty dollars you know."),
        ),
        (&["um", "a", "about", "then"], "About then.", Some("um A about then.")),
        (&["the", "end"], "Not the start, but the end. And more.", Some("the end.")),
        (&["Hello,", "you."], "hello you", Some("Hello, you.")),
        (&["other", "words"], "Nothing alike.", Some("other words")),
    ] {
        let words = Value::from_iter(tokens.iter().map(|token| plain(token, 1.0, 2.0)));
        let lines =
            script(json!({"segments": [{"start": 1, "end": 2, "text": text, "words": words}]}));
        assert_eq!(lines, format!("S1: {}\n", expected.unwrap_or(text.trim())));
    }
    // One segment that WhisperX could not align says nothing of the others' spaces.
    let segments = json!([
        {"start": 1, "end": 2, "text": " Hi, there.", "words": each(0..2, plain)},
        {"start": 5, "end": 5.2, "text": " Oh.", "words": []},
        {"start": 5, "end": 6, "text": "Yes, Ann?", "words": each(2..4, plain)},
    ]);
    assert_eq!(script(segments), "S1: Hi, there.\nS2: Oh. Yes, Ann?\n");
}

#[test]
fn tokens_that_are_parts_of_a_character_are_mended_and_other_bad_bytes_refused() {
    let segment = |text: &[u8], cuts: &[usize]| {
        let timed = |text: &[u8], rest: &str| {
            [br#"{"offsets":{"from":1000,"to":2000},"text":""#, text, b"\"", rest.as_bytes()]
                .concat()
        };
        let tokens = Vec::from_iter(cuts.windows(2).map(|cut| timed(&text[cut[0]..cut[1]], "}")));
        write(
            [timed(text, r#","tokens":["#), tokens.join(&b','), b"]}".into()].concat(),
            Format::Text,
        )
    };
    for (text, cuts) in [
        ("梯子在哪", &[0, 2, 3, 12][..]),
        ("梯子在哪", &[0, 3, 4, 9, 11, 12]),
        (" да ёж.", &[0, 5, 7, 8, 11]),
    ] {
        assert_eq!(
            segment(text.as_bytes(), cuts),
            Ok(format!("S1: {}\n", text.trim())),
            "{cuts:?}"
        );
    }
    assert!(segment(b"Gr\xfc\xdfe", &[0, 5]).unwrap_err().message.contains("not UTF-8"));
}

#[test]
fn words_without_times_or_on_another_clock_take_their_segments() {
    let without_silences = |w: &str, s: f64, e: f64| {
        plain(w, s - if s < 3.0 { 1.0 } else { 4.0 }, e - if s < 3.0 { 1.0 } else { 4.0 })
    };
    let shapes: [Shape; 3] = [
        without_silences,
        |word, _, _| json!({"word": word}),
        |word, _, _| plain(word, -0.01, -0.01),
    ];
    for shape in shapes {
        let segments = json!([{"start": 1, "end": 2, "words": each(0..2, shape)}, {"start": 5, "end": 6, "words": each(2..4, shape)}]);
        assert_eq!(script(segments), LINES);
    }
}

#[test]
fn what_a_format_leaves_in_doubt_is_refused() {
    for (body, cause) in [
        (
            r#"{"chunks":[{"text":"a","timestamp":[20,29]},{"text":"b","timestamp":[1,3]}]}"#,
            "start again",
        ),
        (r#"{"tokens":["a","b"],"timestamps":[1]}"#, "1 times are for 2 tokens"),
        (
            r#"{"results":[{"alternatives":[{"transcript":"a"}],"resultEndTime":"1s"}]}"#,
            "enableWordTimeOffsets",
        ),
        ("1\n00:00:01,000 --> soon\nHi", "in line 2"),
        ("1\n0:01,0 --> 0:02,0\nHi\n\nthere\n\n2\n0:03,0 --> 0:04,0\nHo", "in line 5"),
        ("WEBVTT\n\n0:01.0 -> 0:02.0\nHi\n\n0:03.0 --> 0:04.0\nHo", "in line 3"),
        ("a 1 0 1 hi\nb 1 0 1 ho", "another recording"),
        ("a 1 0 1 hia 1 1 1 ho", "run together"),
        ("10:01,0 --> 0:02,0 Hi20:03,0 --> 0:04,0 Ho", "run together"),
        ("Hi there.", "not JSON, SRT, WebVTT or CTM"),
    ] {
        let problem = write(body, Format::Text).unwrap_err();
        assert!(problem.message.contains(cause), "{problem}");
    }
}

#[test]
fn a_reply_is_brought_into_its_speech_and_spread_if_it_has_no_word_times() {
    let read = |reply: Value| {
        let speech = Millis(11_000)..Millis(13_000);
        let passage = Passage::of_reply(reply.to_string().as_bytes(), Millis(10_000), speech, None);
        let words = passage.unwrap().words.into_iter();
        Vec::from_iter(words.map(|word| format!("{} {} {}", word.start.0, word.end.0, word.text)))
    };
    let spread = ["11000 11500 Oh", "11500 13000 hello."];
    assert_eq!(read(json!({"text": " Oh hello.\n"})), spread);
    assert_eq!(read(json!({"segments": [{"text": "Oh hello.", "start": 0, "end": 30}]})), spread);
    let words = json!([plain("oh", 0.5, 1.2), plain("hello", 3.5, 4.0)]);
    assert_eq!(
        read(json!({"text": "Oh hello.", "words": words})),
        ["11000 11200 Oh", "12980 13000 hello."]
    );
    assert_eq!(read(json!({"text": ""})), [""; 0]);
}
