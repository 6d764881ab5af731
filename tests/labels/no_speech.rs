use super::*;
use crate::harness::*;

#[test]
fn silence_a_tone_and_noise_have_no_speaker() {
    let daemon = Daemon::start();
    let sounds = [
        ("silence", vec![0.0; 60 * 16_000]),
        ("tone", (0..11 * 16_000).map(|sample| 0.3 * tone(440.0, sample)).collect()),
        ("noise", noise().take(11 * 16_000).map(|sample| 0.1 * sample).collect()),
    ];
    for (name, sound) in sounds {
        let events = daemon.label(&format!("{name}/audio"), &s16le(&sound));
        assert_eq!(numbered(&events).len(), 1, "{name} gave more than `ended`: {events:?}");
    }
}

#[test]
fn a_lone_mm_is_no_new_speaker() {
    let daemon = Daemon::start();
    let mm = [vec![0.0; 32_000], call(23.0..23.1), vec![0.0; 32_000]].concat();
    for (before, ids) in [(vec![], 0), (call(DIANE), 1)] {
        let events =
            daemon.label(&format!("after-{ids}/audio"), &s16le(&[before, mm.clone()].concat()));
        assert!(events.iter().all(|event| event["type"] != "warning"), "{events:?}");
        let counts = [live_turns(&events), final_turns(&events)].map(|t| speakers(&t).len());
        assert_eq!(counts, [ids; 2], "{events:?}");
    }
}
