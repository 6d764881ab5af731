//! What holds whatever the networks say.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Step {
    /// So many windows, with these classes in turn for so many samples each, and a voice a slot.
    Windows {
        count: usize,
        classes: Vec<usize>,
        each: u64,
        voices: [(u64, f32); 3],
        /// The channels that have them, a bit each.
        channels: u8,
    },
    /// After so many samples of silence, which are less than a hop.
    Flush(u64),
    Silence(u64),
    Constrain(Constraint),
}

fn step() -> impl Strategy<Value = Step> {
    // Each voice is part one person's, part person 0's, so that some come to merge. Some are NaN.
    let voice = (1..5_u64, prop_oneof![20 => 0.0..2.0_f32, 1 => Just(f32::NAN)]);
    let classes = prop::collection::vec(0..CLASSES, 1..4);
    prop_oneof![
        8 => (1..14_usize, classes, 500..40_000_u64, [voice.clone(), voice.clone(), voice], prop_oneof![3 => Just(1), 1 => 1..8_u8])
            .prop_map(|(count, classes, each, voices, channels)| Step::Windows { count, classes, each, voices, channels }),
        1 => (0..4_000_u64).prop_map(Step::Flush),
        1 => (0..300_u64).prop_map(Step::Silence),
        2 => constraint().prop_map(Step::Constrain),
    ]
}

fn constraint() -> impl Strategy<Value = Constraint> {
    let (id, time) = (|| (1..5_u32).prop_map(SpeakerId), || (0..40_000_u64).prop_map(Millis));
    prop_oneof![
        (id(), id()).prop_map(|(from, into)| Constraint::Same { from, into }),
        (time(), time(), prop::option::of(id()), id())
            .prop_map(|(start, end, from, by)| Constraint::Said { during: start..end, from, by }),
        (id(), prop::option::of("[ab]")).prop_map(|(id, name)| Constraint::Named(id, name)),
    ]
}

fn settings() -> impl Strategy<Value = Settings> {
    let latency = prop_oneof![4_000..9_000_u64, 4_000..=80_000_u64, Just(16_000)];
    let forget_after = prop::option::weighted(0.3, (0..400_000_u64).prop_map(Samples));
    let counts = (1..4_usize, prop::option::weighted(0.3, 1..4_usize));
    (latency, counts, 0.0..=1.0_f32, forget_after).prop_map(
        |(latency, (least, max_speakers), separation, forget_after)| Settings {
            latency: Samples(latency),
            min_speakers: least.min(max_speakers.unwrap_or(least)),
            max_speakers,
            separation,
            forget_after,
            ..Settings::default()
        },
    )
}

/// One window of a `Step::Windows`.
fn window(
    end: Samples,
    hop: Samples,
    classes: &[usize],
    each: u64,
    voices: &[(u64, f32); 3],
) -> Observation {
    let class_at = |at| classes[(at / each) as usize % classes.len()];
    observation(end, hop, class_at, |slot, _| {
        let (person, shared) = voices[slot];
        noise(person).zip(noise(0)).map(|(own, all)| own + shared * all).collect()
    })
}

/// Each call's changes, with where the audio and the labels then end.
fn play(
    settings: Settings,
    steps: &[Step],
    tail: u64,
    singly: bool,
) -> Vec<(Vec<Change>, Samples, Millis)> {
    let (mut tracker, mut end, mut calls) =
        (Tracker::new(settings, EMBEDDING_LEN), Samples(0), Vec::new());
    let (mut roster, mut timeline) = (Roster::default(), Timeline::new(usize::MAX));
    let (mut flushed, mut may_be_crowded) = (Samples(0), false);
    for step in steps {
        let first = calls.len();
        match step {
            Step::Windows { count, classes, each, voices, channels } => {
                may_be_crowded |= *channels != 1;
                for _ in 0..*count {
                    end += settings.hop();
                    let seen = window(end, settings.hop(), classes, *each, voices);
                    let seen = [1, 2, 4].map(|bit| (channels & bit != 0).then(|| seen.clone()));
                    calls.push((tracker.observe(&seen), end, tracker.labelled()));
                }
            }
            &Step::Flush(more) => {
                flushed = flushed.max(end + Samples(more));
                calls.push((tracker.flush(flushed), flushed, tracker.labelled()));
                assert_eq!(tracker.labelled(), flushed.millis());
            }
            &Step::Silence(hops) => {
                end += settings.hop() * hops;
                let parts = if singly { vec![1; hops as usize] } else { vec![hops] };
                let changes = parts.into_iter().flat_map(|hops| tracker.silence(hops)).collect();
                calls.push((changes, end.max(flushed), tracker.labelled()));
            }
            Step::Constrain(constraint) => {
                let merged =
                    calls.iter().flat_map(|call| &call.0).filter_map(|change| match change {
                        Change::Merge { from, .. } => Some(*from),
                        _ => None,
                    });
                let merged = BTreeSet::from_iter(merged);
                let given = |id: &SpeakerId| id.0 <= roster.ids_given && !merged.contains(id);
                let mut changes = match constraint {
                    Constraint::Same { from, into }
                        if from != into && given(from) && given(into) =>
                    {
                        merge(&timeline, *from, *into, tracker.labelled())
                    }
                    Constraint::Same { .. } => continue,
                    Constraint::Said { by, .. } if merged.contains(by) => continue,
                    _ => Vec::new(),
                };
                may_be_crowded |= matches!(constraint, Constraint::Said { .. });
                changes.extend(tracker.constrain(constraint.clone()));
                calls.push((changes, end.max(flushed), tracker.labelled()));
            }
        }
        calls[first..].iter().flat_map(|call| &call.0).for_each(|change| timeline.apply(change));
        roster.update(tracker.take_learnt(false));
        assert!(roster.speakers.values().all(|it| it.centroid.iter().all(|x| x.is_finite())));
        assert!(
            may_be_crowded
                || roster.speakers.len() <= settings.max_speakers.unwrap_or(MAX_SPEAKERS)
        );
    }
    let last = flushed.max(end + Samples(tail));
    let mut changes =
        tracker.observe(&[Some(observation(last, settings.hop(), |_| 1, |_, _| voice(1)))]);
    changes.extend(tracker.finish(last));
    calls.push((changes, last, tracker.labelled()));
    calls
}

/// The protocol's rules, followed naively.
#[derive(Default)]
struct Client {
    closed: Vec<Turn>,
    open: BTreeMap<SpeakerId, Millis>,
}

impl Client {
    fn apply(&mut self, change: &Change) {
        match *change {
            Change::SpeakerStart { speaker, time } => {
                assert_eq!(self.open.insert(speaker, time), None)
            }
            Change::SpeakerEnd { speaker, time: end } => {
                self.closed.push(Turn { speaker, start: self.open.remove(&speaker).unwrap(), end });
            }
            Change::Revision { start, end, ref turns } => {
                for (&speaker, since) in self.open.iter_mut().filter(|(_, since)| **since < end) {
                    self.closed.push(Turn { speaker, start: std::mem::replace(since, end), end });
                }
                let cut = |turn: &Turn| {
                    [
                        Turn { end: turn.end.min(start), ..*turn },
                        Turn { start: turn.start.max(end), ..*turn },
                    ]
                };
                let outside = self.closed.iter().flat_map(cut).filter(|turn| turn.start < turn.end);
                self.closed = outside.chain(turns.iter().copied()).collect();
            }
            Change::Merge { from, into } => {
                assert!(!self.open.contains_key(&from));
                self.closed.iter_mut().filter(|t| t.speaker == from).for_each(|t| t.speaker = into);
            }
        }
    }

    fn turns(&self, from: Millis, labelled: Millis) -> Vec<Turn> {
        let open =
            self.open.iter().map(|(&speaker, &start)| Turn { speaker, start, end: labelled });
        let all = self.closed.iter().copied().chain(open);
        let mut turns: Vec<_> =
            all.map(|turn| Turn { start: turn.start.max(from), ..turn }).collect();
        turns.retain(|turn| turn.start < turn.end);
        turns.sort_by_key(|turn| (turn.speaker, turn.start));
        turns.dedup_by(|later, earlier| {
            let joins = later.speaker == earlier.speaker && later.start <= earlier.end;
            earlier.end = if joins { earlier.end.max(later.end) } else { earlier.end };
            joins
        });
        turns.sort_by_key(|turn| (turn.start, turn.speaker));
        turns
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn changes_keep_the_protocol_and_any_client_holds_the_timelines_turns(
        settings in settings(),
        steps in prop::collection::vec(step(), 0..16),
        tail in 1..4_000_u64,
        joins_at in any::<prop::sample::Index>(),
        max_turns in prop_oneof![1..20_usize, Just(usize::MAX)],
    ) {
        let calls = play(settings, &steps, tail, false);
        prop_assert_eq!(&calls, &play(settings, &steps, tail, true), "how silence is cut matters");

        let (mut timeline, mut clients) = (Timeline::new(max_turns), vec![Client::default()]);
        let (mut before, mut newest, mut merged) = (Millis(0), (Millis(0), false), BTreeSet::new());
        for (call, (changes, end, labelled)) in calls.iter().enumerate() {
            prop_assert!(before <= *labelled && *labelled <= end.millis());
            let due = Samples(end.0 / settings.hop().0 * settings.hop().0) + settings.hop() - settings.latency;
            prop_assert!(*labelled >= due.millis(), "a label is late");
            for change in changes {
                let named = match *change {
                    Change::SpeakerStart { speaker, time } | Change::SpeakerEnd { speaker, time } => {
                        let place = (time, matches!(change, Change::SpeakerStart { .. }));
                        prop_assert!(newest <= place && before <= time && time <= *labelled);
                        newest = place;
                        vec![speaker]
                    }
                    Change::Revision { start, end, ref turns } => {
                        prop_assert!(start < end && end <= *labelled);
                        prop_assert!(turns.iter().all(|t| start <= t.start && t.start < t.end && t.end <= end));
                        turns.iter().map(|turn| turn.speaker).collect()
                    }
                    Change::Merge { from, into } => {
                        prop_assert!(merged.insert(from));
                        vec![into]
                    }
                };
                prop_assert!(named.iter().all(|speaker| !merged.contains(speaker)));
                timeline.apply(change);
                clients.iter_mut().for_each(|client| client.apply(change));
            }
            before = *labelled;

            let turns = timeline.turns(Millis(0), Millis::MAX, *labelled);
            for client in &clients {
                prop_assert_eq!(&client.turns(timeline.kept_from(), *labelled), &turns);
            }
            prop_assert!(timeline.closed_turns().len() <= max_turns);
            let talk: u64 = timeline.talk_time(*labelled).values().map(|time| time.0).sum();
            prop_assert_eq!(talk, turns.iter().map(|turn| (turn.end - turn.start).0).sum::<u64>());
            if call == joins_at.index(calls.len()) {
                let open = timeline.speaking().map(|(speaker, _)| (speaker, *labelled)).collect();
                clients.push(Client { closed: turns, open });
            }
        }
        prop_assert_eq!((timeline.speaking().count(), before), (0, calls[calls.len() - 1].1.millis()));
    }
}
