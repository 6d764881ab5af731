use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::{
    disk::{Disk, Mounted},
    life::{daemon, stream_id},
};
use crate::{
    protocol::{Problem, Requested},
    stream::{Request, Source, saved::writer::Writer},
};

/// The id that each of five runs gives. Only a stop saves it, and the second and third crash.
fn ids(source: Source) -> [u32; 5] {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(Mutex::new(Disk::new(folder.path().into(), Rng::with_seed(0))));
    [true, false, false, true, true].map(|stops| {
        let (streams, runtime, _) = daemon("");
        runtime.block_on(async {
            tokio::spawn(Writer::new(&streams, Mounted::new(&disk)).run());
            let saver = streams.saver().unwrap();
            assert!(saver.flush([]).await);
            let request = Request { source, ..Request::new(stream_id(0), Requested::default()) };
            let (_sender, subscription) = streams.attach(request).await.unwrap();
            let id = {
                let mut ledger = subscription.stream().ledger.lock();
                ledger.roster.ids_given += 1;
                let labelled = ledger.labelled;
                ledger.advance(Vec::new(), labelled);
                ledger.roster.ids_given
            };
            if stops {
                streams.stop(Problem::restarting()).await;
            }
            id
        })
    })
}

#[test]
fn a_capture_gives_no_id_twice_and_an_orderly_stop_skips_none() {
    assert_eq!(ids(Source::Capture), [1, 2, 102, 202, 203]);
}

#[test]
fn audio_that_is_sent_again_gets_the_ids_that_it_had() {
    assert_eq!(ids(Source::Socket), [1, 2, 2, 2, 3]);
}
