//! One round: a number of streams, each sending its next hop as soon as the last is labelled.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Serialize;
use tokio::task::JoinSet;

use crate::{
    diarize::Samples,
    metrics::Metrics,
    protocol::{Event, Requested, StreamId},
    stream::{Request, Sender, Streams, Subscription},
};

#[derive(Serialize)]
pub struct Round {
    pub streams: usize,
    pub mean_batch: f64,
    pub pieces_per_hop: f64,
    /// From handing in a hop's samples to having its events.
    pub median_ms: f64,
    pub p99_ms: f64,
    pub hops_per_second: f64,
}

pub async fn run(
    streams: &Arc<Streams>,
    metrics: &Metrics,
    speech: &Arc<[f32]>,
    hop: Samples,
    count: usize,
    length: Duration,
) -> anyhow::Result<Round> {
    let mut attached = Vec::new();
    for index in 0..count {
        attached.push(
            streams
                .attach(Request::new(StreamId::like(&index.to_string()), Requested::default()))
                .await?,
        );
    }

    let totals = || {
        [metrics.hops.get(), metrics.pieces.get(), metrics.batches.get()].map(|total| total as f64)
    };
    let (before, began) = (totals(), Instant::now());
    let mut players = JoinSet::new();
    for (index, (sender, subscription)) in attached.into_iter().enumerate() {
        // Each stream begins somewhere else in the recording, and one alone in its middle.
        let first = (2 * index + 1) * speech.len() / (2 * count) / hop.0 as usize;
        players.spawn(play(sender, subscription, speech.clone(), hop, first, began + length));
    }
    let mut times = players.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    let (seconds, after) = (began.elapsed().as_secs_f64(), totals());
    for stream in streams.all() {
        streams.delete(&stream).await;
    }

    let [hops, pieces, batches] = std::array::from_fn(|index| after[index] - before[index]);
    times.sort();
    let millis = |share: f64| times[(share * times.len() as f64) as usize].as_secs_f64() * 1e3;
    Ok(Round {
        streams: count,
        mean_batch: hops / batches,
        pieces_per_hop: pieces / hops,
        median_ms: millis(0.5),
        p99_ms: millis(0.99),
        hops_per_second: hops / seconds,
    })
}

/// Returns how long each hop took.
async fn play(
    sender: Sender,
    subscription: Subscription,
    speech: Arc<[f32]>,
    hop: Samples,
    first: usize,
    until: Instant,
) -> anyhow::Result<Vec<Duration>> {
    let mut times = Vec::new();
    for samples in speech.chunks_exact(hop.0 as usize).cycle().skip(first) {
        let sent = Instant::now();
        sender.samples(samples).await?;
        loop {
            let delivery = subscription.next().await;
            delivery.close.transpose()?;
            if delivery.events.iter().any(|event| matches!(**event, Event::Progress { .. })) {
                break;
            }
        }
        times.push(sent.elapsed());
        if Instant::now() >= until {
            break;
        }
    }
    Ok(times)
}
