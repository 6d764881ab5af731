use super::*;

const S1: Option<SpeakerId> = Some(SpeakerId(1));
const S2: Option<SpeakerId> = Some(SpeakerId(2));
const S3: Option<SpeakerId> = Some(SpeakerId(3));

/// A voice at this cosine to person 1's.
fn like_the_first(cosine: f32) -> Vec<f32> {
    let rest = (1.0 - cosine * cosine).sqrt();
    noise(1).zip(noise(2)).map(|(first, other)| cosine * first + rest * other).collect()
}

#[test]
fn a_hundred_speakers_get_ids_in_order_and_keep_them() {
    let mut talk = Talk::new(Settings::default());
    for person in (1..=100).chain([1, 64, 100, 37]) {
        assert_eq!(talk.say(&voice(person.into()), 4.0), Some(SpeakerId(person)));
    }
    assert_eq!(talk.kept(), Vec::from_iter(1..=100));
}

#[test]
fn past_the_limit_the_longest_silent_speaker_is_forgotten_but_keeps_their_turns() {
    let mut talk = Talk::new(Settings::default());
    for person in 1..=MAX_SPEAKERS as u64 + 1 {
        talk.say(&voice(person), 4.0);
    }
    let roster = talk.tracker.roster().speakers;
    assert_eq!((roster.len(), roster[0].id), (MAX_SPEAKERS, SpeakerId(2)));
    assert_eq!(talk.speaker_at(2.0), S1);
}

#[test]
fn a_newcomers_first_words_are_revised_within_seconds() {
    let mut talk =
        Talk::new(Settings { latency: Samples::from_millis(500), ..Settings::default() });
    talk.say(&voice(1), 10.0);
    talk.say(&voice(2), 1.5);
    let live = talk.changes.iter().find_map(|change| match *change {
        Change::SpeakerStart { speaker: SpeakerId(2), time } => Some(time.seconds()),
        _ => None,
    });
    assert!(live > Some(10.3), "the start came at {live:?}, and left nothing to revise");
    assert_eq!(talk.speaker_at(10.1), S2);
}

#[test]
fn odd_sounds_lose_their_turns_and_use_up_no_ids() {
    let mut talk = Talk::new(Settings::default());
    for odd in 10..20 {
        talk.say(&voice(1), 8.0);
        talk.say(&voice(odd), 1.0);
    }
    talk.say(&voice(1), 8.0);
    let tried = |c: &Change| matches!(c, Change::SpeakerStart { speaker: SpeakerId(2), .. });
    assert!(talk.changes.iter().any(tried), "no sound was odd enough for a trial");
    assert_eq!(talk.kept(), [1]);
    assert_eq!(talk.say(&voice(2), 5.0), S2);
}

#[test]
fn a_speaker_who_is_named_while_on_trial_keeps_the_id() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 8.0);
    talk.say(&voice(2), 1.0);
    talk.pause(1.0);
    assert_eq!(talk.tracker.voiceprints().count(), 1);
    talk.tracker.keep(SpeakerId(2));
    talk.say(&voice(1), 8.0);
    assert_eq!((talk.speaker_at(8.5), talk.say(&voice(3), 5.0)), (S2, S3));
}

#[test]
fn two_ids_that_prove_to_be_one_voice_are_merged_into_the_older() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 4.0);
    assert_eq!(talk.say(&like_the_first(0.4), 4.0), S2);
    talk.say(&like_the_first(0.8), 30.0);
    assert!(talk.changes.contains(&Change::Merge { from: SpeakerId(2), into: SpeakerId(1) }));
    assert_eq!(talk.kept(), [1]);
    assert_eq!(talk.say(&voice(3), 5.0), S3, "a merged id never returns");
}

#[test]
fn two_people_who_were_taken_for_one_are_split() {
    let mut talk = Talk::new(Settings::default());
    let (first, second) = (voice(1), like_the_first(0.4));
    // They begin by talking at once, which leaves a centroid between them.
    talk.say(&like_the_first(0.84), 3.0);
    for _ in 0..6 {
        talk.say(&first, 3.0);
        talk.say(&second, 3.0);
    }
    let labels = [4.5, 7.5, 34.5, 37.5].map(|at| talk.speaker_at(at));
    assert!(labels[0] != labels[1] && labels[..2] == labels[2..], "{labels:?}");
    assert_eq!(talk.kept(), [1, 2]);
}

#[test]
fn separation_decides_whether_similar_voices_are_two() {
    let speakers = [0.0, 1.0].map(|separation| {
        let mut talk = Talk::new(Settings { separation, ..Settings::default() });
        talk.say(&voice(1), 15.0);
        talk.say(&like_the_first(0.65), 15.0);
        talk.kept().len()
    });
    assert_eq!(speakers, [1, 2]);
}

#[test]
fn under_max_speakers_one_who_said_little_yields_to_one_who_says_much() {
    let mut talk = Talk::new(Settings { max_speakers: Some(2), ..Settings::default() });
    talk.say(&voice(1), 15.0);
    assert_eq!(talk.say(&voice(2), 3.0), S2);
    assert_eq!(talk.say(&voice(3), 20.0), S2);
    assert_eq!((talk.say(&voice(1), 4.0), talk.say(&voice(3), 4.0)), (S1, S2));
    talk.say(&voice(4), 30.0);
    assert_eq!(talk.kept(), [1, 2]);
}

#[test]
fn a_speaker_is_forgotten_only_after_the_set_silence() {
    let forget_after = Some(Samples::from_seconds(3_600.0));
    let mut talk = Talk::new(Settings { forget_after, ..Settings::default() });
    talk.say(&voice(1), 5.0);
    talk.pause(3_500.0);
    assert_eq!(talk.say(&voice(1), 5.0), S1);
    talk.pause(30.0 * 86_400.0);
    assert_eq!(talk.tracker.roster().speakers, []);
    assert_eq!(talk.tracker.workings(Millis(0)).workings.pages, []);
    assert_eq!((talk.say(&voice(1), 20.0), talk.speaker_at(2.0)), (S2, S1));
}

#[test]
fn a_resumed_tracker_knows_the_speakers_and_leaves_the_past_alone() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 5.0);
    talk.say(&voice(2), 5.0);
    talk.pause(10.0);
    let stored = serde_json::to_string(&talk.tracker.roster()).unwrap();
    talk.tracker =
        Tracker::resume(Settings::default(), serde_json::from_str(&stored).unwrap(), talk.end);
    let heard = [2, 3, 1].map(|person| talk.say(&voice(person), 5.0));
    assert_eq!((heard, talk.speaker_at(2.0), talk.speaker_at(7.0)), ([S2, S3, S1], S1, S2));
}

#[test]
fn the_state_stops_growing() {
    let mut talk = Talk::new(Settings::default());
    // Printing is the one way to weigh all of it, whatever fields it gains.
    let [early, late] = [(); 2].map(|()| {
        for turn in 0..200 {
            talk.say(&voice(turn % 4), 4.0);
        }
        format!("{:?}", talk.tracker).len() as f64
    });
    assert!(late < 1.02 * early, "from {early} to {late}");
}

#[test]
fn under_max_speakers_a_named_speaker_never_yields() {
    let mut talk = Talk::new(Settings { max_speakers: Some(2), ..Settings::default() });
    talk.say(&voice(1), 15.0);
    talk.say(&voice(2), 3.0);
    talk.tracker.keep(SpeakerId(2));
    talk.say(&voice(3), 20.0);
    let (_, centroid, _) = talk.tracker.voiceprints().last().unwrap();
    assert!(vector::dot(centroid, &vector::unit(&voice(2)).unwrap()) > 0.9);
}
