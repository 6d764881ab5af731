use futures_util::FutureExt;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{
    file::File,
    store::{Batch, Store},
    tables::Embedder,
};
use crate::{
    config::{self, Labels, Limits},
    diarize::{Change, Millis, Roster, Speaker, SpeakerId, Turn},
    protocol::Requested,
    stream::{Source, Stream, ledger::Ledger, saved::Unsaved},
};

pub(super) fn file_in(directory: &std::path::Path) -> File {
    let state = config::State { directory: Some(directory.into()), save_streams: true };
    File::new(state, Embedder { name: "test", len: 1 }, 60.0)
}

/// Something that a tracker may do in one hop, chosen by `kind`. Each hop labels 100 ms.
fn hop(ledger: &mut Ledger, kind: u8, speaker: SpeakerId, back: u64) {
    let (time, mut roster) = (ledger.labelled, ledger.roster.clone());
    let speaks = ledger.timeline.speaking().any(|(id, _)| id == speaker);
    roster.speakers.retain(|known| known.id != speaker);
    let (start, end) = (time - Millis(back), time - Millis(back / 3));
    let change = match kind {
        0 if !speaks && speaker.0 > 1 => Change::Merge { from: speaker, into: SpeakerId(1) },
        1 if start < end => {
            Change::Revision { start, end, turns: vec![Turn { speaker, start, end }] }
        }
        2 if start < end => Change::Revision { start, end, turns: Vec::new() },
        _ if speaks => Change::SpeakerEnd { speaker, time },
        _ => Change::SpeakerStart { speaker, time },
    };
    if !matches!(change, Change::Merge { .. }) {
        roster.speakers.push(Speaker {
            id: speaker,
            centroid: vec![back as f32],
            pieces: 1,
            last_heard: time,
        });
        roster.speakers.sort_by_key(|known| known.id);
    }
    ledger.input.frames += 1_600;
    ledger.advance(vec![change], time + Millis(100), Roster { ids_given: 3, ..roster });
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn increments_add_up_to_the_whole_stream_even_if_some_writes_fail(
        saves in prop::collection::vec(
            (prop::collection::vec((0..8_u8, 1..=3_u32, 0..900_u64), 0..8), prop::bool::weighted(0.3), prop::bool::weighted(0.2)),
            1..12,
        ),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut file = file_in(folder.path());
        let options = Requested::default().or(Labels::default().latency, None).unwrap();
        let mut ledger = Ledger::new(options, &Limits::default());
        ledger.unsaved = Some(Unsaved::everything());
        let (stream, _) = Stream::new("a".parse().unwrap(), Source::Socket, ledger);

        let mut afresh = false;
        for (hops, fails, lost) in saves.into_iter().chain([(Vec::new(), false, false)]) {
            afresh |= lost;
            for (kind, speaker, back) in hops {
                hop(&mut stream.ledger.lock(), kind, SpeakerId(speaker), back);
            }
            match stream.increment(afresh, 0.0, 0.0) {
                Some(increment) if fails => stream.not_written(&increment),
                Some(increment) => {
                    let batch = Batch { afresh, increments: vec![increment], ..Batch::default() };
                    file.write(&batch).now_or_never().unwrap().unwrap();
                    stream.written(&batch.increments[0]);
                    afresh = false;
                }
                None => {}
            }
        }

        drop(file);
        let mut record = file_in(folder.path()).read().now_or_never().unwrap().unwrap().records.remove(0);
        record.turns.sort_by_key(|turn| (turn.start, turn.speaker));
        prop_assert_eq!(record.turns, stream.turns(Millis(0), Millis::MAX).turns);
        let ledger = stream.ledger.lock();
        prop_assert_eq!(&record.speakers, &ledger.roster.speakers);
        prop_assert_eq!((record.head.seq, ledger.saved()), (ledger.seq, ledger.received()));
    }
}
