//! Takes the tokens' case, punctuation and spacing from the transcriber's own text.
//!
//! Tokens are found in the text by their letters and digits, in order. One that is not there, as
//! `twenty` is not in `$20`, stays as it came, and no word of the text is added.

use std::ops::Range;

use super::{Spacing, Token};

/// How many characters of the text may be passed over to find a token.
const LOOKAHEAD: usize = 120;
/// How many other characters may stand between two letters of a token, or of two in a row.
const BETWEEN_LETTERS: usize = 8;
/// After so many tokens in a row that are not in it, the text is taken to be some other words'.
const MOST_MISSED: usize = 32;

pub fn spell(tokens: &mut [Token], text: &str) {
    let is_mark = |c: char| !c.is_alphanumeric() && !c.is_whitespace();
    let is_broken = tokens.iter().any(Token::is_broken);
    if !is_broken && !text.contains(is_mark) && tokens.iter().any(|it| it.text.contains(is_mark)) {
        return;
    }
    // The last token that was found, and where it ends.
    let (mut last, mut done, mut missed) = (None::<usize>, 0, 0);
    for index in 0..tokens.len() {
        if missed == MOST_MISSED {
            break;
        } else if tokens[index].is_broken() || !tokens[index].has_letters() {
            continue;
        }
        let Some(letters) = find(&tokens[index..], text, done, is_broken) else {
            missed += 1;
            continue;
        };
        let between = &text[done..letters.start];
        let in_step = is_broken || missed == 0 && !between.contains(char::is_alphanumeric);
        let passed = &tokens[last.map_or(0, |last| last + 1)..index];
        let (after, before) = match passed.iter().any(Token::is_broken) {
            true => (between, ""),
            false => part(between, in_step, last.is_none()),
        };
        finish(&mut tokens[..index], last, after);

        let token = &mut tokens[index];
        let space = if token.text.starts_with(' ') { " " } else { "" };
        if between[..between.len() - before.len()].ends_with(char::is_whitespace) {
            token.spacing = Some(Spacing::Spaced);
        } else if in_step && (last.is_some() || is_broken && index > 0) {
            token.spacing = Some(Spacing::Glued);
        }
        token.text = [space, before, &text[letters.clone()]].concat();
        (last, done, missed) = (Some(index), letters.end, 0);
    }
    if last.is_some() || is_broken {
        let rest = text[done..].trim_end();
        let in_step = is_broken || missed == 0 && !rest.contains(char::is_alphanumeric);
        finish(tokens, last, if in_step { rest } else { part(rest, false, false).0 });
    }
}

/// Where the first token's letters are: next in the text, or a little further on if the following
/// token bears that out.
fn find(tokens: &[Token], text: &str, from: usize, is_broken: bool) -> Option<Range<usize>> {
    let mut before = ' ';
    let mut is_next = true;
    for (at, c) in text[from..].char_indices().take(LOOKAHEAD) {
        let begins_word = !std::mem::replace(&mut before, c).is_ascii_alphanumeric();
        if !c.is_alphanumeric() {
            continue;
        }
        let is_sure = std::mem::take(&mut is_next) || is_broken;
        let Some(end) = end_of(&tokens[0].text, text, from + at) else { continue };
        let is_borne_out = || match tokens[1..].iter().take(4).find(|next| next.has_letters()) {
            Some(next) => end_of(&next.text, text, end).is_some(),
            None => !text[end..].starts_with(char::is_alphanumeric),
        };
        if is_sure || begins_word && is_borne_out() {
            return Some(from + at..end);
        }
    }
    None
}

/// Where a token's last letter ends, if its letters are the text's next.
fn end_of(token: &str, text: &str, mut at: usize) -> Option<usize> {
    for letter in token.chars().filter(|c| c.is_alphanumeric()) {
        let mut next = text[at..].char_indices().take(BETWEEN_LETTERS + 1);
        let (skipped, found) = next.find(|(_, c)| c.is_alphanumeric())?;
        if !found.to_lowercase().eq(letter.to_lowercase()) {
            return None;
        }
        at += skipped + found.len_utf8();
    }
    Some(at)
}

/// What ends the word before, and what begins the next. If the tokens are not `in_step` with the
/// text, that is only the punctuation which touches them.
fn part(between: &str, in_step: bool, is_first: bool) -> (&str, &str) {
    let stops = |c: char| c.is_whitespace() || !in_step && c.is_alphanumeric();
    match between.rsplit_once(stops) {
        _ if is_first && in_step => ("", between.trim_start()),
        Some((after, before)) if in_step => (after, before),
        Some((_, before)) => (between.split(stops).next().unwrap_or_default(), before),
        None => (between, ""),
    }
}

/// Gives the text that follows the `last` token found to it, or to a broken token after it. The
/// tokens that stood for that text become blank.
fn finish(tokens: &mut [Token], last: Option<usize>, text: &str) {
    let (found, later) = tokens.split_at_mut(last.map_or(0, |last| last + 1));
    let broken = later.iter().position(Token::is_broken);
    if broken.is_some() && text.is_empty() {
        return;
    }
    let end = later.last().map(|token| token.end);
    let stood_for_it = |token: &&mut Token| broken.is_some() || !token.has_letters();
    later.iter_mut().filter(stood_for_it).for_each(|token| token.text.clear());
    match (broken, found.last_mut()) {
        (Some(broken), _) => {
            let token = &mut later[broken];
            (token.text, token.end) = (text.into(), end.unwrap_or(token.end));
            token.spacing = last.map(|_| Spacing::Glued).or(token.spacing);
        }
        (None, Some(token)) => token.text += text,
        (None, None) => {}
    }
}
