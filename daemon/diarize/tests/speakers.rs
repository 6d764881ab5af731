use super::*;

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
        assert_eq!(talk.say(&voice(person), 6.0), Some(SpeakerId(person as u32)));
    }
    talk.finish();
    let first = talk.roster.speakers.keys().next().copied();
    assert_eq!((talk.roster.speakers.len(), first, talk.speaker_at(2.0)), (MAX_SPEAKERS, S2, S1));
}

#[test]
fn a_newcomers_first_words_are_revised_as_soon_as_they_have_an_id() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 60.0);
    talk.say(&like_the_first(0.6), 4.0);
    let live = talk.changes.iter().find_map(|change| match *change {
        Change::SpeakerStart { speaker: SpeakerId(2), time } => Some(time.seconds()),
        _ => None,
    });
    assert!(live > Some(60.3), "the start came at {live:?}, and left nothing to revise");
    assert_eq!(talk.speaker_at(60.2), S2);
}

#[test]
fn the_id_of_a_false_start_never_goes_to_the_next_newcomer() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 8.0);
    assert_eq!(talk.say(&voice(10), 1.5), S2);
    talk.say(&voice(1), 30.0);
    assert_eq!(talk.say(&voice(2), 30.0), S3);
    assert!(talk.cosine(2, &voice(2)) < 0.3);
}

#[test]
fn two_ids_that_prove_to_be_one_voice_are_merged_into_the_one_that_said_more() {
    let mut talk = Talk::new(Settings::default());
    drift_together(&mut talk, |_| {});
    assert!(talk.changes.contains(&Change::Merge { from: SpeakerId(1), into: SpeakerId(2) }));
    assert_eq!(talk.kept(), [2]);
    assert_eq!(talk.say(&voice(3), 5.0), S3, "a merged id never returns");
}

/// Two voices that get two ids, of which the second then turns into the first.
pub fn drift_together(talk: &mut Talk, meanwhile: impl Fn(&mut Talk)) {
    talk.say(&voice(1), 4.0);
    assert_eq!(talk.say(&like_the_first(0.4), 4.0), S2);
    meanwhile(talk);
    for cosine in [0.6, 0.7, 0.8, 0.85, 0.9, 0.95] {
        talk.cut_in(&like_the_first(cosine), 10.0);
    }
}

#[test]
fn two_people_whom_the_segmentation_takes_for_one_are_told_apart() {
    let mut talk = Talk::new(Settings::default());
    for turn in 0..40 {
        talk.cut_in(&voice(1 + turn % 2), 1.0);
    }
    talk.finish();
    assert_eq!([0.5, 1.5, 38.5, 39.5].map(|at| talk.speaker_at(at)), [S1, S2, S1, S2]);
}

#[test]
fn similar_voices_are_two_if_they_take_turns_and_one_if_they_follow_each_other() {
    let (first, second) = (voice(1), like_the_first(SIMILAR));
    let (mut conversation, mut move_of_room) =
        (Talk::new(Settings::default()), Talk::new(Settings::default()));
    for turn in 0..40 {
        conversation.say(if turn % 2 == 0 { &first } else { &second }, 2.0);
    }
    move_of_room.say(&first, 40.0);
    move_of_room.say(&second, 40.0);
    assert_eq!((conversation.kept().len(), move_of_room.kept().len()), (2, 1));
}

#[test]
fn one_who_was_mistaken_for_another_for_ten_minutes_leaves_them_their_id_and_their_hour() {
    let (mut talk, ann, bo) = (Talk::new(Settings::default()), voice(1), like_the_first(SIMILAR));
    talk.say(&ann, 3_600.0);
    talk.name(1, "Ann");
    talk.cut_in(&bo, 600.0);
    assert_eq!(talk.kept(), [1], "they are too unlike to be mistaken");
    for _ in 0..30 {
        talk.say(&ann, 2.0);
        talk.say(&bo, 2.0);
    }
    talk.finish();
    assert_eq!([10.0, 3_000.0, 3_700.0, 4_100.0].map(|at| talk.speaker_at(at)), [S1, S1, S2, S2]);
}

#[test]
fn after_a_split_an_id_stays_with_its_first_speaker_and_a_name_with_the_person_who_was_named() {
    let (first, second) = (voice(1), like_the_first(SIMILAR));
    let split = |named: bool| {
        let mut talk = Talk::new(Settings::default());
        talk.say(&first, 5.0);
        talk.cut_in(&second, 15.0);
        assert_eq!(talk.kept(), [1], "they are too unlike to be mistaken");
        if named {
            talk.name(1, "Bo");
        }
        // Long enough for the speech that decides to be older than a proposal reaches.
        for _ in 0..15 {
            talk.say(&first, 2.0);
            talk.say(&second, 2.0);
        }
        [2.0, 12.0].map(|at| talk.speaker_at(at))
    };
    assert_eq!([false, true].map(split), [[S1, S2], [S2, S1]]);
}

#[test]
fn a_stray_first_word_does_not_take_an_id_from_one_who_has_had_it_for_a_minute() {
    let (mut talk, stray) = (Talk::new(Settings::default()), like_the_first(0.65));
    talk.say(&stray, 1.0);
    talk.cut_in(&voice(1), 60.0);
    assert_eq!(talk.kept(), [1], "they are too unlike to be mistaken");
    talk.say(&stray, 20.0);
    talk.finish();
    assert_eq!([0.5, 30.0, 70.0].map(|at| talk.speaker_at(at)), [S2, S1, S2]);
}

#[test]
fn separation_decides_whether_similar_voices_are_two() {
    let speakers = [0.0, 1.0].map(|separation| {
        let mut talk = Talk::new(Settings { separation, ..Settings::default() });
        talk.say(&voice(1), 15.0);
        talk.say(&like_the_first(0.7), 15.0);
        talk.kept().len()
    });
    assert_eq!(speakers, [1, 2]);
}

#[test]
fn under_max_speakers_a_talkative_newcomer_takes_over_no_id() {
    let mut talk = Talk::new(Settings { max_speakers: Some(2), ..Settings::default() });
    talk.say(&voice(1), 15.0);
    assert_eq!(talk.say(&voice(2), 3.0), S2);
    talk.say(&voice(3), 120.0);
    assert!(talk.cosine(1, &voice(1)) > 0.9 && talk.cosine(2, &voice(2)) > 0.8);
    assert_eq!((talk.say(&voice(1), 4.0), talk.say(&voice(2), 4.0)), (S1, S2));
    assert_eq!((talk.kept(), talk.merges()), (vec![1, 2], 0));
}

#[test]
fn a_speaker_is_forgotten_only_after_the_set_silence_and_their_embeddings_with_them() {
    let forget_after = Some(Samples::from_seconds(3_600.0));
    let mut talk = Talk::new(Settings { forget_after, ..Settings::default() });
    talk.say(&voice(1), 5.0);
    talk.pause(3_500.0);
    assert_eq!(talk.say(&voice(1), 5.0), S1);
    for (id, seconds) in [(S2, 1.0), (S3, 20.0)] {
        talk.pause(3_601.0);
        assert_eq!((talk.roster.speakers.len(), talk.history.len()), (0, 0));
        talk.say(&voice(1), seconds);
        talk.pause(1.0);
        assert_eq!(talk.roster.speakers.keys().next().copied(), id);
    }
    assert_eq!(talk.speaker_at(2.0), S1);
}

#[test]
fn hindsight_reaches_back_two_hours_and_the_history_stays_under_two_megabytes() {
    let mut talk = Talk::new(Settings::default());
    // A word that the segmentation misses is too little to be anybody, until they speak again.
    talk.say(&voice(1), 120.0);
    talk.cut_in(&like_the_first(0.65), 0.5);
    talk.cut_in(&voice(1), 7_200.0);
    assert_eq!(talk.speaker_at(120.25), S1);
    talk.say(&like_the_first(0.65), 20.0);
    talk.say(&voice(1), 900.0);
    assert_eq!(talk.speaker_at(120.25), S2);

    talk.say(&voice(1), 2_400.0);
    assert!(talk.history.keys().next().unwrap().0 > Millis(0), "it has not filled up");
    assert!(talk.history.len() * size_of::<Segment>() < 1_900_000);
}
