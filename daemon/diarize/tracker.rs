//! Turns one stream's observations into changes: decides when a label is due, and says how the
//! speaker model's labels differ from those that clients hold.

use std::{collections::BTreeMap, mem};

use super::{
    Change, Checkpoint, Constraint, Learnt, Millis, Observation, Samples, Segment, Settings,
    SpeakerId, Timeline, Turn,
    channels::Channels,
    model::MARGIN,
    segment::BLOCK,
    spans::Spans,
    time::{Tick, ticks},
};

/// A block is cut afresh at every hop for this long, while each new window changes it most.
const FRESH: Tick = ticks(2.0);
/// It is cut for the last time when this much audio has followed it. Waiting longer gains nothing.
const SETTLE_AFTER: Tick = ticks(5.0);
/// Blocks settle this many ticks at a time, so that revisions are not a stream of their own.
const SETTLE_TOGETHER: Tick = ticks(2.0);
const UNSETTLED: Tick = SETTLE_AFTER + SETTLE_TOGETHER;
/// After this many silent hops nothing is left to label or settle.
const HOPS_TO_REST: u64 = 128;
/// More than the unsettled blocks hold.
const RECENT_TURNS: usize = 64;

/// The audio that a restored tracker can use again: the blocks that have not settled, a window
/// before those, and time for the level control to find its gain.
pub const LEAD_IN: Samples = Samples::from_millis(24_000);

/// The speakers of one stream, and who of them is talking.
#[derive(Clone, Debug)]
pub struct Tracker {
    channels: Channels,
    /// The newest turns, as clients hold them.
    published: Timeline,
    /// How much of the stream has been observed, or passed over in silence.
    end: Samples,
    /// Where it was restored. Audio before this is a lead-in, which only fills the tracks.
    restored: Samples,
    /// The blocks before this will not be cut again.
    settled: Tick,
    labelled: Tick,
}

impl Tracker {
    /// A tracker at the start of a stream, for embeddings of `len` numbers.
    pub fn new(settings: Settings, len: usize) -> Self {
        Self::restore(settings, len, Checkpoint::default(), Samples(0))
    }

    /// Goes on from `at`, where the checkpoint's labels end.
    pub fn restore(
        settings: Settings,
        len: usize,
        mut checkpoint: Checkpoint,
        at: Samples,
    ) -> Self {
        let (turns, labelled) = (mem::take(&mut checkpoint.turns), at.millis().tick());
        let mut published = Timeline::restore(turns, Millis(0), RECENT_TURNS);
        for &speaker in &checkpoint.speaking {
            published.apply(&Change::SpeakerStart { speaker, time: at.millis() });
        }
        let channels = Channels::restore(settings, len, &checkpoint);
        Self { channels, published, end: at, restored: at, settled: labelled, labelled }
    }

    /// See [`Settings::forget_after`].
    pub fn forget_after(&mut self, silence: Option<Samples>) {
        self.channels.settings.forget_after = silence;
    }

    /// Expects the next window a hop after `at`, which is before its labels end. No window may have
    /// come yet. Hindsight then reaches the seconds that had not settled when it was stored.
    pub fn rewind(&mut self, at: Samples) {
        let stored = self.channels.newest_block().map_or(0, |start| start + BLOCK);
        let first = stored.max(at.millis().tick());
        self.settled = first.clamp(self.labelled - UNSETTLED, self.labelled);
        self.end = at;
    }

    /// Keeps the labels before `time` from being voted on by windows that hold zeros there.
    pub fn never_hear_before(&mut self, time: Samples) {
        self.settled = self.settled.max(time.millis().tick().min(self.labelled));
    }

    /// Takes each channel's next window, or `None` where that is all zeros. They end together: at
    /// the next hop, or before it for a flush or at the end of the stream.
    pub fn observe(&mut self, windows: &[Option<Observation>]) -> Vec<Change> {
        match windows.iter().flatten().next() {
            Some(window) => self.advance(windows, window.end()),
            None => self.silence(1),
        }
    }

    /// Passes over hops whose whole window is zeros, at a cost that does not grow with their count.
    pub fn silence(&mut self, hops: u64) -> Vec<Change> {
        let singly = hops.min(HOPS_TO_REST);
        let steps = (0..singly).map(|_| 1).chain((hops > singly).then(|| hops - singly));
        let changes = steps.flat_map(|hops| {
            // A flush may have left the end between two hops.
            let hop = self.channels.settings.hop();
            let past = (self.end.0 + hop.0 - self.restored.0 % hop.0) % hop.0;
            self.advance(&[], self.end + hop * hops - Samples(past))
        });
        changes.collect()
    }

    /// Labels all up to `end` now, however little has followed it. The windows must have reached it,
    /// or be silent from the last one on.
    pub fn flush(&mut self, end: Samples) -> Vec<Change> {
        let mut changes = Vec::new();
        if end > self.restored {
            self.end = self.end.max(end);
            self.label(self.now(), &mut changes);
        }
        changes
    }

    /// Labels the rest of a stream that ends at `end`, and closes the open turns.
    pub fn finish(&mut self, end: Samples) -> Vec<Change> {
        if self.end <= self.restored {
            // Nothing has come but a lead-in, or part of one.
            self.settled = self.labelled;
        }
        self.end = end.max(self.restored);
        let (now, mut changes) = (self.now(), Vec::new());
        self.cut(self.settled);
        self.channels.each(|model, _| model.review_all());
        loop {
            // No founding can undo it any more, so even odds will do.
            self.channels.merge_a_pair(Tick::MIN, 0.0);
            if !self.announce_merges(&mut changes) {
                break;
            }
        }
        self.channels.find_the_missing(now);
        self.revise_settled(&mut changes);
        self.label(now, &mut changes);
        self.announce(self.labelled, &[], &mut changes);
        self.settle(now, &mut changes);
        changes
    }

    /// Takes a fact into account, from now on and in hindsight. Returns only what follows from it.
    pub fn constrain(&mut self, constraint: Constraint) -> Vec<Change> {
        let mut changes = Vec::new();
        self.channels.constrain(&constraint, self.now());
        if let Constraint::Same { from, into } = constraint {
            self.announce_merge((from, into), &mut Vec::new());
        }
        self.revise_settled(&mut changes);
        if let Constraint::Said { .. } = constraint {
            self.revise_unsettled(self.labelled, &mut changes);
        }
        changes
    }

    /// No later start or end is earlier than this.
    pub fn labelled(&self) -> Millis {
        self.time(self.labelled)
    }

    /// Who has spoken on one channel, from a time up to the labels' end. Clients may not have been
    /// told of the newest hindsight in it.
    pub fn turns_on(&self, channel: u8, from: Millis) -> Vec<Turn> {
        self.turns_of(from, self.labelled(), |segment| segment.channel() == channel)
    }

    /// How its checkpoint has changed since the last call. With `afresh`, it has all the history.
    pub fn take_learnt(&mut self, afresh: bool) -> Learnt {
        if afresh {
            self.channels.each(|model, _| model.settle(Tick::MIN..self.settled));
        }
        self.channels.take_learnt(self.settled)
    }

    fn now(&self) -> Tick {
        self.end.millis().tick()
    }

    /// The last tick may reach past the end of the audio.
    fn time(&self, tick: Tick) -> Millis {
        Millis::of(tick).min(self.end.max(self.restored).millis())
    }

    /// Publishes hindsight, and then the labels that cannot wait for the next hop.
    fn advance(&mut self, windows: &[Option<Observation>], end: Samples) -> Vec<Change> {
        let resumes = mem::replace(&mut self.end, end) <= self.restored;
        let (now, settings, mut changes) = (self.now(), self.channels.settings, Vec::new());
        self.channels.hear(windows, now);
        if end <= self.restored {
            return changes;
        }
        let due = (end + settings.hop() - settings.latency).millis().tick();
        let ripe = (now - SETTLE_AFTER).min(due) / SETTLE_TOGETHER * SETTLE_TOGETHER;
        let settles = self.unsettled_block_at(ripe);
        let is_whole = settles == self.settled && !resumes;
        self.cut(if is_whole { self.labelled.min(now - FRESH) } else { self.settled });
        if resumes {
            self.channels.each(|model, _| model.count_once(self.settled..self.labelled));
        }

        let ids = self.channels.ids_given();
        if !windows.is_empty() {
            self.channels.each(|model, census| {
                model.look_for_a_newcomer(now, census);
                model.review_some(self.settled);
            });
            if settles > self.settled {
                self.channels.merge_a_pair(self.settled, MARGIN);
            }
            self.announce_merges(&mut changes);
        }
        self.revise_settled(&mut changes);
        if self.channels.ids_given() > ids {
            self.revise_unsettled(self.labelled, &mut changes);
        }
        self.label(due, &mut changes);
        self.settle(settles, &mut changes);
        let oldest = settings.forget_after.map_or(Tick::MIN, |after| now - after.millis().tick());
        self.channels.forget_before(oldest.min(self.settled));
        changes
    }

    /// Where the block that holds a tick begins, or the first unsettled one if that is later.
    fn unsettled_block_at(&self, tick: Tick) -> Tick {
        self.settled + (tick - self.settled).max(0) / BLOCK * BLOCK
    }

    /// Cuts the unsettled blocks afresh, from the one that holds a tick.
    fn cut(&mut self, tick: Tick) {
        self.channels.cut(self.unsettled_block_at(tick), self.settled);
    }

    fn settle(&mut self, until: Tick, changes: &mut Vec<Change>) {
        self.revise_unsettled(until, changes);
        self.channels.each(|model, _| model.settle(self.settled..until));
        self.settled = until;
    }

    /// Revises the settled blocks that the model has relabelled, those close together as one.
    fn revise_settled(&mut self, changes: &mut Vec<Change>) {
        let blocks = self.channels.take_relabelled();
        let blocks = Vec::from_iter(blocks.range(..self.settled).copied());
        for group in blocks.chunk_by(|a, b| b - a <= SETTLE_TOGETHER) {
            let end = self.settled.min(group[group.len() - 1] + BLOCK);
            let (start, end) = (self.time(group[0]), self.time(end));
            self.publish(Change::Revision { start, end, turns: self.turns(start, end) }, changes);
        }
    }

    /// Revises the blocks from `settled` on, unless clients hold just what the model does.
    fn revise_unsettled(&mut self, until: Tick, changes: &mut Vec<Change>) {
        let (start, end) = (self.time(self.settled), self.time(until));
        let turns = self.turns(start, end);
        if turns != self.published.turns(start, end, self.labelled()) {
            self.publish(Change::Revision { start, end, turns }, changes);
        }
    }

    /// The model's turns, cut to fit.
    fn turns(&self, start: Millis, end: Millis) -> Vec<Turn> {
        self.turns_of(start, end, |_| true)
    }

    fn turns_of(&self, start: Millis, end: Millis, counts: impl Fn(&Segment) -> bool) -> Vec<Turn> {
        let mut speech = BTreeMap::<_, Spans>::new();
        let labels = self.channels.labels(start.tick() - BLOCK..end.tick());
        for (speaker, segment) in labels.filter(|(_, segment)| counts(segment)) {
            let spans = speech.entry(speaker).or_default();
            for stretch in segment.stretches() {
                spans.insert(self.time(stretch.start), self.time(stretch.end));
            }
        }
        let turns = speech.iter().flat_map(|(&speaker, spans)| {
            spans.within(start, end).map(move |(start, end)| Turn { speaker, start, end })
        });
        let mut turns: Vec<_> = turns.collect();
        turns.sort_unstable_by_key(|turn| (turn.start, turn.speaker));
        turns
    }

    /// Announces the starts and ends up to a tick.
    fn label(&mut self, until: Tick, changes: &mut Vec<Change>) {
        let turns = self.turns(self.labelled(), self.time(until));
        let edges = turns.iter().flat_map(|turn| [turn.start.tick(), turn.end.tick()]);
        let mut edges = Vec::from_iter(edges.chain([self.labelled]).filter(|&tick| tick < until));
        edges.sort_unstable();
        for tick in edges {
            let there =
                turns.iter().filter(|turn| (turn.start..turn.end).contains(&Millis::of(tick)));
            self.announce(tick, &Vec::from_iter(there.map(|turn| turn.speaker)), changes);
        }
        self.labelled = self.labelled.max(until);
    }

    /// Says whether there were any.
    fn announce_merges(&mut self, changes: &mut Vec<Change>) -> bool {
        let merges = self.channels.take_merges();
        merges.iter().for_each(|&pair| self.announce_merge(pair, changes));
        !merges.is_empty()
    }

    fn announce_merge(&mut self, (from, into): (SpeakerId, SpeakerId), changes: &mut Vec<Change>) {
        let others = self.published.speaking().map(|(speaker, _)| speaker).filter(|&id| id != from);
        self.announce(self.labelled, &Vec::from_iter(others), changes);
        self.publish(Change::Merge { from, into }, changes);
    }

    fn announce(&mut self, tick: Tick, speaking: &[SpeakerId], changes: &mut Vec<Change>) {
        let time = self.time(tick);
        let before = Vec::from_iter(self.published.speaking().map(|(speaker, _)| speaker));
        for &speaker in before.iter().filter(|speaker| !speaking.contains(speaker)) {
            self.publish(Change::SpeakerEnd { speaker, time }, changes);
        }
        for &speaker in speaking.iter().filter(|speaker| !before.contains(speaker)) {
            self.publish(Change::SpeakerStart { speaker, time }, changes);
        }
    }

    fn publish(&mut self, change: Change, changes: &mut Vec<Change>) {
        self.published.apply(&change);
        changes.push(change);
    }
}
