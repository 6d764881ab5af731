//! The steps of a life that change labels: made-up hindsight, and a user's names, corrections and words.

use std::collections::BTreeSet;

use super::{
    life::{Life, stream_id},
    model::{History, View},
};
use crate::{
    diarize::{Change, Millis, SpeakerId, Turn},
    protocol::Name,
    stream::Stream,
    words::Passage,
};

impl Life<'_> {
    /// Revises up to three seconds, or merges two speakers, as a tracker might.
    pub fn revise(&mut self, id: usize, stream: &Stream) {
        let (one, other) = (self.somebody(id), self.somebody(id));
        let mut ledger = stream.ledger.lock();
        let labelled = ledger.labelled;
        if let Some((from, into)) = one.zip(other).filter(|(a, b)| a != b && self.one_in(8)) {
            ledger.advance(vec![Change::Merge { from, into }], labelled);
            self.expect(id, |view| view.merge(from, into));
            return self.world.tell("hindsight merges", format!("m{id}, {from} into {into}"));
        }
        let speaker = one.filter(|_| !self.one_in(3)).unwrap_or_else(|| {
            ledger.roster.ids_given += 1;
            SpeakerId(ledger.roster.ids_given)
        });
        let (start, end) = self.stretch(labelled);
        let turns = vec![Turn { speaker, start, end }];
        ledger.advance(vec![Change::Revision { start, end, turns }], labelled);
        self.expect(id, |view| {
            let free = (start.0 / 1_000..end.0 / 1_000).filter(|it| !view.fixed.contains(it));
            view.turns.extend(free.map(|second| (second, speaker)));
        });
        self.world.tell("hindsight revises", format!("m{id}, {start:?} to {end:?} is {speaker}'s"));
    }

    /// A request of a user's, if anyone has spoken.
    pub async fn correct(&mut self, id: usize) -> Option<()> {
        let (one, other) = (self.somebody(id)?, self.somebody(id)?);
        let stream = self.streams.get(&stream_id(id)).unwrap();
        let what = match self.world.dice.u8(..8) {
            0 if one != other => {
                stream.merge(one, other).unwrap();
                self.expect(id, |view| view.merge(one, other));
                "merge"
            }
            0..=3 => {
                let (from, to) = (self.one_in(2).then_some(one), self.one_in(2).then_some(other));
                self.reassign(id, &stream, from, to)?;
                "move"
            }
            4 | 5 => {
                let (minute, word) =
                    (self.world.dice.u64(..3), ["a", "b", ""][self.world.dice.usize(..3)]);
                let start = Millis(60_000 * minute);
                stream.keep(Passage::of_text(word, start..start + Millis(500), None));
                self.expect(id, |view| {
                    view.words.insert(minute, word.into());
                    view.words.retain(|_, word| !word.is_empty());
                });
                "words"
            }
            _ => {
                let name: Option<Name> =
                    ["Ann", "Bo", "Cy", ""][self.world.dice.usize(..4)].parse().ok();
                stream.name(one, name.clone()).unwrap();
                self.expect(id, |view| view.name(one, name));
                "name"
            }
        };
        let saved = self.streams.save(&stream).await;
        self.reply(what, id, saved, History::acknowledge);
        Some(())
    }

    /// `None` if there was nothing to move.
    fn reassign(
        &mut self,
        id: usize,
        stream: &Stream,
        from: Option<SpeakerId>,
        to: Option<SpeakerId>,
    ) -> Option<()> {
        let labelled = stream.ledger.lock().labelled;
        let (start, end) = self.stretch(labelled);
        let (view, stretch) = (self.history(id).0.view()?.clone(), start.0 / 1_000..end.0 / 1_000);
        let meant =
            view.turns.range(stretch.clone()).filter(|it| from.is_none_or(|id| id == *it.1));
        let meant = Vec::from_iter(meant.map(|(&second, _)| second));
        let moved = stream.reassign(start..end, from, to);
        assert_eq!(moved.is_err(), meant.is_empty() && to.is_none(), "{moved:?}");
        let speaker = moved.ok().filter(|_| !meant.is_empty())?.speaker;
        assert!(
            to.is_some() || view.turns.values().all(|&old| old < speaker),
            "{speaker} is taken"
        );
        self.expect(id, |view| {
            view.turns.extend(meant.iter().map(|&second| (second, speaker)));
            view.fixed.extend(stretch.filter(|_| view.end.is_none()));
        });
        Some(())
    }

    fn expect(&mut self, id: usize, change: impl FnOnce(&mut View)) {
        let (history, now) = self.history(id);
        history.change(now, change);
    }

    fn somebody(&mut self, id: usize) -> Option<SpeakerId> {
        let speakers = BTreeSet::from_iter(self.history(id).0.view()?.turns.values().copied());
        self.world.dice.choice(speakers)
    }

    /// Whole seconds.
    fn stretch(&mut self, labelled: Millis) -> (Millis, Millis) {
        let seconds = labelled.0 / 1_000;
        let first = self.world.dice.u64(..seconds);
        (Millis(first * 1_000), Millis(seconds.min(first + self.world.dice.u64(1..=3)) * 1_000))
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.world.dice.u8(..times) == 0
    }
}
