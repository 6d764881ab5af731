//! A tracker that is stored and restored.

use super::*;

impl Talk {
    /// Goes on from what was stored, at the time where the labels end.
    pub(super) fn restart(&mut self) {
        let labelled = self.tracker.labelled();
        let stored = self.history.values().map(|segment| {
            Segment::from_bytes(
                segment.key(),
                segment.speaker(),
                &segment.to_bytes(),
                EMBEDDING_LEN,
            )
        });
        let checkpoint = Checkpoint {
            roster: self.roster.clone(),
            history: stored.map(Option::unwrap).collect(),
            names: BTreeMap::new(),
            turns: self.timeline.turns(Millis(0), labelled, labelled),
            speaking: self.timeline.speaking().map(|(speaker, _)| speaker).collect(),
        };
        self.end = Samples::from_millis(labelled.0);
        self.tracker = Tracker::restore(Settings::default(), EMBEDDING_LEN, checkpoint, self.end);
    }

    fn all_turns(&self) -> Vec<Turn> {
        self.timeline.turns(Millis(0), Millis::MAX, self.tracker.labelled())
    }
}

#[test]
fn with_a_lead_in_the_labels_are_those_of_an_undisturbed_run() {
    let run = |restart_after: Option<u64>| {
        let mut talk = Talk::new(Settings::default());
        for turn in 0..12 {
            talk.say(&voice([1, 2, 1, 3][turn as usize % 4]), 3.5);
            if restart_after == Some(turn) {
                let (until, events) = (talk.end, talk.changes.len());
                talk.restart();
                talk.end = talk.end - LEAD_IN;
                talk.tracker.rewind(talk.end);
                let (_, class, voice) = talk.turns.pop().unwrap();
                talk.play(class, &voice, (until - talk.end).seconds());
                assert_eq!(talk.changes.len(), events);
            }
        }
        talk.finish();
        talk.all_turns()
    };
    let undisturbed = run(None);
    for turn in [0, 1, 3, 8] {
        assert_eq!(run(Some(turn)), undisturbed, "after turn {turn}");
    }
}

#[test]
fn without_one_no_label_is_lost_and_the_speakers_are_known() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 8.0);
    talk.say(&voice(2), 4.0);
    let (before, labelled) = (talk.all_turns(), talk.tracker.labelled());
    talk.restart();
    talk.turns = vec![(talk.end, 0, voice(0))];
    assert_eq!([2, 3, 1].map(|person| talk.say(&voice(person), 5.0)), [S2, S3, S1]);
    assert_eq!(talk.timeline.turns(Millis(0), labelled, talk.tracker.labelled()), before);
}

#[test]
fn hindsight_reaches_back_across_a_restart() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 120.0);
    talk.cut_in(&like_the_first(0.65), 0.5);
    talk.cut_in(&voice(1), 20.0);
    talk.restart();
    assert_eq!(talk.speaker_at(120.25), S1);
    talk.say(&like_the_first(0.65), 20.0);
    assert_eq!(talk.speaker_at(120.25), S2);
}

/// These bytes are on users' disks, and their meaning never changes.
#[test]
fn a_stored_segment_is_read_and_a_damaged_one_is_not() {
    let stored = [0b0110, 0, 0, 0, 2, 255, 0, 0, 51, 102, 1, 0b1110_0100];
    let read = |bytes: &[u8]| Segment::from_bytes((Millis(1_000), 2), S2, bytes, 8);
    let segment = read(&stored).unwrap();
    assert_eq!((segment.span(), segment.alone, segment.votes), (51..53, 2, [255, 0, 0]));
    assert_eq!((segment.mixed, segment.weight(), segment.tie), (51, 0.2, segment::Tie::Pinned));
    let embedding = segment.embedding.unpack(8);
    let levels = embedding.iter().map(|x| (10.0 * x / embedding[3]).round());
    assert_eq!(Vec::from_iter(levels), [-10.0, -3.0, 3.0, 10.0, -10.0, -10.0, -10.0, -10.0]);
    assert_eq!(segment.to_bytes(), stored);

    assert_eq!(read(&stored[..10]), None);
    assert_eq!(read(&[&[0; 4], &stored[4..]].concat()), None);
    assert_eq!(read(&[&stored[..], &[1, 1]].concat()), None);
}
