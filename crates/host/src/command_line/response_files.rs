//! `@FILE` arguments, which a driver replaces with the words in the file.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use primrose_base::files::read_plain_file;

/// GCC's own limit, which stops a file that names itself.
const MOST_FILES: usize = 2000;

/// An argument stays as it is unless it names a plain file. Reading a pipe would take its words from the compiler.
pub fn expand(arguments: &[OsString]) -> Vec<OsString> {
    let (mut words, mut files) = (Vec::new(), 0);
    let mut pending: Vec<_> = arguments.iter().rev().cloned().collect();
    while let Some(word) = pending.pop() {
        let name = word.as_bytes().strip_prefix(b"@").filter(|_| files < MOST_FILES);
        match name.and_then(|name| read_plain_file(Path::new(OsStr::from_bytes(name)))) {
            Some(text) => {
                files += 1;
                pending.extend(split(&text).into_iter().rev());
            }
            None => words.push(word),
        }
    }
    words
}

/// Unlike a shell, GCC has no comments, and a backslash escapes anything, even between single quotes.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (b'"' | b'\'', None) => (quote, _) = (Some(byte), word.get_or_insert_default()),
            _ if quote == Some(byte) => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}
