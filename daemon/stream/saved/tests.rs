use std::{collections::BTreeMap, ops::Range, sync::Arc};

use futures_util::FutureExt;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use rusqlite::Connection;

use super::{
    file::File,
    store::{Batch, Store},
    tables::{self, Embedder},
};
use crate::{
    config::{self, Labels, Limits},
    diarize::{Change, Learnt, Millis, Segment, Speaker, SpeakerId, Turn},
    protocol::Requested,
    stream::{Source, Stream, ledger::Ledger, saved::Unsaved},
};

const EMBEDDER: Embedder = Embedder { name: "test", len: 4 };

pub(super) fn file_in(directory: &std::path::Path) -> File {
    let state = config::State { directory: Some(directory.into()), save_streams: true };
    File::new(state, EMBEDDER, 60.0)
}

/// Something that a tracker may do in one hop, chosen by `kind`. Each hop labels 100 ms.
fn hop(
    ledger: &mut Ledger,
    history: &mut BTreeMap<Millis, Segment>,
    kind: u8,
    speaker: SpeakerId,
    back: u64,
) {
    let time = ledger.labelled;
    let speaks = ledger.timeline.speaking().any(|(id, _)| id == speaker);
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
    let known = Speaker {
        centroid: vec![back as f32; 4],
        pieces: 1,
        last_heard: time,
        anchor: start,
        channel: 0,
    };
    let known = (!matches!(change, Change::Merge { .. })).then_some(known);
    // A new segment or a relabelled one, of the last 12 s, which fill several rows.
    let (block, history_from) = (Millis(start.0 / 100 * 100), time - Millis(12_000));
    let speech = [1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 0, kind];
    let segment = Segment::from_bytes((block, 0), Some(speaker), &speech, 4).unwrap();
    history.insert(block, segment);
    history.retain(|&start, _| start >= history_from);
    let afresh = std::mem::take(&mut ledger.unsaved.as_mut().unwrap().lacks_history);
    let segments = if afresh { history.values().copied().collect() } else { vec![segment] };
    let speakers = vec![(speaker, known)];
    ledger.learn(Learnt { ids_given: 3, speakers, segments, history_from, ..Learnt::default() });
    ledger.input.frames += 1_600;
    ledger.advance(vec![change], time + Millis(100));
}

fn new_stream() -> Arc<Stream> {
    let options = Requested::default().or(Labels::default().latency, None).unwrap();
    let mut ledger = Ledger::new(options, &Limits::default());
    ledger.unsaved = Some(Unsaved::everything());
    Stream::new("a".parse().unwrap(), Source::Socket, ledger).0
}

#[test]
fn a_revision_of_old_speech_leaves_the_later_turns_on_disk_alone() {
    let (stream, mut db) = (new_stream(), Connection::open_in_memory().unwrap());
    db.execute_batch(&tables::FORMATS.concat()).unwrap();
    let mut rows_written = |seconds: Range<u64>, speaker| {
        let turn = |at| Turn { speaker, start: Millis(1_000 * at), end: Millis(1_000 * at + 500) };
        let (start, end) = (Millis(1_000 * seconds.start), Millis(1_000 * seconds.end));
        let revision = Change::Revision { start, end, turns: seconds.map(turn).collect() };
        stream.ledger.lock().advance(vec![revision], Millis(1_000_000));
        let (before, increments) =
            (db.total_changes(), Vec::from_iter(stream.increment(false, 0.0, 0.0)));
        tables::write(&mut db, &Batch { increments, ..Batch::default() }, EMBEDDER).unwrap();
        db.total_changes() - before
    };
    assert!(rows_written(0..1_000, SpeakerId(1)) > 900);
    assert!(rows_written(3..4, SpeakerId(2)) < 10);
    let turns = tables::read(&db, EMBEDDER).unwrap().records.remove(0).turns;
    assert_eq!(turns, stream.turns(Millis(0), Millis::MAX).turns);
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn increments_add_up_to_the_whole_stream_even_if_some_writes_fail(
        saves in prop::collection::vec(
            (prop::collection::vec((0..8_u8, 1..=3_u32, prop_oneof![9 => 0..900_u64, 1 => 0..11_000_u64]), 0..60), prop::bool::weighted(0.3), prop::bool::weighted(0.2)),
            1..12,
        ),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut file = file_in(folder.path());
        let stream = new_stream();

        let (mut afresh, mut history) = (false, BTreeMap::new());
        for (hops, fails, lost) in saves.into_iter().chain([(Vec::new(), false, false), (vec![(3, 1, 0)], false, false)]) {
            afresh |= lost;
            for (kind, speaker, back) in hops {
                hop(&mut stream.ledger.lock(), &mut history, kind, SpeakerId(speaker), back);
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
        prop_assert_eq!(record.history, Vec::from_iter(history.into_values()));
        let ledger = stream.ledger.lock();
        prop_assert_eq!(&record.speakers, &ledger.roster.speakers);
        prop_assert_eq!((record.head.seq, ledger.saved()), (ledger.seq, ledger.received()));
    }
}
