use super::*;

impl Talk {
    fn say_on(&mut self, channel: usize, person: u64) -> Option<SpeakerId> {
        self.channel = Some(channel);
        let speaker = self.say(&voice(person), 6.0);
        self.pause(11.0);
        speaker
    }
}

#[test]
fn the_same_voice_on_two_channels_is_two_speakers_also_after_a_restart() {
    let mut talk = Talk::new(Settings::default());
    assert_eq!([talk.say_on(1, 1), talk.say_on(0, 1), talk.say_on(1, 2)], [S1, S2, S3]);
    talk.restart();
    assert_eq!([talk.say_on(0, 1), talk.say_on(1, 1), talk.say_on(1, 2)], [S2, S1, S3]);
    talk.finish();
    assert_eq!(Vec::from_iter(talk.roster.speakers.values().map(|it| it.channel)), [1, 0, 1]);
    assert_eq!(talk.merges(), 0);
}

#[test]
fn a_count_is_of_all_channels_and_each_has_a_speaker() {
    let mut talk = Talk::new(Settings { max_speakers: Some(2), ..Settings::default() });
    assert_eq!([talk.say_on(0, 1), talk.say_on(0, 2), talk.say_on(1, 3)], [S1, S2, S3]);
    talk.finish();
    assert_eq!((talk.kept().len(), talk.speaker_at(37.0)), (2, S3));
}

#[test]
fn a_user_can_merge_across_channels() {
    let mut talk = Talk::new(Settings::default());
    assert_eq!([talk.say_on(0, 1), talk.say_on(1, 1)], [S1, S2]);
    talk.constrain(Constraint::Same { from: SpeakerId(2), into: SpeakerId(1) });
    assert_eq!([talk.say_on(1, 1), talk.say_on(1, 2)], [S1, S3]);
}
