//! C++ names, by the demangler in GCC's C++ runtime. It is the code of `c++filt`, which no other library agrees with.

use std::ffi::{CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

/// A symbol refers back to the types in it, so a short one can stand for a name of gigabytes.
const LONGEST_NAME: usize = 1 << 16;

/// The codes that make the demangler search a type for a parameter pack, which prints nothing and can take for ever.
const PACK_CODES: [&str; 4] = ["Dp", "sp", "sZ", "sP"];
/// With no more back-references than this, each of which ends in an underscore, that search is short.
const FEW_REFERENCES: usize = 24;
const PATIENCE: Duration = Duration::from_secs(3);

/// The classes that have a code of their own, and their templates' arguments.
pub const ABBREVIATED: [(&str, &str); 4] = [
    ("string", "char, std::char_traits<char>, std::allocator<char> "),
    ("istream", "char, std::char_traits<char> "),
    ("ostream", "char, std::char_traits<char> "),
    ("iostream", "char, std::char_traits<char> "),
];

type Sink = unsafe extern "C-unwind" fn(*const c_char, usize, *mut c_void);

#[link(name = "supc++")]
unsafe extern "C-unwind" {
    /// `__cxa_demangle`, but it hands the name over in pieces and allocates nothing.
    fn __gcclibcxx_demangle_callback(symbol: *const c_char, sink: Sink, state: *mut c_void) -> c_int;
}

pub fn demangle(symbol: &str) -> Option<String> {
    /// A search that was given up still has its thread, so there is no second one.
    static GAVE_UP: AtomicBool = AtomicBool::new(false);

    let text = symbol.starts_with("_Z").then(|| CString::new(symbol).ok())??;
    if symbol.matches('_').count() <= FEW_REFERENCES || !PACK_CODES.iter().any(|code| symbol.contains(code)) {
        return print(text);
    }
    if GAVE_UP.load(Ordering::Relaxed) {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(print(text))).ok()?;
    receiver.recv_timeout(PATIENCE).inspect_err(|_| GAVE_UP.store(true, Ordering::Relaxed)).ok()?
}

fn print(symbol: CString) -> Option<String> {
    unsafe extern "C-unwind" fn append(piece: *const c_char, length: usize, name: *mut c_void) {
        // SAFETY: the demangler passes `length` bytes, and the pointer that `print` gave it.
        let (piece, name) =
            unsafe { (std::slice::from_raw_parts(piece.cast(), length), &mut *name.cast::<Vec<u8>>()) };
        name.extend(piece);
        if name.len() > LONGEST_NAME {
            resume_unwind(Box::new(()));
        }
    }
    let mut name = Vec::<u8>::new();
    // SAFETY: both pointers outlive the call. The demangler's state is all on its stack, so it may be unwound.
    let run = || unsafe { __gcclibcxx_demangle_callback(symbol.as_ptr(), append, (&raw mut name).cast()) };
    (catch_unwind(AssertUnwindSafe(run)).ok()? == 0).then(|| spelled_out(&String::from_utf8_lossy(&name)))
}

/// `c++filt` writes out the template behind `std::ostream` and its kin, and the runtime does not.
fn spelled_out(name: &str) -> String {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut parts = name.split("std::");
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_global = !whole.ends_with(|last| is_in_word(last) || last == ':');
        let (word, rest) = part.split_at(part.find(|next| !is_in_word(next)).unwrap_or(part.len()));
        match ABBREVIATED.iter().find(|(class, _)| is_global && *class == word) {
            Some((class, arguments)) => {
                let gap = if rest.starts_with('>') { " " } else { "" };
                whole.extend(["std::basic_", class, "<", arguments, ">", gap, rest]);
            }
            None => whole.extend(["std::", part]),
        }
    }
    whole
}
