//! A stream's due hops on their way through the queues, whole or in parts.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{Hop, Priority, Ring};
use crate::diarize::Observation;

/// Consecutive hops of one stream.
pub(super) struct Job {
    pub hops: Vec<Hop>,
    pub priority: Priority,
    pub queued: Instant,
    /// How many of the hops that were handed in come before these.
    first: usize,
    answer: Arc<Answer>,
}

/// What all parts of a job share.
struct Answer {
    /// Held here so that the ring goes to no other stream while a worker uses it.
    ring: Arc<Ring>,
    observations: Mutex<Vec<Option<Observation>>>,
    reply: oneshot::Sender<Vec<Observation>>,
}

impl Job {
    pub fn new(
        ring: Arc<Ring>,
        hops: Vec<Hop>,
        priority: Priority,
        reply: oneshot::Sender<Vec<Observation>>,
    ) -> Self {
        let observations = Mutex::new(hops.iter().map(|_| None).collect());
        let answer = Arc::new(Answer { ring, observations, reply });
        Self { hops, priority, queued: Instant::now(), first: 0, answer }
    }

    pub fn ring(&self) -> usize {
        self.answer.ring.index
    }

    /// Keeps at most `hops`, and returns any others as a part of their own.
    pub fn split_off(&mut self, hops: usize) -> Option<Self> {
        (self.hops.len() > hops).then(|| Self {
            hops: self.hops.split_off(hops),
            first: self.first + hops,
            answer: self.answer.clone(),
            ..*self
        })
    }

    /// Takes an observation for each hop. The last part to finish answers, unless one is missing.
    pub fn finish(self, observations: impl Iterator<Item = Option<Observation>>) {
        let mut all = self.answer.observations.lock();
        let own = all[self.first..][..self.hops.len()].iter_mut();
        own.zip(observations).for_each(|(place, observation)| *place = observation);
        drop(all);
        let Some(Answer { ring, observations, reply }) = Arc::into_inner(self.answer) else {
            return;
        };
        // The ring first: the stream may end on this answer, and a new one be waiting for its place.
        drop(ring);
        if let Some(observations) = observations.into_inner().into_iter().collect() {
            let _ = reply.send(observations);
        }
    }
}
