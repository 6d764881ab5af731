//! A tracker that is stored and loaded again.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::any_input::{Step, settings, step, window};
use super::*;

/// Each hop's observation, or `None` for silence.
fn hops(hop: Samples, steps: &[Step]) -> Vec<Option<Observation>> {
    let mut hops = Vec::new();
    for step in steps {
        match step {
            Step::Windows { count, classes, each, voices } => (0..*count).for_each(|_| {
                let end = hop * (hops.len() as u64 + 1);
                hops.push(Some(window(end, hop, classes, *each, voices)));
            }),
            Step::Silence(count) => hops.extend((0..count % 30).map(|_| None)),
            Step::Keep(_) => {}
        }
    }
    hops
}

fn take(tracker: &mut Tracker, hop: &Option<Observation>) -> Vec<Change> {
    match hop {
        Some(observation) => tracker.observe(observation),
        None => tracker.silence(1),
    }
}

fn loaded(tracker: &Tracker) -> Tracker {
    Tracker::load(&tracker.workings(Millis(0)).workings, &tracker.roster()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn with_a_lead_in_a_restart_changes_nothing(
        settings in settings(),
        steps in prop::collection::vec(step(), 12..30),
        restart in any::<prop::sample::Index>(),
    ) {
        let (hop, mut undisturbed) = (settings.hop(), Tracker::new(settings));
        let hops = hops(hop, &steps);
        let restart = restart.index(hops.len() + 1);
        hops[..restart].iter().for_each(|hop| drop(take(&mut undisturbed, hop)));

        let mut tracker = loaded(&undisturbed);
        tracker.configure(settings);
        let start = tracker.on_hop(Samples::from_millis(tracker.labelled().0) - LEAD_IN);
        tracker.hear_again_from(start);
        for (index, true_hop) in hops[..restart].iter().enumerate().skip((start.0 / hop.0) as usize) {
            // A window that reaches back before the lead-in may say anything.
            let end = hop * (index as u64 + 1);
            let is_cut = start.0 > 0 && (end - start).0 < WINDOW as u64;
            let heard = is_cut.then(|| observation(end, hop, |_| 2, |_, _| voice(9)));
            prop_assert_eq!(take(&mut tracker, &heard.or(true_hop.clone())), []);
        }
        for hop in &hops[restart..] {
            prop_assert_eq!(take(&mut tracker, hop), take(&mut undisturbed, hop));
        }
        let end = hop * hops.len() as u64;
        prop_assert_eq!(tracker.finish(end), undisturbed.finish(end));
        prop_assert_eq!(tracker.workings(Millis(0)).workings, undisturbed.workings(Millis(0)).workings);
    }
}

#[test]
fn without_one_no_label_is_lost() {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 8.0);
    let labelled = talk.tracker.labelled();
    let before = talk.timeline.turns(Millis(0), labelled, labelled);
    talk.tracker = loaded(&talk.tracker);
    talk.end = Samples::from_millis(labelled.0);
    talk.tracker.hear_again_from(talk.end);
    talk.turns = vec![(talk.end, 0, voice(0))];
    talk.say(&voice(1), 10.0);
    assert_eq!(talk.timeline.turns(Millis(0), labelled, talk.tracker.labelled()), before);
}

#[test]
fn increments_add_up_while_the_oldest_blocks_are_dropped() {
    let (mut talk, mut stored) = (Talk::new(Settings::default()), Workings::default());
    let mut from = Millis(0);
    for turn in 0..130 {
        talk.say(&voice(turn % 3), 7.0);
        let revised = talk.changes.drain(..).filter_map(|change| match change {
            Change::Revision { start, .. } => Some(start),
            _ => None,
        });
        let NewWorkings { workings, kept } = talk.tracker.workings(revised.fold(from, Ord::min));
        stored.pages.retain(|(page, _)| kept.contains(page));
        assert!(turn < 10 || workings.pages.len() < 6);
        stored.pages.extend(workings.pages);
        (stored.core, from) = (workings.core, talk.tracker.settled());
    }
    assert!(stored.pages[0].0 > 0);
    let tracker = Tracker::load(&stored, &talk.tracker.roster()).unwrap();
    assert_eq!(tracker.workings(Millis(0)).workings, talk.tracker.workings(Millis(0)).workings);
}

/// A speaker, then a voice on trial.
fn sample() -> Tracker {
    let mut talk = Talk::new(Settings::default());
    talk.say(&voice(1), 3.0);
    talk.say(&voice(2), 1.0);
    talk.tracker
}

#[test]
fn damaged_workings_are_refused() {
    let tracker = sample();
    let (whole, roster) = (tracker.workings(Millis(0)).workings, tracker.roster());
    for index in 0..whole.core.len() {
        let mut damaged = whole.clone();
        damaged.core[index] ^= 1;
        assert!(Tracker::load(&damaged, &roster).is_none());
    }
    assert!(Tracker::load(&Workings { pages: Vec::new(), ..whole.clone() }, &roster).is_none());
    assert!(Tracker::load(&whole, &Roster::default()).is_none());
}

/// The files hold `sample()` as version 1 stored it, and never change.
#[test]
fn version_1_is_read() {
    let core = include_bytes!("version-1.core").into();
    let workings = Workings { core, pages: vec![(0, include_bytes!("version-1.page").into())] };
    let tracker = Tracker::load(&workings, &sample().roster()).unwrap();
    assert_eq!(tracker.workings(Millis(0)).workings, workings);
    assert_eq!((tracker.labelled(), tracker.speaking()), (Millis(3_500), &[SpeakerId(2)][..]));
}
