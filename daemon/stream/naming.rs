//! Who a stream's speakers are: their names, and their channels.

use std::collections::btree_map::Entry;

use super::{Stream, ledger::Ledger};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::{Code, Event, Name, Problem},
};

impl Stream {
    /// Names a speaker or takes their name away, and tells every subscriber.
    pub fn name(&self, speaker: SpeakerId, name: Option<Name>) -> Result<(), Problem> {
        let _naming = self.naming.lock();
        let mut ledger = self.ledger.lock();
        self.check_has(&ledger, speaker)?;
        ledger.name(speaker, name);
        Ok(())
    }

    pub(super) fn check_has(&self, ledger: &Ledger, speaker: SpeakerId) -> Result<(), Problem> {
        if ledger.knows(speaker)
            || ledger.timeline.talk_time(ledger.labelled).contains_key(&speaker)
        {
            return Ok(());
        }
        let id = self.id();
        let message =
            format!("stream {id} has no speaker {speaker}; they may have been merged into another");
        Err(Problem::new(Code::NotFound, message))
    }
}

impl Ledger {
    /// Whether a speaker is in the roster, and will stay there at the tracker's next step.
    pub fn knows(&self, speaker: SpeakerId) -> bool {
        self.roster.speakers.contains_key(&speaker) && !self.corrections.merges_away(speaker)
    }

    /// Whether a client has named a speaker, or taken their name away. No voice overrules either.
    pub fn client_named(&self, speaker: SpeakerId) -> bool {
        self.unnamed.contains(&speaker)
            || self.names.contains_key(&speaker) && !self.recognised.contains(&speaker)
    }

    /// Gives a speaker a remembered voice's name, or takes it back.
    pub fn recognise(&mut self, speaker: SpeakerId, name: Option<Name>) {
        match name {
            Some(_) => self.recognised.insert(speaker),
            None => self.recognised.remove(&speaker),
        };
        self.rename(speaker, name);
    }

    /// Notes the channel of a speaker who has just got an id, and gives them its name.
    pub fn welcome(&mut self, speaker: SpeakerId, channel: u8) {
        self.drop_the_forgotten();
        self.channels.insert(speaker, channel);
        if let Some(name) = self.options.channel_names.of(channel) {
            self.name(speaker, Some(name.clone()));
        }
    }

    /// `to` has been given speech of `from`'s, and so is heard on their channels too.
    pub fn share_channels(&mut self, from: SpeakerId, to: SpeakerId) {
        let visited = self.guests.range((from, 0)..=(from, u8::MAX)).map(|&(_, channel)| channel);
        for channel in Vec::from_iter(visited.chain(self.channels.get(&from).copied())) {
            if self.channels.get(&to) != Some(&channel) && self.guests.insert((to, channel)) {
                self.outdate_speaker(to);
            }
        }
    }

    /// After a merge: `into` keeps its name, or else has that of `from`.
    pub fn inherit(&mut self, from: SpeakerId, into: SpeakerId) {
        self.share_channels(from, into);
        self.channels.remove(&from);
        self.guests.retain(|&(guest, _)| guest != from);
        let was_removed = self.unnamed.remove(&into)
            | (self.unnamed.remove(&from) && !self.names.contains_key(&into));
        if let Some(name) = self.names.remove(&from) {
            // The name is a client's if either's was.
            match (self.recognised.remove(&from), self.names.contains_key(&into)) {
                (true, false) => _ = self.recognised.insert(into),
                (true, true) => {}
                (false, _) => _ = self.recognised.remove(&into),
            }
            if let Entry::Vacant(unnamed) = self.names.entry(into) {
                unnamed.insert(name);
                self.outdate_speaker(into);
            }
        }
        if was_removed && !self.client_named(into) {
            self.name(into, None);
        }
    }

    /// Gives a speaker a client's name, which no other keeps by recognition, or takes theirs away.
    fn name(&mut self, speaker: SpeakerId, name: Option<Name>) {
        let others = self
            .recognised
            .iter()
            .filter(|&id| *id != speaker && self.names.get(id) == name.as_ref());
        Vec::from_iter(others.copied()).into_iter().for_each(|other| self.recognise(other, None));
        self.recognised.remove(&speaker);
        match name {
            Some(_) => self.unnamed.remove(&speaker),
            None => self.unnamed.insert(speaker),
        };
        self.rename(speaker, name);
    }

    fn rename(&mut self, speaker: SpeakerId, name: Option<Name>) {
        self.drop_the_forgotten();
        let old = match name.clone() {
            Some(name) => self.names.insert(speaker, name),
            None => self.names.remove(&speaker),
        };
        self.note_unsaved();
        if old != name {
            self.renamed.insert(speaker);
            self.outdate_speaker(speaker);
            self.publish_next(|seq| Event::Name { seq, speaker, name });
        }
    }

    /// A capture that runs for months would otherwise collect them.
    fn drop_the_forgotten(&mut self) {
        if self.timeline.kept_from() > Millis(0) {
            let (in_turns, known) = (self.timeline.talk_time(self.labelled), &self.roster.speakers);
            let is_kept = |id: &SpeakerId| in_turns.contains_key(id) || known.contains_key(id);
            self.names.retain(|id, _| is_kept(id));
            self.channels.retain(|id, _| is_kept(id));
            self.guests.retain(|(id, _)| is_kept(id));
            self.recognised.retain(is_kept);
            self.unnamed.retain(is_kept);
        }
    }
}
