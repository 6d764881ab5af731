//! A subscriber who applies every event by the protocol's rules, and must then hold what `/turns` gives.

use std::{collections::BTreeSet, sync::Arc};

use super::model::{View, seconds};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::Event,
    stream::{Stream, Subscription},
};

pub struct Client {
    subscription: Subscription,
    seq: u64,
    view: View,
    merged: BTreeSet<SpeakerId>,
}

impl Client {
    /// Has the client of this stream catch up, or makes one. There is none after `ended`.
    pub fn follow(client: Option<Self>, stream: &Arc<Stream>) -> Option<Self> {
        let same = client.filter(|client| Arc::ptr_eq(client.subscription.stream(), stream));
        let mut client = same.unwrap_or_else(|| {
            let (view, merged) = Default::default();
            Self { subscription: stream.subscribe(), seq: 0, view, merged }
        });
        let delivery = stream.ledger.lock().deliver(client.subscription.key);
        delivery.events.iter().for_each(|event| client.apply(event));
        let truth = stream.turns(Millis(0), Millis::MAX);
        assert_eq!(client.view.turns, seconds(&truth.turns));
        assert_eq!(client.view.names, truth.names);
        assert!(truth.turns.iter().all(|turn| !client.merged.contains(&turn.speaker)));
        let awaits_end = truth.ended && delivery.close != Some(Ok(()));
        assert_eq!(client.seq + u64::from(awaits_end), truth.seq);
        delivery.close.is_none().then_some(client)
    }

    fn apply(&mut self, event: &Event) {
        let seq = match *event {
            Event::Snapshot(ref snapshot) => {
                (self.view.turns, self.view.names) =
                    (seconds(&snapshot.turns), snapshot.names.clone());
                return self.seq = snapshot.seq;
            }
            Event::Revision { seq, start, end, ref turns } => {
                self.view
                    .turns
                    .retain(|&second, _| !(start..end).contains(&Millis(second * 1_000)));
                self.view.turns.extend(seconds(turns));
                seq
            }
            Event::Merge { seq, from, into } => {
                self.view.merge(from, into);
                self.merged.insert(from);
                seq
            }
            Event::Name { seq, speaker, ref name } => {
                self.view.name(speaker, name.clone());
                seq
            }
            Event::Ended { seq, .. } => seq,
            _ => return,
        };
        self.seq += 1;
        assert_eq!(seq, self.seq, "{event:?}");
    }
}
