//! Tar archives, in which support bundles travel. They are read as a stream, and nothing is unpacked to disk.

use std::cell::Cell;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

/// Logs are most of a bundle, and they count too, since they must be decompressed to get past them.
const LARGEST_CONTENT: u64 = 8 << 30;
const MOST_ENTRIES: usize = 500_000;
/// The library holds an entry's long name and attributes in memory, whatever size they claim.
const LARGEST_HEADERS: u64 = 1 << 20;

/// How much of the input [`starts`] needs.
pub const HEADER: u64 = 512;

pub fn starts(input: &[u8]) -> bool {
    matches!(input.get(257..263), Some(b"ustar\0" | b"ustar ")) && input.contains(&0)
}

/// Calls `visit` with the path and content of each regular file. Links are passed over.
pub fn read(input: impl Read, mut visit: impl FnMut(&Path, &mut dyn Read)) -> io::Result<()> {
    let allowance = Cell::new(LARGEST_HEADERS);
    let mut archive = tar::Archive::new(Rationed { input, allowance: &allowance });
    let mut content: u64 = 0;
    for (index, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        content = content.saturating_add(entry.size());
        if content > LARGEST_CONTENT || index >= MOST_ENTRIES {
            return Err(io::Error::other("the archive is beyond the limits of 8 GiB and 500,000 files; unpack it"));
        }
        allowance.set(entry.size());
        if entry.header().entry_type().is_file() {
            let path: PathBuf =
                entry.path()?.components().filter(|part| matches!(part, Component::Normal(_))).collect();
            visit(&path, &mut entry);
        }
        io::copy(&mut entry, &mut io::sink())?;
        allowance.set(LARGEST_HEADERS);
    }
    // A whole archive ends in two empty blocks, of which the library has read one. Gzip's checksum comes after them.
    let mut rest = archive.into_inner().input.take(LARGEST_HEADERS);
    if io::copy(&mut rest, &mut io::sink())? == 0 {
        return Err(io::Error::other("the archive is cut off"));
    }
    Ok(())
}

/// Fails once it has given as many bytes as it was allowed.
struct Rationed<'a, R> {
    input: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowance = self.allowance.get();
        if allowance == 0 && !buffer.is_empty() {
            return Err(io::Error::other("a header in the archive is larger than the limit of 1 MiB"));
        }
        let length = self.input.by_ref().take(allowance).read(buffer)?;
        self.allowance.set(allowance - length as u64);
        Ok(length)
    }
}
