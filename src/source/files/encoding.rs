//! The one way in which files become text: a byte order mark decides, and without one they are UTF-8.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Transcodes UTF-16, which PowerShell's `>` writes. Other input passes as it is, and the caller checks that it is UTF-8.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// A whole file, such as a pack or a baseline.
pub fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(decoded(File::open(path)?))
}
