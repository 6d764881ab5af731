//! Has a stream's speech transcribed. It hears the hops that the engine gets, so each channel is
//! without the others' leakage, and cuts them as the labels come. The stretches wait in the `queue`,
//! and the ledger knows what is `owed`.

mod owed;
mod queue;

use std::{sync::Arc, time::Instant};

pub(super) use self::owed::Owed;
use self::queue::Queue;
pub use self::queue::Transcribed;
use super::{Stream, allowance::Allowance};
use crate::{
    diarize::{Millis, Samples, Tracker, Turn},
    engine::{Hop, Priority},
    transcriber::{Clip, Cutter, Fields, Stretch, Tape, Transcriber},
};

/// Seconds by which a live sender may be ahead of the clock: at its start, and at most, as after
/// it was cut off.
const LIVE_LEAD: (f64, f64) = (5.0, 120.0);

struct Channel {
    /// `None` in a stream whose channels are mixed.
    number: Option<u8>,
    tape: Tape,
    cutter: Cutter,
    /// The stretches that were waiting at a restart, in order. A lead-in may bring their audio again.
    unheard: Vec<Stretch>,
}

impl Channel {
    /// No audio before this will be sent.
    fn position(&self) -> Millis {
        self.unheard.first().map_or(self.cutter.position(), |stretch| stretch.audio.start)
    }

    /// The stretches that `cut` makes of the uncut turns, which are owed from now on.
    fn cut(
        &mut self,
        stream: &Stream,
        cut: impl FnOnce(&mut Cutter, &[Turn], &Tape) -> Vec<Stretch>,
    ) -> Vec<Stretch> {
        let index = usize::from(self.number.unwrap_or(0));
        let mut ledger = stream.ledger.lock();
        let stretches = cut(&mut self.cutter, &ledger.uncut(&ledger.owed[index]), &self.tape);
        let owed = &mut ledger.owed[index];
        owed.stretches.extend_from_slice(&stretches);
        owed.cut_to = self.cutter.position();
        stretches
    }
}

/// The stretches that still wait when this is dropped are marked as gaps.
pub(super) struct Transcription {
    stream: Arc<Stream>,
    channels: Vec<Channel>,
    /// The audio before this went with an earlier run of the daemon.
    heard_from: Millis,
    /// Where an earlier run's labels end. A restored tracker lacks their last seconds, so the turns
    /// before this stay as they were saved.
    tracked_from: Millis,
    /// Used up by a sender that is ahead of real time.
    allowance: Allowance,
    queue: Arc<Queue>,
}

impl Transcription {
    /// Will hear the audio from `start` on. It also answers for what an earlier run has left owed.
    pub fn new(
        transcriber: Arc<Transcriber>,
        stream: Arc<Stream>,
        hints: Fields,
        start: Samples,
    ) -> Self {
        let (mut ledger, start) = (stream.ledger.lock(), start.millis());
        if ledger.owed.is_empty() {
            let options = &ledger.options;
            let owed = |index| Owed::new(options.multichannel.then_some(index as u8), start);
            ledger.owed = (0..options.separate_channels()).map(owed).collect();
        }
        let channels = Vec::from_iter(ledger.owed.iter().map(|owed| Channel {
            number: owed.channel,
            tape: Tape::default(),
            cutter: Cutter::new(owed.cut_to),
            unheard: owed.stretches.clone(),
        }));
        let tracked_from = ledger.labelled;
        drop(ledger);
        Self {
            channels,
            heard_from: start,
            tracked_from,
            allowance: Allowance::between(LIVE_LEAD.0, LIVE_LEAD.1, Instant::now()),
            queue: Queue::new(transcriber, stream.clone(), hints),
            stream,
        }
    }

    /// After a restart: the audio that its sender has again begins here.
    pub fn hear_from(&mut self, time: Samples) {
        self.heard_from = time.millis();
    }

    /// Brings each separate channel's uncut turns up to date, after a step of the tracker.
    pub fn follow(&self, tracker: &Tracker, owed: &mut [Owed]) {
        for Owed { channel, cut_to, turns, .. } in owed {
            let Some(channel) = *channel else { continue };
            turns.retain(|turn| *cut_to < turn.end && turn.end <= self.tracked_from);
            turns.extend(tracker.turns_on(channel, self.tracked_from.max(*cut_to)));
        }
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

    /// The daemon stops, and a lead-in may bring the audio again. So what waits stays owed.
    pub fn postpone(self) {
        self.queue.clear();
    }

    /// The stream is deleted, so what waits is neither sent nor missed.
    pub fn discard(self) {
        self.queue.clear();
        self.stream.ledger.lock().owed.clear();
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
        for channel in &mut self.channels {
            let mut due = Vec::from_iter(channel.unheard.extract_if(.., |it| it.audio.end <= now));
            due.extend(
                channel.cut(&self.stream, |cutter, turns, tape| cut(cutter, turns, now, tape)),
            );
            for Stretch { speech, audio } in due {
                let (start, samples) = (audio.start, channel.tape.read(audio));
                // After a flush, a turn may run on a little into skipped time.
                if samples.iter().all(|&sample| sample == 0) {
                    self.stream.ledger.lock().strike(&speech, channel.number);
                } else {
                    self.queue
                        .add(Clip { samples, start, speech, channel: channel.number }, priority);
                }
            }
            channel.tape.forget(channel.position());
        }
        let positions = self.channels.iter().map(Channel::position);
        self.queue.cut_to(positions.min().unwrap_or(now));
    }

    /// Marks the speech before `time` as lost, unless it was sent.
    fn pass_over(&mut self, time: Millis) {
        let cause = "its audio went with a restart of the daemon";
        for channel in &mut self.channels {
            let mut lost =
                Vec::from_iter(channel.unheard.extract_if(.., |it| it.speech.start < time));
            if channel.cutter.position() < time {
                lost.extend(
                    channel.cut(&self.stream, |cutter, turns, _| cutter.pass_over(turns, time)),
                );
            }
            for Stretch { speech, .. } in lost {
                self.queue.lose(speech, channel.number, cause);
            }
        }
    }
}

impl Drop for Transcription {
    fn drop(&mut self) {
        self.queue.abandon();
    }
}
