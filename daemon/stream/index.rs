//! Which streams there are. What it holds is saved, and what it forgets is erased.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use tokio::sync::oneshot;

use super::{
    Source, Stream, Subscription,
    meetings::Filer,
    saved::{Saver, Unsaved},
};
use crate::{clock::Clock, config::Limits, protocol::StreamId};

pub(super) struct Index {
    /// Set at the start, if streams are saved.
    pub saver: Option<Arc<Saver>>,
    /// Set at the start, if meetings are written to a folder.
    pub filer: Option<Arc<Filer>>,
    by_id: BTreeMap<StreamId, Arc<Stream>>,
    /// Subscribers to streams that have not begun.
    early: HashMap<StreamId, Vec<oneshot::Sender<Subscription>>>,
    /// With the time at which they expire, and in that order.
    ended: VecDeque<(f64, Arc<Stream>)>,
    most_ended: usize,
    ended_for: Duration,
}

impl Index {
    pub fn new(limits: &Limits) -> Self {
        Self {
            saver: None,
            filer: None,
            by_id: BTreeMap::new(),
            early: HashMap::new(),
            ended: VecDeque::new(),
            most_ended: limits.ended_streams.get(),
            ended_for: limits.ended_seconds.duration(),
        }
    }

    pub fn get(&self, id: &StreamId) -> Option<&Arc<Stream>> {
        self.by_id.get(id)
    }

    /// By id.
    pub fn all(&self) -> Vec<Arc<Stream>> {
        self.by_id.values().cloned().collect()
    }

    /// Answers at once, or when the stream begins.
    pub fn subscribe(&mut self, id: &StreamId) -> oneshot::Receiver<Subscription> {
        let (reply, answer) = oneshot::channel();
        match self.by_id.get(id) {
            Some(stream) => drop(reply.send(stream.subscribe())),
            None => self.early.entry(id.clone()).or_default().push(reply),
        }
        answer
    }

    /// The one way in for a stream. It replaces an ended one with its id.
    pub fn add(&mut self, stream: &Arc<Stream>) {
        if let Some(ended) = self.get(stream.id()).cloned() {
            self.forget(&ended);
        }
        let is_saved = !matches!(stream.source(), Source::Diart | Source::Openai);
        if let Some(saver) = self.saver.as_ref().filter(|_| is_saved) {
            stream.ledger.lock().unsaved.get_or_insert_with(Unsaved::everything);
            saver.keep(stream);
        }
        for subscriber in self.early.remove(stream.id()).into_iter().flatten() {
            let _ = subscriber.send(stream.subscribe());
        }
        self.by_id.insert(stream.id().clone(), stream.clone());
    }

    /// Keeps a stream that has ended for a while.
    pub fn retire(&mut self, stream: &Arc<Stream>, now: f64) {
        if self.has(stream) {
            let ended_at = *stream.ledger.lock().ended_at.get_or_insert(now);
            let expires = Clock::after(ended_at, self.ended_for);
            let place = self.ended.partition_point(|&(other, _)| other <= expires);
            self.ended.insert(place, (expires, stream.clone()));
            self.expire(now);
        }
    }

    /// The one way out.
    pub fn forget(&mut self, stream: &Arc<Stream>) {
        if self.has(stream) {
            self.by_id.remove(stream.id());
            self.saver.as_ref().inspect(|saver| saver.erase(stream.id()));
            self.filer.as_ref().inspect(|filer| filer.see_off(stream));
        }
        if let Some(place) = self.ended.iter().position(|(_, ended)| Arc::ptr_eq(ended, stream)) {
            self.ended.remove(place);
        }
        stream.ledger.lock().abandon();
    }

    /// Forgets ended streams whose time is up, and subscribers who gave up waiting.
    pub fn sweep(&mut self, now: f64) {
        self.expire(now);
        self.early.retain(|_, subscribers| {
            subscribers.retain(|subscriber| !subscriber.is_closed());
            !subscribers.is_empty()
        });
    }

    /// False once the stream is forgotten, even if another has its id.
    fn has(&self, stream: &Arc<Stream>) -> bool {
        self.get(stream.id()).is_some_and(|current| Arc::ptr_eq(current, stream))
    }

    fn expire(&mut self, now: f64) {
        while let Some((expires, stream)) = self.ended.front().cloned()
            && (self.ended.len() > self.most_ended || now >= expires)
        {
            self.forget(&stream);
        }
    }
}
