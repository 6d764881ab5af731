//! Reads a pickle as data: a call that it asks for is noted, and never made.
//!
//! The pickle crates cannot do this job. They refuse either PyTorch's references to storages or
//! the objects of unknown classes that Lightning saves beside the tensors.
//!
//! Objects refer to each other by index, and an opcode makes at most one. So nothing recurses,
//! and time and memory are linear in the input however its objects nest or repeat.

use std::collections::HashMap;

use super::Error;

/// An object's place in its [`Pickle`].
#[derive(Clone, Copy, Debug)]
pub struct Id(usize);

/// As much of a Python object as it takes to find tensors.
#[derive(Debug)]
pub enum Object<'a> {
    Int(i64),
    Text(&'a str),
    /// A function or class, without its module.
    Global(&'a str),
    Tuple(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A function and its arguments.
    Call(Id, Id),
    /// A reference to something outside the pickle.
    Persistent(Id),
    Other,
}

/// All the objects of a pickle.
pub struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    /// The object that was pickled.
    pub root: Id,
}

impl<'a> Pickle<'a> {
    /// Reads protocols 2 to 5.
    pub fn parse(input: &'a [u8]) -> Result<Self, Error> {
        let mut machine = Machine { input, ..Machine::default() };
        let root = machine.run().ok_or_else(|| {
            let at = input.len() - machine.input.len();
            Error::Damaged(format!("its pickle makes no sense at byte {at}"))
        })?;
        Ok(Self { objects: machine.objects, root })
    }

    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id.0]
    }
}

#[derive(Default)]
struct Machine<'a> {
    input: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Machine<'a> {
    fn run(&mut self) -> Option<Id> {
        loop {
            match self.bytes(1)?[0] {
                b'.' => return self.stack.pop(), // STOP
                opcode => self.step(opcode)?,
            }
        }
    }

    /// The opcodes that make no object. Their names are those of Python's `pickletools`.
    fn step(&mut self, opcode: u8) -> Option<()> {
        match opcode {
            0x80 => _ = self.bytes(1)?,                                   // PROTO
            0x95 => _ = self.bytes(8)?,                                   // FRAME
            b'(' => self.marks.push(self.stack.len()),                    // MARK
            b'0' | b'a' | b'b' => _ = self.stack.pop()?,                  // POP, APPEND, BUILD
            b'1' | b'e' | 0x90 => _ = self.pop_to_mark()?, // POP_MARK, APPENDS, ADDITEMS
            b'q' => self.number(1).and_then(|key| self.remember(key))?, // BINPUT
            b'r' => self.number(4).and_then(|key| self.remember(key))?, // LONG_BINPUT
            0x94 => self.remember(self.memo.len())?,       // MEMOIZE
            b'h' => self.recall(1)?,                       // BINGET
            b'j' => self.recall(4)?,                       // LONG_BINGET
            b's' => self.pop(2).and_then(|items| self.set_items(items))?, // SETITEM
            b'u' => self.pop_to_mark().and_then(|items| self.set_items(items))?, // SETITEMS
            _ => {
                let object = self.make(opcode)?;
                self.stack.push(Id(self.objects.len()));
                self.objects.push(object);
            }
        }
        Some(())
    }

    fn make(&mut self, opcode: u8) -> Option<Object<'a>> {
        use Object::*;
        Some(match opcode {
            b'K' => Int(self.number(1)? as i64),        // BININT1
            b'M' => Int(self.number(2)? as i64),        // BININT2
            b'J' => Int(self.number(4)? as i32 as i64), // BININT
            0x8c => self.counted(1).map(text)?,         // SHORT_BINUNICODE
            b'X' => self.counted(4).map(text)?,         // BINUNICODE
            b')' => Tuple(Vec::new()),                  // EMPTY_TUPLE
            0x85..=0x87 => Tuple(self.pop(usize::from(opcode - 0x84))?), // TUPLE1 to TUPLE3
            b't' => Tuple(self.pop_to_mark()?),         // TUPLE
            b'}' => Dict(Vec::new()),                   // EMPTY_DICT
            b'Q' => Persistent(self.stack.pop()?),      // BINPERSID
            b'c' => self.line().and(self.line()).map(Global)?, // GLOBAL
            // STACK_GLOBAL
            0x93 => match self.pop(2).map(|ids| &self.objects[ids[1].0])? {
                Text(name) => Global(name),
                _ => return None,
            },
            // REDUCE, NEWOBJ
            b'R' | 0x81 => match self.pop(2).map(|ids| (&self.objects[ids[0].0], ids))? {
                (Global("OrderedDict"), _) => Dict(Vec::new()),
                (_, ids) => Call(ids[0], ids[1]),
            },
            // NONE, NEWTRUE, NEWFALSE, EMPTY_LIST, EMPTY_SET
            b'N' | 0x88 | 0x89 | b']' | 0x8f => Other,
            // LONG1, SHORT_BINSTRING, SHORT_BINBYTES
            0x8a | b'U' | b'C' => self.counted(1).and(Some(Other))?,
            // LONG4, BINSTRING, BINBYTES
            0x8b | b'T' | b'B' => self.counted(4).and(Some(Other))?,
            b'G' => self.bytes(8).and(Some(Other))?, // BINFLOAT
            0x91 => self.pop_to_mark().and(Some(Other))?, // FROZENSET
            0x92 => self.pop(3).and(Some(Other))?,   // NEWOBJ_EX
            _ => return None,
        })
    }

    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.input.split_off(..count)
    }

    /// A little-endian number of `width` bytes.
    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.bytes(width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    /// Bytes that follow their count.
    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        self.number(width).and_then(|count| self.bytes(count))
    }

    fn line(&mut self) -> Option<&'a str> {
        let end = self.input.iter().position(|&byte| byte == b'\n')?;
        str::from_utf8(&self.bytes(end + 1)?[..end]).ok()
    }

    fn pop(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_to_mark(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop()?;
        self.pop(self.stack.len().checked_sub(mark)?)
    }

    fn remember(&mut self, key: usize) -> Option<()> {
        self.memo.insert(key, *self.stack.last()?);
        Some(())
    }

    fn recall(&mut self, width: usize) -> Option<()> {
        let key = self.number(width)?;
        self.stack.push(*self.memo.get(&key)?);
        Some(())
    }

    fn set_items(&mut self, items: Vec<Id>) -> Option<()> {
        if let Object::Dict(dict) = &mut self.objects[self.stack.last()?.0] {
            dict.extend(&items);
        }
        items.len().is_multiple_of(2).then_some(())
    }
}

/// Python can pickle lone surrogates, which no tensor's name has.
fn text(bytes: &[u8]) -> Object<'_> {
    str::from_utf8(bytes).map_or(Object::Other, Object::Text)
}
