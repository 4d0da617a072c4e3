//! Data as GNU assembly.

/// Appends directives that store `bytes`. No byte can end a string or a line.
pub fn write_ascii(text: &mut Vec<u8>, bytes: &[u8]) {
    for line in bytes.chunks(512) {
        text.extend(b".ascii \"");
        for &byte in line {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte),
                _ => text.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
        text.extend(b"\"\n");
    }
}
