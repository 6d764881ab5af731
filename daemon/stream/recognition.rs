//! Gives speakers the names of remembered voices, and takes them away as the evidence changes.

use super::{Stream, ledger::Ledger};
use crate::{
    diarize::{Speaker, SpeakerId},
    protocol::Name,
};

/// A name passes from one speaker to another only for a cosine that is better by this much.
const MARGIN: f32 = 0.05;

/// The remembered voices.
pub trait Recogniser: Send + Sync {
    /// Whose voice a speaker has, who goes by the name `held` so far.
    fn recognise(&self, speaker: &Speaker, held: Option<&Name>) -> Option<Name>;

    /// How near a speaker is to a voice, if it is remembered.
    fn cosine(&self, speaker: &Speaker, voice: &Name) -> Option<f32>;
}

impl Stream {
    /// Asks again whose voices those have who were just heard, unless a client has named them.
    /// Returns the names that differ. Readers do not wait for it.
    pub(super) fn look_up(
        &self,
        recogniser: &dyn Recogniser,
        changed: &[(SpeakerId, Option<Speaker>)],
    ) -> Vec<(SpeakerId, Option<Name>)> {
        let look_up = |(id, speaker): &(SpeakerId, Option<Speaker>)| {
            let (speaker, ledger) = (speaker.as_ref()?, self.ledger.lock());
            let before = ledger.roster.speakers.get(id).map(|before| before.pieces);
            if before == Some(speaker.pieces) || ledger.client_named(*id) {
                return None;
            }
            let held = ledger.names.get(id).cloned();
            drop(ledger);
            let name = recogniser.recognise(speaker, held.as_ref());
            (name != held).then_some((*id, name))
        };
        changed.iter().filter_map(look_up).collect()
    }
}

impl Ledger {
    /// Gives a speaker the name that was looked up. A voice goes to one speaker at most.
    pub fn take_voice(
        &mut self,
        recogniser: &dyn Recogniser,
        id: SpeakerId,
        mut name: Option<Name>,
    ) {
        if !self.knows(id) || self.client_named(id) {
            return;
        }
        let speaker = &self.roster.speakers[&id];
        let named = self
            .names
            .iter()
            .filter(|&(other, theirs)| *other != id && Some(theirs) == name.as_ref());
        let mut rivals = named.filter_map(|(id, voice)| {
            let rival = self.roster.speakers.get(id)?;
            let lead = recogniser.cosine(speaker, voice)? - recogniser.cosine(rival, voice)?;
            Some((*id, self.recognised.contains(id) && lead > MARGIN))
        });
        match rivals.next() {
            Some((rival, true)) => self.recognise(rival, None),
            Some((_, false)) => name = None,
            None => {}
        }
        self.recognise(id, name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        config::{Labels, Limits},
        diarize::{Learnt, Millis},
        protocol::Requested,
        stream::Source,
    };

    /// Remembers Ann, to whom a speaker's cosine is the first number of their centroid.
    struct Ann;

    impl Recogniser for Ann {
        fn recognise(&self, speaker: &Speaker, _: Option<&Name>) -> Option<Name> {
            (speaker.centroid[0] > 0.5).then(|| "Ann".parse().unwrap())
        }

        fn cosine(&self, speaker: &Speaker, _: &Name) -> Option<f32> {
            Some(speaker.centroid[0])
        }
    }

    #[test]
    fn a_voice_goes_to_the_nearest_speaker_alone_and_a_clients_name_wins() {
        let options = Requested::default().or(Labels::default().latency, None).unwrap();
        let ledger = Ledger::new(options, &Limits::default());
        let (stream, _) = Stream::new("a".parse().unwrap(), Source::Socket, ledger);
        let pieces = std::cell::Cell::new(9);
        let hear = |id, cosine| {
            let (centroid, last_heard, anchor) = (vec![cosine], Millis(0), Millis(0));
            let pieces = pieces.replace(pieces.get() + 1);
            let speaker = Speaker { centroid, pieces, last_heard, anchor, channel: 0 };
            let speakers = vec![(SpeakerId(id), Some(speaker))];
            let voices = stream.look_up(&Ann, &speakers);
            let mut ledger = stream.ledger.lock();
            ledger.learn(Learnt { speakers, ..Learnt::default() });
            voices.into_iter().for_each(|(id, name)| ledger.take_voice(&Ann, id, name));
            let names = &ledger.names;
            Vec::from_iter(names.iter().map(|(id, name)| format!("{id} {name}"))).join(", ")
        };
        assert_eq!([hear(1, 0.6), hear(1, 0.4), hear(1, 0.6)], ["S1 Ann", "", "S1 Ann"]);
        assert_eq!([hear(2, 0.62), hear(2, 0.8)], ["S1 Ann", "S2 Ann"]);

        stream.name(SpeakerId(1), "Ann".parse().ok()).unwrap();
        assert_eq!([hear(1, 0.1), hear(2, 0.9)], ["S1 Ann", "S1 Ann"]);
        stream.name(SpeakerId(1), "Bo".parse().ok()).unwrap();
        assert_eq!([hear(1, 1.0), hear(2, 0.9)], ["S1 Bo", "S1 Bo, S2 Ann"]);
        stream.name(SpeakerId(2), None).unwrap();
        assert_eq!(hear(2, 1.0), "S1 Bo");
    }
}
