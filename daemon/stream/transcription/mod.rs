//! Has a stream's speech transcribed. It hears the hops that the engine gets, so each channel is
//! without the others' leakage, and cuts them as the labels come. The stretches wait in the `queue`.

mod queue;

use std::{sync::Arc, time::Instant};

use self::queue::Queue;
pub use self::queue::Transcribed;
use super::{Stream, allowance::Allowance};
use crate::{
    diarize::{Millis, Samples, Turn},
    engine::{Hop, Priority},
    transcriber::{Clip, Cutter, Fields, Stretch, Tape, Transcriber},
};

/// Seconds by which a live sender may be ahead of the clock: at its start, and at most, as after
/// it was cut off.
const LIVE_LEAD: (f64, f64) = (5.0, 120.0);
/// A stretch's last word may end this long before its speech does.
const LAST_WORD: Millis = Millis(1_000);
/// No more speech than may wait, and this, can have been without its words at a restart.
const UNDER_WAY: Millis = Millis(600_000);

struct Channel {
    /// `None` in a stream whose channels are mixed.
    number: Option<u8>,
    tape: Tape,
    cutter: Cutter,
}

/// What is not transcribed when this is dropped is marked as a gap.
pub(super) struct Transcription {
    stream: Arc<Stream>,
    channels: Vec<Channel>,
    /// The audio before this went with an earlier run of the daemon.
    heard_from: Millis,
    /// Used up by a sender that is ahead of real time.
    allowance: Allowance,
    queue: Arc<Queue>,
}

impl Transcription {
    /// Will hear the audio from `start` on. With `goes_on`, it answers for all that follows the
    /// stream's last words.
    pub fn new(
        transcriber: Arc<Transcriber>,
        stream: Arc<Stream>,
        hints: Fields,
        start: Samples,
        goes_on: bool,
    ) -> Self {
        let (options, start) = (stream.ledger.lock().options.clone(), start.millis());
        let channel = |index| {
            let number = options.multichannel.then_some(index as u8);
            let last = stream.words_end(number).max(start - transcriber.most_waiting() - UNDER_WAY);
            let turns = turns(&stream, number, last, last + LAST_WORD).into_iter();
            let rests = turns.filter(|turn| turn.start == last && turn.end < last + LAST_WORD);
            let from = rests.map(|turn| turn.end).max().unwrap_or(last);
            let cutter = Cutter::new(if goes_on { from } else { start });
            Channel { number, tape: Tape::default(), cutter }
        };
        Self {
            channels: (0..options.separate_channels()).map(channel).collect(),
            heard_from: start,
            allowance: Allowance::between(LIVE_LEAD.0, LIVE_LEAD.1, Instant::now()),
            queue: Queue::new(transcriber, stream.clone(), hints),
            stream,
        }
    }

    /// After a restart: the audio that its sender has again begins here.
    pub fn hear_from(&mut self, time: Samples) {
        self.heard_from = time.millis();
    }

    /// Takes the same hops of every channel that has sound.
    pub fn hear(&mut self, hops: &[Hop]) {
        for hop in hops {
            let window = hop.window(0);
            self.channels[hop.channel].tape.record(Samples(window.end), window.fresh);
            if hop.channel == hops[0].channel {
                self.allowance.spend(Samples(window.fresh.len() as u64));
            }
        }
    }

    /// Sends the stretches that are over, now that the tracker has seen the audio up to `heard`.
    pub fn advance(&mut self, heard: Samples) {
        self.send(heard, Cutter::cut);
    }

    /// The same, and also those that are under way.
    pub fn flush(&mut self, heard: Samples) {
        self.send(heard, Cutter::flush);
    }

    /// No more audio comes, though it may have stopped in the middle of a lead-in.
    pub fn finish(&mut self, heard: Samples) {
        self.flush(heard);
        let labelled = self.stream.labelled();
        if labelled > heard.millis() {
            self.pass_over(labelled);
        }
    }

    /// The stream is deleted, so what waits is neither sent nor missed.
    pub fn discard(self) {
        self.queue.clear();
    }

    /// Whether more input may be taken. With a full queue, a recording waits for the transcriber, and
    /// so does a sender while it is ahead of real time. Live audio never does: its oldest speech goes.
    pub fn has_room(&mut self) -> bool {
        let waits = self.queue.is_full() && self.priority() == Priority::Backlog;
        self.queue.hold(waits);
        if !waits {
            self.queue.shed();
        }
        !waits
    }

    /// Whether every stretch that was cut has its words, or its gap.
    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    /// Returns when `has_room` or `is_idle` may have changed. It borrows nothing.
    pub fn changed(&self) -> impl Future<Output = ()> + use<> {
        self.queue.clone().changed()
    }

    fn priority(&mut self) -> Priority {
        let is_ahead = self.allowance.is_spent(Instant::now());
        if is_ahead || self.stream.source().is_recording() {
            Priority::Backlog
        } else {
            Priority::Live
        }
    }

    fn send(
        &mut self,
        heard: Samples,
        cut: fn(&mut Cutter, &[Turn], Millis, &Tape) -> Vec<Stretch>,
    ) {
        self.pass_over(self.heard_from);
        let priority = self.priority();
        let now = self.stream.labelled().min(heard.millis());
        for Channel { number, tape, cutter } in &mut self.channels {
            let turns = turns(&self.stream, *number, cutter.position(), now);
            for Stretch { speech, audio } in cut(cutter, &turns, now, tape) {
                let (start, samples, channel) = (audio.start, tape.read(audio), *number);
                // After a flush, a turn may run on a little into skipped time.
                if samples.iter().any(|&sample| sample != 0) {
                    self.queue.add(Clip { samples, start, speech, channel }, priority);
                }
            }
            tape.forget(cutter.position());
        }
        let positions = self.channels.iter().map(|channel| channel.cutter.position());
        self.queue.cut_to(positions.min().unwrap_or(now));
    }

    /// Marks the speech before `time` as lost, unless it was sent.
    fn pass_over(&mut self, time: Millis) {
        for Channel { number, cutter, .. } in &mut self.channels {
            if cutter.position() < time {
                let turns = turns(&self.stream, *number, cutter.position(), time);
                for Stretch { speech, .. } in cutter.pass_over(&turns, time) {
                    self.queue.lose(speech, *number, "its audio went with a restart of the daemon");
                }
            }
        }
    }
}

impl Drop for Transcription {
    fn drop(&mut self) {
        self.queue.abandon();
    }
}

fn turns(stream: &Stream, channel: Option<u8>, from: Millis, to: Millis) -> Vec<Turn> {
    let ledger = stream.ledger.lock();
    let mut turns = ledger.timeline.turns(from, to.max(from), ledger.labelled);
    // A speaker whom a correction has made up may be on no channel, and then could be on any.
    let theirs = |turn: &Turn| ledger.channels.get(&turn.speaker).copied();
    turns.retain(|turn| channel.zip(theirs(turn)).is_none_or(|(this, theirs)| this == theirs));
    turns
}
