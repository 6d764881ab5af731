//! Gives speakers the names of remembered voices, and takes them away as the evidence changes.

use super::Stream;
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
    /// Asks again whose voice a speaker has, unless a client has named them. A voice goes to one
    /// speaker at most. The caller holds `naming`.
    pub(super) fn recognise(&self, recogniser: &dyn Recogniser, id: SpeakerId, speaker: &Speaker) {
        let ledger = self.ledger.lock();
        let held = ledger.names.get(&id).cloned();
        if held.is_some() && !ledger.recognised.contains(&id) {
            return;
        }
        drop(ledger);
        let mut name = recogniser.recognise(speaker, held.as_ref());
        if name == held {
            return;
        }
        let mut ledger = self.ledger.lock();
        let named = ledger.names.iter().filter(|(_, theirs)| Some(*theirs) == name.as_ref());
        let mut rivals = named.filter_map(|(id, voice)| {
            let rival = ledger.roster.speakers.get(id)?;
            let lead = recogniser.cosine(speaker, voice)? - recogniser.cosine(rival, voice)?;
            Some((*id, ledger.recognised.contains(id) && lead > MARGIN))
        });
        match rivals.next() {
            Some((rival, true)) => ledger.recognise(rival, None),
            Some((_, false)) => name = None,
            None => {}
        }
        ledger.recognise(id, name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        config::{Labels, Limits},
        diarize::Millis,
        protocol::Requested,
        stream::{Source, ledger::Ledger},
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
        let hear = |id, cosine| {
            let (last_heard, anchor) = (Millis(0), Millis(0));
            let speaker =
                Speaker { centroid: vec![cosine], pieces: 9, last_heard, anchor, channel: 0 };
            stream.ledger.lock().roster.speakers.insert(SpeakerId(id), speaker.clone());
            stream.recognise(&Ann, SpeakerId(id), &speaker);
            let names = stream.ledger.lock().names.clone();
            Vec::from_iter(names.iter().map(|(id, name)| format!("{id} {name}"))).join(", ")
        };
        assert_eq!([hear(1, 0.6), hear(1, 0.4), hear(1, 0.6)], ["S1 Ann", "", "S1 Ann"]);
        assert_eq!([hear(2, 0.62), hear(2, 0.8)], ["S1 Ann", "S2 Ann"]);

        stream.name(SpeakerId(1), "Ann".parse().unwrap()).unwrap();
        assert_eq!([hear(1, 0.1), hear(2, 0.9)], ["S1 Ann", "S1 Ann"]);
        stream.name(SpeakerId(1), "Bo".parse().unwrap()).unwrap();
        assert_eq!([hear(1, 1.0), hear(2, 0.9)], ["S1 Bo", "S1 Bo, S2 Ann"]);
    }
}
