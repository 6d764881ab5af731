use futures_util::future::join_all;

use super::life::daemon;
use crate::{
    diarize::Millis,
    protocol::Requested,
    stream::{Request, Sender, Subscription},
};

#[test]
fn a_live_hop_does_not_wait_for_ten_thousand_streams_to_end() {
    let (streams, runtime, quiet) = daemon("streams = 10_001");
    runtime.block_on(async {
        let attach = async |n: usize| {
            let request = Request::new(format!("m{n}").parse().unwrap(), Requested::default());
            streams.attach(request).await.unwrap()
        };
        let (live, subscription) = attach(10_000).await;
        let leaving: Vec<(Sender, Subscription)> = join_all((0..10_000).map(attach)).await;
        let ended = || leaving.iter().filter(|(_, it)| it.stream().has_ended()).count();
        quiet.notified().await;

        // Unconstrained, so that no stream runs before all of this has been sent.
        tokio::task::unconstrained(async {
            for (sender, _) in &leaving {
                sender.end().await.unwrap();
            }
            live.skip(16_000).await.unwrap();
        })
        .await;
        subscription.stream().labelled_to(Millis(500)).await;
        assert!(ended() < 500, "{} ended first", ended());
        quiet.notified().await;
        assert_eq!(ended(), 10_000);
    });
}
