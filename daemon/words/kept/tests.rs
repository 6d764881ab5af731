use super::*;
use crate::words::Kind;

fn passage(channel: Option<u8>, words: &[(&str, u64, u64)]) -> Passage {
    let word = |&(text, start, end): &(&str, u64, u64)| {
        let (start, end) = (Millis(start), Millis(end));
        Word { start, end, channel, text: text.into(), kind: Kind::Spaced }
    };
    let words = Vec::from_iter(words.iter().map(word));
    Passage { during: words[0].start..words[words.len() - 1].end, channel, words }
}

fn text(kept: &Kept) -> String {
    kept.pages.values().flat_map(|page| page.iter()).map(|word| &*word.text).collect()
}

#[test]
fn a_passage_replaces_its_own_stretch_and_channel_and_spares_its_neighbours() {
    let mut kept = Kept::new(100);
    for (channel, words, expected) in [
        (None, &[("a", 59_000, 59_800), ("b", 59_800, 60_400), ("c", 60_400, 60_400)][..], "abc"),
        (None, &[("a", 59_000, 59_800), ("b", 59_800, 60_400), ("c", 60_400, 60_400)], "abc"),
        (None, &[("d", 60_400, 61_000)], "abcd"),
        (None, &[("e", 60_900, 61_500)], "abcde"),
        (None, &[("B", 60_010, 60_300)], "aBcde"),
        (Some(0), &[("x", 60_400, 61_600)], "aBcx"),
        (Some(1), &[("y", 60_500, 61_500)], "aBcxy"),
        (None, &[("z", 0, 62_000)], "z"),
    ] {
        kept.replace(vec![passage(channel, words)]);
        assert_eq!(text(&kept), expected);
    }
    assert_eq!((kept.count, kept.bytes, kept.pages.len()), (1, 1, 1));
}

#[test]
fn past_a_limit_the_oldest_words_go_and_do_not_come_back() {
    let mut kept = Kept::new(2);
    let all =
        [("a", 0, 500), ("b", 70_000, 70_500), ("c", 71_000, 71_500), ("d", 130_000, 130_500)];
    for _ in 0..2 {
        kept.replace(vec![passage(None, &all)]);
        assert_eq!((text(&kept), kept.kept_from()), ("cd".into(), Millis(70_001)));
    }
    kept.replace(vec![passage(None, &[(&"e".repeat(1 << 20), 140_000, 141_000)])]);
    assert_eq!((kept.count, kept.bytes), (1, 1 << 20));
}

#[test]
fn passages_that_come_together_do_not_replace_each_other() {
    let mut kept = Kept::new(100);
    let sided = passage(Some(0), &[("a", 0, 500), ("c", 2_000, 2_500)]);
    kept.replace(vec![passage(None, &[("b", 1_000, 1_500)]), sided]);
    assert_eq!(text(&kept), "abc");
}

#[test]
fn a_minute_has_room_for_so_many_words_less_those_that_they_replace() {
    let words = |from: u64, count: usize| {
        let words = (from..).take(count).map(|at| ("a", 10 * at, 10 * at + 10));
        [passage(None, &Vec::from_iter(words))]
    };
    let (mut kept, full) = (Kept::new(100_000), words(0, MOST_A_PAGE));
    assert!(kept.check_room(&words(0, MOST_A_PAGE + 1)).is_err());
    kept.replace(full.to_vec());
    assert!(kept.check_room(&full).is_ok() && kept.check_room(&words(6_000, 1)).is_ok());
    assert_eq!(kept.check_room(&words(5_999, 1)).unwrap_err().code, Code::TooLarge);
    let long = passage(None, &[(&"a".repeat(1 << 20), 0, 10)]);
    assert_eq!(kept.check_room(&[long]).unwrap_err().code, Code::TooLarge);
}
