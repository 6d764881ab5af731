//! Cuts one channel's speech into the stretches that a transcriber is sent. Pure: turns in, times out.
//!
//! A stretch ends at a pause, or where another speaker takes over. So a transcriber hears no silence,
//! in which it would invent words, and its words need no times of their own to get the right speaker.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Tape;
use crate::diarize::{Millis, Turn};

/// A pause this long ends a stretch. With labels that take a second, its line is there within two.
const PAUSE: Millis = Millis(600);
/// A speaker takes over by going on for this long after the one before. Less is about a syllable.
const TAKES_OVER: Millis = Millis(300);
/// Where one label follows another exactly at the edge of a block, the segmentation heard no change:
/// the speaker model has come to think otherwise of one voice, mostly in the middle of a word.
const BLOCK: Millis = Millis(500);
/// This early in a stretch, it has only mended a first label that had little speech to go by.
const UNSURE: Millis = Millis(1_500);
/// How far the labels may be off, at a change of speaker, from the dip between two words.
const SLACK: Millis = Millis(100);
const DIP: Millis = Millis(40);
/// A monologue that gets this long is cut at a breath, which is longer than a stop consonant's
/// silence. That is in this part of it, so that neither side of the cut is left with a fragment.
const LONGEST: Millis = Millis(10_000);
const BREATH: Millis = Millis(160);
const BREATH_WITHIN: Range<Millis> = Millis(5_000)..Millis(9_000);
/// Sent around the speech, so that its first and last sounds are whole.
const MARGIN: Millis = Millis(250);
/// Less speech than this holds no word. It is a click, or what a revision has added to a turn.
const SLIVER: Millis = Millis(150);
/// Any of a window's audio may still turn out to be speech.
const HINDSIGHT: Millis = Millis(10_000);

/// Speech to transcribe. Those of one channel never overlap. It is stored while it waits for words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub speech: Range<Millis>,
    /// The same with its margins.
    pub audio: Range<Millis>,
}

/// See the module's description.
pub struct Cutter {
    from: Millis,
}

impl Cutter {
    pub fn new(from: Millis) -> Self {
        Self { from }
    }

    /// No later stretch begins before this.
    pub fn position(&self) -> Millis {
        self.from
    }

    /// The stretches that are over by `labelled`, given the channel's turns by start.
    pub fn cut(&mut self, turns: &[Turn], labelled: Millis, tape: &Tape) -> Vec<Stretch> {
        Vec::from_iter(std::iter::from_fn(|| self.next(turns, labelled, tape, false)))
    }

    /// The same, and also the one that is under way.
    pub fn flush(&mut self, turns: &[Turn], labelled: Millis, tape: &Tape) -> Vec<Stretch> {
        Vec::from_iter(std::iter::from_fn(|| self.next(turns, labelled, tape, true)))
    }

    /// Goes on from `time`, and returns the speech that it passes over.
    pub fn pass_over(&mut self, turns: &[Turn], time: Millis) -> Vec<Stretch> {
        let passed = self.flush(turns, time, &Tape::default());
        self.from = self.from.max(time);
        passed
    }

    fn next(&mut self, turns: &[Turn], now: Millis, tape: &Tape, flush: bool) -> Option<Stretch> {
        loop {
            let from = self.from;
            let fit = |it: &Turn| Turn { start: it.start.max(from), end: it.end.min(now), ..*it };
            let turns = turns.iter().map(fit).filter(|turn| turn.start < turn.end);
            let Some((Range { start, end }, successor)) = first_utterance(turns) else {
                self.from = from.max(now - HINDSIGHT);
                return None;
            };
            self.from = match successor {
                _ if end - start > LONGEST => {
                    tape.quietest(start + BREATH_WITHIN.start..start + BREATH_WITHIN.end, BREATH)
                }
                Some(next) if is_relabelled(end, next) => {
                    tape.quietest(end - BLOCK..end + SLACK + SLACK, BREATH)
                }
                Some(next) => {
                    tape.quietest(end - SLACK..(next.max(end) + SLACK).min(end + MARGIN), DIP)
                }
                None if now - end >= PAUSE || flush && end - start >= SLIVER => {
                    now.min(end + MARGIN)
                }
                None => return None,
            };
            if end - start >= SLIVER {
                let audio = from.max(start - MARGIN)..self.from;
                return Some(Stretch { speech: start..end.min(self.from), audio });
            }
        }
    }
}

fn is_relabelled(end: Millis, next_start: Millis) -> bool {
    end == next_start && end.0.is_multiple_of(BLOCK.0)
}

/// The speech up to the first pause or change of speaker, and after a change when the next begins.
/// Whoever only says "mm" meanwhile is part of it.
fn first_utterance(
    mut turns: impl Iterator<Item = Turn>,
) -> Option<(Range<Millis>, Option<Millis>)> {
    let Turn { mut speaker, start, mut end } = turns.next()?;
    for turn in turns {
        if turn.start - end >= PAUSE {
            break;
        }
        let is_mended = is_relabelled(end, turn.start) && end - start < UNSURE;
        if is_mended || end - start < TAKES_OVER && turn.end > end {
            speaker = turn.speaker;
        } else if turn.speaker != speaker && turn.end - end >= TAKES_OVER {
            return Some((start..end, Some(turn.start)));
        }
        end = end.max(turn.end);
    }
    Some((start..end, None))
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;
    use crate::diarize::{Samples, SpeakerId};

    fn turns(turns: &[(u32, u64, u64)]) -> Vec<Turn> {
        let turn = |&(id, start, end)| Turn {
            speaker: SpeakerId(id),
            start: Millis(start),
            end: Millis(end),
        };
        turns.iter().map(turn).collect()
    }

    /// Half a minute that is loud but for these times.
    fn tape(quiet: &[Range<u64>]) -> Tape {
        let level =
            |at: u64| if quiet.iter().any(|it| it.contains(&(at / 16))) { 0.0 } else { 0.5 };
        let mut tape = Tape::default();
        tape.record(Samples(480_000), &Vec::from_iter((0..480_000).map(level)));
        tape
    }

    /// Each stretch's audio, and how far the labels were when it was cut.
    fn live(said: &[(u32, u64, u64)], quiet: &[Range<u64>]) -> Vec<[u64; 3]> {
        let (mut cutter, turns, tape) = (Cutter::new(Millis(0)), turns(said), tape(quiet));
        let step = |now| {
            let stretches = cutter.cut(&turns, Millis(now), &tape).into_iter();
            stretches.map(move |it| [it.audio.start.0, it.audio.end.0, now])
        };
        (0..30_000).step_by(500).flat_map(step).collect()
    }

    #[test]
    fn a_pause_ends_a_stretch_and_a_hesitation_or_a_click_makes_none() {
        let said = [(1, 1_000, 2_000), (1, 2_500, 3_400), (1, 6_000, 6_100), (1, 9_000, 9_200)];
        assert_eq!(live(&said, &[]), [[750, 3_650, 4_000], [8_750, 9_450, 10_000]]);
    }

    #[test]
    fn a_change_of_speaker_is_cut_between_two_words_and_a_backchannel_is_not() {
        let said = [(1, 0, 4_000), (2, 1_000, 1_500), (2, 3_800, 6_000), (1, 6_400, 8_000)];
        let cuts = live(&said, &[3_920..3_960, 6_100..6_140]);
        assert_eq!(cuts, [[0, 3_940, 4_500], [3_940, 6_120, 6_500], [6_150, 8_250, 9_000]]);
    }

    #[test]
    fn a_new_label_for_one_voice_cuts_at_a_breath_and_not_at_all_early_in_a_turn() {
        assert_eq!(live(&[(1, 940, 1_500), (2, 1_500, 3_000)], &[]), [[690, 3_250, 4_000]]);
        let cuts = live(&[(1, 0, 3_000), (2, 3_000, 5_000)], &[2_600..2_760, 2_980..3_020]);
        assert_eq!(cuts, [[0, 2_680, 3_500], [2_680, 5_250, 6_000]]);
    }

    #[test]
    fn a_monologue_is_cut_as_it_goes_at_breaths_and_not_within_words() {
        let cuts = live(&[(1, 0, 20_000)], &[7_000..7_160, 8_000..8_080, 15_000..15_160]);
        assert_eq!(cuts, [[0, 7_080, 10_500], [7_080, 15_080, 17_500], [15_080, 20_250, 21_000]]);
    }

    #[test]
    fn a_flush_cuts_at_once_and_hindsight_still_finds_speech_in_a_silence() {
        let (mut cutter, tape) = (Cutter::new(Millis(0)), Tape::default());
        let mut speech = |said: &[_], now| {
            let stretches = cutter.flush(&turns(said), Millis(now), &tape).into_iter();
            Vec::from_iter(stretches.map(|it| (it.speech.start.0, it.speech.end.0)))
        };
        assert_eq!(speech(&[(1, 500, 2_000)], 600), []);
        assert_eq!(speech(&[(1, 500, 2_000)], 1_200), [(500, 1_200)]);
        assert_eq!(speech(&[(1, 500, 2_000)], 2_000), [(1_200, 2_000)]);
        assert_eq!(speech(&[], 900_000), []);
        assert_eq!(speech(&[(1, 893_000, 894_000)], 900_500), [(893_000, 894_000)]);
        assert!(cutter.position() >= Millis(890_000), "the tape would grow");
    }

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn all_speech_is_sent_once_soon_and_with_no_long_silence(
            steps in prop::collection::vec((0..3_000_u64, prop_oneof![500..3_000_u64, 500..15_000_u64]), 1..12),
        ) {
            let mut start = 0;
            let said = Vec::from_iter(steps.iter().zip(1..).map(|(&(after, length), id)| {
                start += after;
                (id, start, start + length)
            }));
            let (mut cutter, turns, mut sent) = (Cutter::new(Millis(0)), turns(&said), Vec::<Stretch>::new());
            for now in (0..55_000).step_by(500).map(Millis) {
                sent.extend(cutter.cut(&turns, now, &Tape::default()));
                prop_assert!(now - cutter.position() <= LONGEST + HINDSIGHT + Millis(1_500));
            }
            prop_assert!(sent.is_sorted_by(|one, next| one.audio.end <= next.audio.start));
            prop_assert!(sent.iter().all(|it| it.speech.start < it.speech.end && it.speech.end - it.speech.start <= LONGEST));
            let near = |time: Millis, reach: Millis| turns.iter().any(|turn| turn.start - reach <= time && time < turn.end + reach);
            let mut unsent = 0;
            for time in (0..55_000).step_by(10).map(Millis) {
                let is_sent = sent.iter().any(|it| it.audio.contains(&time));
                prop_assert!(!is_sent || near(time, Millis(PAUSE.0 / 2)));
                unsent = if near(time, Millis(0)) && !is_sent { unsent + 10 } else { 0 };
                prop_assert!(unsent <= SLIVER.0);
            }
        }
    }
}
