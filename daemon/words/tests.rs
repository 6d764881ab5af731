use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;
use crate::{
    diarize::{SpeakerId, Turn},
    protocol::Code,
};

/// A live stream, labelled to 20 s, with turns of `(speaker, start, end)`.
pub fn turns(spans: &[(u32, f64, f64)]) -> Turns {
    let turn = |&(speaker, start, end): &(u32, f64, f64)| Turn {
        speaker: SpeakerId(speaker),
        start: Millis::from_seconds(start),
        end: Millis::from_seconds(end),
    };
    Turns {
        turns: spans.iter().map(turn).collect(),
        seq: 1,
        labelled: Millis(20_000),
        ..Turns::default()
    }
}

fn write(json: impl ToString, turns: &Turns, format: Format) -> Result<String, Problem> {
    Transcript::parse(json.to_string().as_bytes(), None, 100)?.attribute(turns, format)
}

fn list(words: &[(&str, f64, f64)]) -> Value {
    words
        .iter()
        .map(|(word, start, end)| json!({"word": word, "start": start, "end": end}))
        .collect()
}

fn script(words: &[(&str, f64, f64)], turns: &Turns) -> String {
    write(list(words), turns, Format::Text).unwrap()
}

#[test]
fn every_transcribers_shape_gives_the_same_lines() {
    let [hi, there, yes] = [("Hi", 1.0, 1.4), ("there.", 1.4, 2.0), ("Yes?", 5.0, 5.5)];
    let (first, second, all) = (list(&[hi, there]), list(&[yes]), list(&[hi, there, yes]));
    let wrong = list(&[("High", 1.0, 1.4)]);
    let live = |words: &Value, is_final| {
        json!({"type": "Results", "start": 0, "duration": 3, "is_final": is_final,
               "channel": {"alternatives": [{"transcript": "…", "words": words}]}})
    };
    let log = |values: &[Value]| values.iter().map(|value| format!("{value:#}\r\n")).collect();
    let shapes = [
        all.clone(),
        json!([{"text": "Hi there.", "start": 1, "end": 2, "channel": 0}, {"text": "Yes?", "start": "5", "end": "5.5"}]),
        // Whisper: with and without words, OpenAI's service, WhisperX, Transformers, whisper.cpp.
        json!({"text": "…", "segments": [
            {"text": "…", "start": 1, "end": 2, "words": list(&[(" Hi", 1.0, 1.4), (" there", 1.4, 2.0), (".", 2.0, 2.0)])},
            {"text": " Yes?", "start": 5, "end": 6, "tokens": [1, 2], "words": []}]}),
        json!({"text": "…", "words": null, "segments": [
            {"text": " Hi there.", "start": 1, "end": 2}, {"text": " Yes?", "start": 5, "end": 6}]}),
        json!({"text": "…", "duration": 6, "words": all, "segments": [{"text": "…", "start": 0, "end": 6}]}),
        json!({"segments": [{"start": 1, "end": 2, "words": [first[0], {"word": "there."}]},
                            {"start": 5, "end": 6, "words": [{"word": "Yes?"}]}]}),
        json!({"text": "…", "chunks": [{"text": " Hi there.", "timestamp": [1, 2]}, {"text": " Yes?", "timestamp": [5, null]}]}),
        json!({"result": {"language": "en"}, "transcription": [
            {"text": " Hi there.", "offsets": {"from": 1000, "to": 2000}}, {"text": " Yes?", "offsets": {"from": 5000, "to": 6000}}]}),
        // Deepgram: two channels, the later one first, and a live result.
        json!({"metadata": {"channels": 2}, "results": {"channels": [
            {"alternatives": [{"words": [{"word": "yes", "punctuated_word": "Yes?", "start": 5, "end": 5.5}]}]},
            {"alternatives": [{"words": first}, {"words": wrong}]}]}}),
        live(&all, false),
        // Vosk.
        json!({"result": all, "text": "…"}),
        json!([{"is_final": false, "words": wrong}, {"is_final": true, "words": all}]),
        json!({"partial": "…", "partial_result": all}),
        json!([{"alternatives": [{"result": first, "text": "…"}, {"result": wrong}]}, {"text": ""}, {"result": second}]),
    ];
    let logs: [String; 2] = [
        log(&[
            live(&wrong, false),
            json!({"type": "SpeechStarted", "channel": [0, 1]}),
            live(&first, true),
            live(&second, false),
            json!({"type": "Metadata", "channels": 1}),
        ]),
        log(&[
            json!({"partial": "hi"}),
            json!({"partial": "high", "partial_result": wrong}),
            json!({"result": first}),
            json!({"result": second}),
            json!({"text": ""}),
        ]),
    ];
    let turns = turns(&[(1, 0.9, 2.1), (2, 4.9, 6.0)]);
    for shape in shapes.iter().map(Value::to_string).chain(logs) {
        let text = write(&shape, &turns, Format::Text);
        assert_eq!(text.as_deref(), Ok("S1: Hi there.\nS2: Yes?\n"), "{shape}");
    }
    for silence in ["[]", r#"{"text":""}"#, r#"{"text":"","segments":[]}"#, r#"{"words":[ ]}"#] {
        assert_eq!(write(silence, &turns, Format::Text).as_deref(), Ok(""), "{silence}");
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place_and_cause() {
    let in_millis = list(&[("one", 240.0, 560.0), ("two", 560.0, 900.0)]).to_string();
    for (json, cause) in [
        (" ", "the words are missing"),
        ("[{\"word\":", "not JSON: EOF"),
        ("{}", "expected a list"),
        (r#"["hi"]"#, "expected a list"),
        (r#"{"text":"hi"}"#, "ask the transcriber for word times"),
        ("[{\"word\":\"a\",\"start\":0,\"end\":1},\n{\"word\":\"b\"}]", "word 2, in line 2"),
        (r#"[{"word":"a","start":1}]"#, "needs `start` and `end`"),
        (r#"[{"word":"a","start":"1,5","end":2}]"#, r#"`"1,5"`: a time is a number"#),
        (r#"[{"word":"a","start":"NaN","end":1e999}]"#, "a time is a number"),
        (r#"[{"word":"a","start":2,"end":1}]"#, "before their start"),
        (r#"[{"word":7,"start":1,"end":2}]"#, "a word is a string"),
        (r#"[{"word":"a","start":1,"start":3,"end":4}]"#, "given twice"),
        (&("[".repeat(99) + &"]".repeat(99)), "nested too deeply"),
        (&in_millis, "milliseconds"),
        (&list(&[("Hi there", 240.0, 760.0), ("Yes?", 800.0, 990.0)]).to_string(), "milliseconds"),
        (&list(&[("Привет", 240.0, 560.0), ("всем", 560.0, 900.0)]).to_string(), "milliseconds"),
        (&list(&[("a", 1.0, 1.0), ("b", 1.0, 1.0)]).to_string(), "no word has a length"),
        (r#"{"text":"hello there","segments":[]}"#, "time"),
    ] {
        let problem = write(json, &turns(&[]), Format::Json).unwrap_err();
        assert!(problem.code == Code::BadRequest && problem.message.contains(cause), "{problem}");
    }
    let many = |count| write(list(&vec![("a", 0.0, 1.0); count]), &turns(&[]), Format::Json);
    assert_eq!((many(100).is_ok(), many(101).unwrap_err().code), (true, Code::TooLarge));
}

#[test]
fn other_fields_come_back_as_they_were_written() {
    let word = r#""word":" a","start":1.50,"end":2e0,"id":123456789012345678901234567890,"x":{"speaker":[null]}"#;
    let sent = format!(r#"[{{"speaker":0,{word},"name":"old","speaker_confidence":7}}]"#);
    let transcript = Transcript::parse(sent.as_bytes(), Some(Offset::new(10.0)), 1).unwrap();
    let reply = transcript.attribute(&turns(&[(1, 1.0, 3.0), (2, 11.0, 13.0)]), Format::Json);
    let (words, lines) = reply.as_ref().unwrap().split_once(r#"}],"lines":"#).unwrap();
    let expected =
        format!(r#"{{"words":[{{{word},"speaker":"S2","name":null,"speaker_confidence":0."#);
    assert!(words.starts_with(&expected), "{words}");
    assert!(
        lines.starts_with(r#"[{"speaker":"S2","name":null,"start":11.5,"end":12.0,"text":"a""#)
    );
}

#[test]
fn a_word_in_a_pause_across_a_change_or_in_overlap_gets_the_sensible_speaker() {
    let turns = turns(&[(1, 1.0, 3.0), (2, 5.0, 8.0), (1, 8.0, 14.0), (2, 10.0, 11.0)]);
    for (start, end, speaker) in [
        (3.2, 3.5, "S1"),
        (4.5, 4.8, "S2"),
        (7.7, 8.1, "S2"),
        (7.9, 8.3, "S1"),
        (6.0, 6.0, "S2"),
        (10.2, 10.6, "S1"),
        (0.0, 19.0, "S1"),
    ] {
        assert_eq!(script(&[("a", start, end)], &turns), format!("{speaker}: a\n"), "at {start}");
    }
    // By its time alone `Right` would be the first speaker's.
    let early = [("so.", 7.0, 7.8), ("Right", 7.8, 8.1), ("then.", 8.1, 8.6)];
    assert_eq!(script(&early, &turns), "S2: so.\nS1: Right then.\n");
    // A sentence that runs into overlap stays with who began it, though the other's turn is longer.
    let turns = self::turns(&[(2, 1.0, 3.0), (1, 2.0, 9.0)]);
    let on = [("as", 1.2, 1.9), ("I", 2.1, 2.3), ("said.", 2.3, 2.9), ("No", 3.1, 3.5)];
    assert_eq!(script(&on, &turns), "S2: as I said.\nS1: No\n");
}

#[test]
fn a_speaker_is_less_sure_in_overlap_at_a_change_in_a_pause_and_in_a_short_turn() {
    let turns = turns(&[(1, 0.0, 8.0), (2, 5.0, 6.0), (2, 8.0, 12.0), (3, 17.0, 17.5)]);
    let words = [
        ("clear", 2.0, 2.3),
        ("both", 5.3, 5.6),
        ("edge", 7.8, 8.0),
        ("clear", 10.0, 10.3),
        ("pause", 13.0, 13.3),
        ("short", 17.1, 17.4),
        ("later", 30.0, 31.0),
    ];
    let reply: Value = write(list(&words), &turns, Format::Json).unwrap().parse().unwrap();
    for (word, (text, ..)) in reply["words"].as_array().unwrap().iter().zip(words) {
        let expected = match text {
            "clear" => 0.95..1.0,
            "later" => 0.0..0.01,
            _ => 0.3..0.8,
        };
        assert!(expected.contains(&word["speaker_confidence"].as_f64().unwrap()), "{word}");
    }
    let unsure =
        Value::from_iter(reply["lines"].as_array().unwrap().iter().map(|it| it["unsure"].clone()));
    assert_eq!(unsure, json!([[[6, 15]], [[6, 11]], [[0, 5]], null]));
}

#[test]
fn odd_times_of_real_transcribers_misplace_no_word() {
    let turns = turns(&[(1, 1.0, 3.0), (2, 3.0, 9.0)]);
    let parts = [
        (" in", 1.0, 2.0),
        (" Jer", 2.2, 3.0),
        ("sey", 3.0, 3.5),
        (".", 4.0, 0.4),
        (" So", 5.0, 6.0),
    ];
    assert_eq!(script(&parts, &turns), "S1: in Jersey.\nS2: So\n");
    let no_end = json!({"chunks": [{"text": " And so on, until the audio stops", "timestamp": [2.8, null]}]});
    assert!(write(no_end, &turns, Format::Text).unwrap().starts_with("S2"));
}

#[test]
fn words_outside_the_labels_have_no_speaker() {
    let mut turns = turns(&[(1, 5.0, 20.0)]);
    let words = [
        ("a", -9.0, -8.0),
        ("b", 1.0, 2.0),
        ("c", 19.8, 20.1),
        ("d", 20.2, 21.0),
        ("e", 30.0, 31.0),
    ];
    assert_eq!(script(&words, &turns), "?: a\nS1: b c\n?: d e\n");
    (turns.ended, turns.kept_from) = (true, Millis(5_000));
    assert_eq!(script(&words, &turns), "?: a b\nS1: c d\n?: e\n");
    assert_eq!(script(&words[1..2], &self::turns(&[])), "?: b\n");
}

#[test]
fn words_are_joined_as_their_script_and_transcriber_mean_them() {
    let joined = |words: &[&str]| {
        let words = Vec::from_iter(words.iter().map(|&word| (word, 1.0, 2.0)));
        script(&words, &turns(&[(1, 0.0, 9.0)]))
    };
    assert_eq!(joined(&[" A", " well", "-known", " 5", "%"]), "S1: A well-known 5%\n");
    assert_eq!(joined(&["今日", "は", "。", "OK", "then"]), "S1: 今日は。 OK then\n");
    assert_eq!(joined(&[" Здрав", "ств", "уйте", ",", " как", "?"]), "S1: Здравствуйте, как?\n");
    assert_eq!(joined(&["在", "2", "4", "年", "买", "P", "C", ","]), "S1: 在24年买PC,\n");
    assert_eq!(joined(&["a\r\n\r\nb", "", "\u{1b}[2J"]), "S1: a b [2J\n");
}

#[test]
fn subtitles_are_cut_to_size_and_keep_markup_as_text() {
    let mut turns = turns(&[(1, 0.0, 19.0)]);
    assert!(
        write(list(&[("a", 1.0, 2.0)]), &turns, Format::Vtt)
            .unwrap()
            .ends_with("\n<v S1>S1: a\n\n")
    );
    turns.names.insert(SpeakerId(1), "A & \"B\" <3".parse().unwrap());
    let words =
        list(&[("<i>", 1.0, 1.5), ("-->", 1.5, 2.0), ("x", 9.0, 9.0), ("y", 3725.0, 3726.0)]);
    let who = "A &amp; \"B\" &lt;3";
    assert_eq!(
        write(&words, &turns, Format::Vtt).unwrap(),
        format!(
            "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\n{who}: &lt;i&gt; --&gt;\n\n\
             00:00:09.000 --> 00:00:09.300\n{who}: x\n\n01:02:05.000 --> 01:02:06.000\n?: y\n\n"
        )
    );
    let srt = write(&words, &turns, Format::Srt).unwrap();
    let first =
        "1\n00:00:01,000 --> 00:00:02,000\nA & \"B\" <\u{2060}3: <\u{2060}i> -\u{2060}->\n\n2\n";
    assert!(srt.starts_with(first), "{srt}");

    let long =
        Vec::from_iter((0..90).map(|n| ("word", f64::from(n) / 5.0, f64::from(n + 1) / 5.0)));
    let srt = write(list(&long), &turns, Format::Srt).unwrap();
    assert!(srt.lines().all(|row| row.len() <= 84) && srt.matches("word").count() == 90, "{srt}");
}

#[test]
fn a_name_and_the_words_after_it_make_no_markup_together() {
    let mut turns = turns(&[(1, 0.0, 19.0)]);
    for (name, word, format, cue) in [
        ("a--", "hi", Format::Vtt, "<v a-- >a--: hi"),
        ("x<y", "a>b", Format::Srt, "x<\u{2060}y: a>b"),
        ("{x", "a}b", Format::Srt, "{\u{2060}x: a}b"),
        ("x<y", "hi", Format::Srt, "x<y: hi"),
    ] {
        turns.names.insert(SpeakerId(1), name.parse().unwrap());
        let file = write(list(&[(word, 1.0, 2.0)]), &turns, format).unwrap();
        assert_eq!(file.trim_end().lines().last(), Some(cue));
    }
}

#[test]
fn text_past_its_limit_is_refused_as_one_word_or_as_many() {
    for count in [1, 64] {
        let word = "&".repeat((1 << 20) / count + 1);
        let refusal = write(list(&vec![(&*word, 1.0, 2.0); count]), &turns(&[]), Format::Vtt);
        assert_eq!(refusal.unwrap_err().code, Code::TooLarge);
    }
}

#[test]
fn each_word_keeps_its_side_of_a_call() {
    let agent = [("How", 1.0, 2.0), ("can", 2.0, 3.0), ("I", 3.0, 4.0), ("help?", 4.0, 5.0)];
    let caller = [("Well,", 1.5, 2.4), ("hello.", 2.4, 3.2), ("My", 6.0, 7.0), ("bill.", 7.0, 9.0)];
    let result = |words: &[_]| json!({"alternatives": [{"words": list(words)}]});
    let live = |channel: u8, words: &[_], is_final: bool| json!({"channel_index": [channel, 2], "is_final": is_final, "channel": result(words)});
    let recorded = json!({"results": {"channels": [result(&agent), result(&caller)]}});
    let log = json!([
        live(0, &agent[..1], false),
        live(1, &caller[..1], false),
        live(0, &agent, false),
        live(1, &caller, true),
    ]);
    for body in [recorded, log] {
        // The labels have the overlap, miss it, or take both people for one.
        for (labels, other) in [
            (&[(1, 1.0, 5.0), (2, 1.5, 3.2), (2, 6.0, 9.0)][..], 2),
            (&[(1, 1.0, 5.0), (2, 6.0, 9.0)], 2),
            (&[(1, 1.0, 9.0)], 1),
        ] {
            let expected =
                format!("S1: How can I help?\nS{other}: Well, hello.\nS{other}: My bill.\n");
            assert_eq!(write(&body, &turns(labels), Format::Text).unwrap(), expected, "{labels:?}");
        }
        let reply: Value = write(&body, &turns(&[]), Format::Json).unwrap().parse().unwrap();
        let channels = |key: &str| {
            Value::from_iter(reply[key].as_array().unwrap().iter().map(|it| it["channel"].clone()))
        };
        assert_eq!(channels("words"), json!([0, 0, 0, 0, 1, 1, 1, 1]));
        assert_eq!(channels("lines"), json!([0, 1, 1]));
    }
    let mono = json!({"results": {"channels": [result(&agent)]}});
    assert!(!write(mono, &turns(&[]), Format::Json).unwrap().contains("channel"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_word_goes_to_someone_who_speaks_during_it_and_none_is_lost(
        edges in prop::collection::btree_set(0..2_000_u32, 2..40),
        spans in prop::collection::vec((0..1_900_u32, 1..100_u32), 0..60),
    ) {
        let edges = Vec::from_iter(edges.into_iter().map(|edge| f64::from(edge) / 100.0));
        let talk = edges.windows(2).zip(0..).filter(|(_, n)| n % 5 != 4);
        let talk = Vec::from_iter(talk.map(|(edge, n)| (1 + n % 4, edge[0], edge[1])));
        let word = |&(start, length): &(u32, u32)| ("w", f64::from(start) / 100.0, f64::from(start + length) / 100.0);
        let words = Vec::from_iter(spans.iter().map(word));
        let reply: Value = write(list(&words), &turns(&talk), Format::Json).unwrap().parse().unwrap();
        for (index, &(_, start, end)) in words.iter().enumerate() {
            let during = talk.iter().filter(|turn| turn.1 < end && start < turn.2);
            let during = Vec::from_iter(during.map(|turn| json!(SpeakerId(turn.0))));
            let speaker = &reply["words"][index]["speaker"];
            prop_assert!(speaker.is_string() && (during.is_empty() || during.contains(speaker)));
        }
        prop_assert_eq!(reply["lines"].to_string().matches('w').count(), words.len());
    }
}
