use super::{speakers::drift_together, *};

#[test]
fn speakers_with_different_names_or_known_to_differ_are_never_merged() {
    let merges = |meanwhile: &dyn Fn(&mut Talk)| {
        let mut talk = Talk::new(Settings::default());
        drift_together(&mut talk, meanwhile);
        talk.finish();
        talk.merges()
    };
    let named = |first, second| {
        move |talk: &mut Talk| {
            talk.name(1, first);
            talk.name(2, second);
        }
    };
    assert_eq!(merges(&named("Ann", "Ann")), 1);
    assert_eq!(merges(&named("Ann", "Bo")), 0);
    assert_eq!(merges(&|talk| talk.correct(0..1, S2, 1)), 0);
}

#[test]
fn two_who_are_said_to_be_one_stay_one() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 20.0);
    talk.say(&like_the_first(0.5), 20.0);
    talk.constrain(Constraint::Same { from: SpeakerId(2), into: SpeakerId(1) });
    talk.cut_in(&like_the_first(0.5), 10.0);
    talk.say(&voice(1), 10.0);
    talk.finish();
    assert_eq!((talk.kept(), talk.merges()), (vec![1], 1));
}

#[test]
fn a_merged_voice_that_returns_is_known_however_unlike_it_is_and_after_a_restart() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 120.0);
    talk.say(&voice(2), 12.0);
    talk.constrain(Constraint::Same { from: SpeakerId(2), into: SpeakerId(1) });
    assert_eq!([3, 2, 1].map(|person| talk.say(&voice(person), 10.0)), [S3, S1, S1]);
    talk.restart();
    assert_eq!([3, 2, 1].map(|person| talk.say(&voice(person), 10.0)), [S3, S1, S1]);
    talk.finish();
    assert_eq!(
        (talk.kept(), Vec::from_iter(talk.roster.speakers.keys().map(|id| id.0))),
        (vec![1, 3], vec![1, 3])
    );
}

#[test]
fn a_wrong_merge_comes_apart_when_one_of_its_turns_is_moved() {
    let mut talk = Talk::new(Settings::default());
    for person in [1, 2, 1, 2] {
        talk.say(&voice(person), 10.0);
    }
    talk.constrain(Constraint::Same { from: SpeakerId(2), into: SpeakerId(1) });
    talk.correct(10..15, S1, 3);
    assert_eq!([5.0, 17.0, 25.0, 35.0].map(|at| talk.speaker_at(at)), [S1, S3, S1, S3]);
    assert_eq!([1, 2].map(|person| talk.say(&voice(person), 10.0)), [S1, S3]);
}

#[test]
fn a_stretch_that_is_given_to_a_newcomer_stays_theirs_and_teaches_their_voice() {
    let (mut talk, other) = (Talk::new(Settings::default()), like_the_first(SIMILAR));
    talk.say(&voice(1), 20.0);
    talk.cut_in(&other, 20.0);
    assert_eq!(talk.kept(), [1], "they are too unlike to be mistaken");
    talk.correct(19..40, None, 2);
    assert_eq!([talk.say(&voice(1), 10.0), talk.say(&other, 10.0)], [S1, S2]);
    talk.finish();
    assert_eq!([10.0, 19.5, 55.0].map(|at| talk.speaker_at(at)), [S1, S2, S2]);
}

#[test]
fn a_scrap_that_is_given_to_a_newcomer_stays_theirs_and_draws_nobody_after_it() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 20.0);
    let during = Millis(5_000)..Millis(5_500);
    talk.constrain(Constraint::Said { during, from: None, by: SpeakerId(2) });
    talk.say(&voice(1), 60.0);
    talk.finish();
    let theirs = talk.timeline.talk_time(talk.tracker.labelled())[&SpeakerId(2)];
    assert_eq!((talk.speaker_at(5.25), theirs), (S2, Millis(500)));
}

#[test]
fn a_count_tells_apart_voices_that_would_pass_for_one() {
    let kept = [1, 2].map(|min_speakers| {
        let mut talk = Talk::new(Settings { min_speakers, ..Settings::default() });
        talk.say(&voice(1), 20.0);
        talk.cut_in(&like_the_first(0.85), 20.0);
        talk.finish();
        (talk.kept().len(), talk.speaker_at(10.0) == talk.speaker_at(30.0))
    });
    assert_eq!(kept, [(1, true), (2, false)]);
}

#[test]
fn a_count_does_not_undo_a_merge() {
    let mut talk = Talk::new(Settings { min_speakers: 2, ..Settings::default() });
    talk.say(&voice(1), 20.0);
    talk.say(&like_the_first(0.5), 20.0);
    assert_eq!(talk.kept(), [1, 2]);
    talk.constrain(Constraint::Same { from: SpeakerId(2), into: SpeakerId(1) });
    talk.restart();
    talk.say(&voice(1), 10.0);
    talk.cut_in(&like_the_first(0.85), 20.0);
    talk.finish();
    assert_eq!(talk.kept(), [1]);
}
