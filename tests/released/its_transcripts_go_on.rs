//! What a release left unfinished: speech that is owed its words, a correction that the tracker has
//! yet to learn, and meetings that a correction writes again.

use std::{collections::BTreeSet, path::Path};

use super::*;
use crate::transcriber::stand_in::{Answer, StandIn};

/// The first release kept no words.
const WITH_WORDS: &[Release] = RELEASES.split_at(1).1;

/// A stream's lines, as who said what from which whole second.
fn lines(daemon: &Daemon, id: &str) -> Vec<String> {
    let transcript = daemon.get(&format!("/v1/streams/{id}/transcript")).json();
    let lines = transcript["lines"].as_array().unwrap().iter().map(|line| {
        let [speaker, text] = ["speaker", "text"].map(|key| line[key].as_str().unwrap());
        format!("{:.0} {speaker}: {text}", line["start"].as_f64().unwrap().floor())
    });
    lines.collect()
}

#[test]
fn owed_speech_becomes_gaps_without_a_transcriber() {
    each(WITH_WORDS, |release| {
        let state = release.state();
        let daemon = Daemon::keeping_state_in(state.path(), "");
        let gaps = ["7 S2", "17 S1", "24 S1"].map(|it| format!("{it}: [not transcribed]"));
        let lines = lines(&daemon, "channels");
        assert_eq!((lines[0].as_str(), &lines[1..]), ("0 S1: Some words.", &gaps[..]));
    });
}

#[test]
fn the_channels_sender_goes_on_with_its_corrections_and_gets_the_owed_words() {
    each(WITH_WORDS, |release| {
        let header = ("content-type", "application/json".into());
        let answer = Answer::Fixed(200, header, json!({"text": "Owed."}).to_string());
        let (state, transcriber) = (release.state(), StandIn::start(answer));
        let config = format!("transcriber.url = {:?}", transcriber.url);
        let daemon = Daemon::keeping_state_in(state.path(), &config);
        let options =
            "channels=2&multichannel=true&channel_names=Me,&min_speakers=2&separation=0.6";
        let mut sender = daemon
            .socket(&format!("channels/audio?{options}&transcribe=true&rewind=true&resume=true"));
        let from = sender.until("snapshot")["received"].as_f64().unwrap();

        // What record.py sent.
        let said = [(0, 11.0..14.5), (1, 21.8..27.8), (1, 11.0..14.5), (0, 18.6..21.1)];
        let frames = said.into_iter().flat_map(|(channel, seconds)| {
            let samples = call(seconds).into_iter().chain([0.0; 64_000]);
            samples.flat_map(move |it| if channel == 0 { [it, 0.0] } else { [0.0, it] })
        });
        sender.send(&s16le(&Vec::from_iter(frames.skip(2 * (from * 16e3).round() as usize))));
        sender.end();

        let reply = daemon.get("/v1/streams/channels/turns").json();
        assert_eq!(reply["names"], json!({"S1": "Me", "S2": "Sheila"}));
        let turns = turns_of(&reply);
        let at = |time| turns.iter().find(|turn| (turn.start..turn.end).contains(&time)).unwrap();
        let speakers = [2_000, 8_000, 9_250, 19_000, 26_000].map(|time| at(time).speaker.as_str());
        assert_eq!(speakers, ["S1", "S2", "S4", "S1", "S1"]);
        assert_eq!(
            lines(&daemon, "channels"),
            ["0 S1: Some words.", "7 S2: [not transcribed]", "17 S1: Owed.", "24 S1: Owed."]
        );
    });
}

#[test]
fn a_correction_writes_a_meetings_files_again_under_their_names() {
    each(WITH_WORDS, |release| {
        let (state, folder) = (release.state(), TempDir::new().unwrap());
        let names = |folder: &Path| {
            let entries = fs::read_dir(folder).unwrap();
            BTreeSet::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()))
        };
        let filed = names(&release.path("meetings"));
        for name in &filed {
            fs::copy(release.path("meetings").join(name), folder.path().join(name)).unwrap();
        }
        let daemon = Daemon::with("", |serve| {
            serve.env("DIARIZED_STATE_DIR", state.path()).arg("--meetings-dir").arg(folder.path())
        });
        daemon
            .send_json("PATCH", "/v1/streams/uploaded/speakers/S2", json!({"name": "Ann"}))
            .json();

        let now = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
        let renamed =
            |name: &str| release.text(&format!("meetings/{name}")).replace("Sheila", "Ann");
        let uploaded = Vec::from_iter(filed.iter().filter(|name| name.contains("_uploaded.")));
        let [json, others @ ..] = &uploaded[..] else { panic!("{filed:?}") };
        eventually("the meeting's files", || now(json).contains("Ann").then_some(()));
        assert!(holds(&now(json).parse().unwrap(), &renamed(json).parse().unwrap()));
        assert_eq!(others.len(), 3);
        others.iter().for_each(|name| assert_eq!(now(name), renamed(name)));
        assert_eq!(names(folder.path()), filed);
    });
}
