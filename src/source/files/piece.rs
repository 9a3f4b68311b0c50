//! Input is cut into pieces that each parse alone, so that a dump of any size is read in little memory.

use std::io::{self, Cursor, Read};

use crate::model::malformed::Fault;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// A document, or an item that was lifted out of a list. Lifted items come before what is left of their document.
pub struct Piece {
    pub text: Vec<u8>,
    pub syntax: Syntax,
    /// The line of the file on which `text` begins.
    pub line: u64,
    pub is_item: bool,
    /// The lines on which the entries of `items` begin, where they are still within `text`.
    pub item_lines: Vec<u64>,
}

impl Piece {
    pub fn new(text: Vec<u8>, syntax: Syntax, line: u64, is_item: bool) -> Piece {
        Piece { text, syntax, line, is_item, item_lines: Vec::new() }
    }
}

pub type Sink<'a> = dyn FnMut(Piece) -> Result<(), Fault> + 'a;

pub fn decompressed<'a>(input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let (start, input) = peek(input, 2)?;
    Ok(if start == [0x1f, 0x8b] { Box::new(flate2::read::MultiGzDecoder::new(input)) } else { Box::new(input) })
}

type Rejoined<R> = io::Chain<Cursor<Vec<u8>>, R>;

/// The first bytes of the input, and the input with those still in it.
pub fn peek<R: Read>(mut input: R, bytes: u64) -> io::Result<(Vec<u8>, Rejoined<R>)> {
    let mut start = Vec::new();
    input.by_ref().take(bytes).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(input)))
}
