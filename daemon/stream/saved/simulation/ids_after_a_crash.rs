use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::{
    disk::{Disk, Mounted},
    life::{daemon, stream_id},
};
use crate::{
    protocol::{Problem, Requested},
    stream::{Request, saved::writer::Writer},
};

#[test]
fn no_id_is_given_twice_and_an_orderly_stop_skips_none() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(Mutex::new(Disk::new(folder.path().into(), Rng::with_seed(0))));
    // Each run gives one id, which only a stop saves.
    let ids = [true, false, false, true, true].map(|stops| {
        let (streams, runtime, _) = daemon("");
        runtime.block_on(async {
            tokio::spawn(Writer::new(&streams, Mounted::new(&disk)).run());
            let saver = streams.saver().unwrap();
            assert!(saver.flush([]).await);
            let request = Request::new(stream_id(0), Requested::default());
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
    });
    assert_eq!(ids, [1, 2, 102, 202, 203]);
}
