//! The tokens so far, within their limits, and without those that a later result has replaced.

use std::collections::BTreeMap;

use super::{
    Fault, Node, Outcome, READERS, Token, place, plain,
    spelling::spell,
    timing::{self, Span},
};
use crate::{
    protocol::{Code, Problem},
    words::most_text,
};

/// A list of Deepgram's replies nests deepest, to 8.
const MAX_DEPTH: usize = 10;

/// How long a result holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Final,
    /// Until its channel's next result, which says the same words again.
    Interim,
    /// Unless its channel's next result is about the turn of this number too.
    Turn(u64),
}

pub struct Found<'a> {
    body: &'a str,
    max_words: usize,
    /// When text that has no times was said, if that is known.
    pub untimed: Option<Span>,
    tokens: Vec<Token>,
    /// Each channel's last result, if it may yet be replaced.
    pending: BTreeMap<Option<u8>, (Standing, Vec<Token>)>,
    /// How many tokens both hold, and about how many bytes of text.
    held: (usize, usize),
    numbered: usize,
    /// Of the result that is being read.
    channel: Option<u8>,
    depth: usize,
}

impl<'a> Found<'a> {
    pub fn new(body: &'a str, max_words: usize, untimed: Option<Span>) -> Self {
        let (tokens, pending, held) = Default::default();
        Self {
            body,
            max_words,
            untimed,
            tokens,
            pending,
            held,
            numbered: 0,
            channel: None,
            depth: 0,
        }
    }

    /// Marks a place, for the calls that take `from`.
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn since(&mut self, from: usize) -> &mut [Token] {
        self.tokens.get_mut(from..).unwrap_or_default()
    }

    /// Reads an object by its format, or a list of them.
    pub fn value(&mut self, node: Node<'a>) -> Outcome<'a> {
        if self.depth > MAX_DEPTH {
            return Err(node.bad("it is nested too deeply"));
        }
        self.depth += 1;
        if node.is_list() {
            node.each(|item| self.value(item))?;
        } else if node.is_object() {
            let object = node.object()?;
            match READERS.iter().find(|(knows, _)| knows(&object)) {
                Some((_, read)) => read(self, &object)?,
                None => plain::read(self, &object)?,
            }
        } else {
            return Err(node.bad(plain::EXPECTED));
        }
        self.depth -= 1;
        Ok(())
    }

    /// Reads one result of a transcriber's. Without a channel, it has that of what it is part of.
    pub fn result(
        &mut self,
        channel: Option<u8>,
        standing: Standing,
        read: impl FnOnce(&mut Self) -> Outcome<'a>,
    ) -> Outcome<'a> {
        let outer = self.channel;
        self.channel = channel.or(outer);
        match self.pending.remove(&self.channel) {
            Some((was, tokens)) if was == Standing::Interim || was == standing => {
                self.discard(tokens)
            }
            Some((_, tokens)) => self.tokens.extend(tokens),
            None => {}
        }
        let from = self.len();
        read(self)?;
        if standing != Standing::Final {
            let pending = self.pending.entry(self.channel).or_insert((standing, Vec::new()));
            pending.1.extend(self.tokens.drain(from.min(self.tokens.len())..));
        }
        self.channel = outer;
        Ok(())
    }

    /// Drops the last tokens of this channel that begin at `time` or later, as they come again.
    pub fn rewind(&mut self, time: f64) {
        let stays = |token: &Token| token.start < time || token.channel != self.channel;
        let from = self.tokens.iter().rposition(stays).map_or(0, |last| last + 1);
        self.truncate(from);
    }

    pub fn truncate(&mut self, from: usize) {
        let dropped = self.tokens.split_off(from);
        self.discard(dropped);
    }

    /// Adds a token that came as an object.
    pub fn push(&mut self, object: Node<'a>, text: String, times: Span) -> Outcome<'a, &mut Token> {
        let from = place(self.body, object.source());
        let token = self.push_at(object.source(), text, times)?;
        token.source = Some(from..from + object.source().len());
        Ok(token)
    }

    /// Adds a token that came as some other part of the body.
    pub fn push_at(&mut self, at: &'a str, text: String, times: Span) -> Outcome<'a, &mut Token> {
        self.held = (self.held.0 + 1, self.held.1 + text.len());
        if let Some(cause) = self.excess(self.held) {
            return Err(Fault { at, code: Code::TooLarge, cause });
        }
        let ((start, end), channel, number) = (times, self.channel, self.numbered);
        self.numbered += 1;
        Ok(self.tokens.push_mut(Token {
            source: None,
            text,
            start,
            end,
            channel,
            spacing: None,
            number,
        }))
    }

    /// Gives the tokens since `from` the case, punctuation and spacing of the text that they make up.
    pub fn spell(&mut self, from: usize, text: Option<Node>) {
        if let Some(text) = text.and_then(Node::parsed::<String>) {
            spell(self.since(from), &text);
        }
    }

    /// Brings the times of the tokens since `from` in line with their segment's.
    pub fn fit(&mut self, from: usize, segment: Span) {
        timing::fit(self.since(from), segment);
    }

    /// In the order in which they were sent.
    pub fn finish(mut self) -> Result<Vec<Token>, Problem> {
        self.tokens.extend(self.pending.values_mut().flat_map(|(_, tokens)| tokens.drain(..)));
        self.tokens.sort_by_key(|token| token.number);
        let bytes = self.tokens.iter().map(|token| token.text.len()).sum();
        match self.excess((self.tokens.len(), bytes)) {
            Some(cause) => Err(Problem::new(Code::TooLarge, cause)),
            None => Ok(self.tokens),
        }
    }

    fn excess(&self, (count, bytes): (usize, usize)) -> Option<String> {
        let (words, most) = (self.max_words, most_text(self.max_words));
        if count > words {
            Some(format!("more than {words} words (limits.words): send parts"))
        } else {
            (bytes > most).then(|| {
                format!("the words have over {most} bytes of text (limits.words): send parts")
            })
        }
    }

    fn discard(&mut self, tokens: Vec<Token>) {
        let bytes = tokens.iter().map(|token| token.text.len()).sum();
        self.held = (self.held.0 - tokens.len(), self.held.1.saturating_sub(bytes));
    }
}
