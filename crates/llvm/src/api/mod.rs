//! LLVM's C interface, in the library that the user's compiler loads.
//!
//! Handles are plain pointers, and modules are never freed, since a process edits few. LLVM checks nothing: a method
//! is only for the kinds of value that its C function takes, and a handle dies when its value is erased.

mod builder;
mod cloning;
mod debug;
mod declarations;
mod globals;
mod inspect;
mod internals;
mod module;
mod nodes;
mod text;
mod value;

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use libloading::Library;

pub use self::builder::Predicate;
pub use self::cloning::Freedoms;
pub use self::declarations::Tag;
pub use self::inspect::{FastMath, ValueKind};
pub use self::module::{Bitcode, Linkage, c_string};
pub use self::text::assemble;
pub use self::value::{Opcode, TypeKind};

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// A process has one LLVM: the first that it loads.
pub fn load(path: &Path) -> Result<()> {
    if LIBRARY.get().is_none() {
        // SAFETY: it is the library that the user's compiler runs with.
        let library = unsafe { Library::new(path) };
        LIBRARY.set(library.with_context(|| format!("cannot load {}", path.display()))?).ok();
    }
    Ok(())
}

/// A function that not every version has.
///
/// # Safety
///
/// `Function` must be its type.
pub unsafe fn find<Function: Copy>(name: &str) -> Option<Function> {
    let library = LIBRARY.get().expect("LLVM is loaded");
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    unsafe { library.get::<Function>(name.as_bytes()) }.ok().map(|symbol| *symbol)
}

pub fn has(name: &str) -> bool {
    // SAFETY: it is not called.
    unsafe { find::<*const c_void>(name) }.is_some()
}

/// A C++ symbol as the source has it, by the C++ library that LLVM is linked with.
pub fn demangled(symbol: &[u8]) -> Option<&'static [u8]> {
    type Demangle = unsafe extern "C" fn(*const c_char, usize, usize, usize) -> *const c_char;
    static DEMANGLE: OnceLock<Option<Demangle>> = OnceLock::new();
    let symbol = c_string(Some(symbol).filter(|symbol| symbol.starts_with(b"_Z"))?);
    // SAFETY: the C++ ABI gives its type, and with no buffer it allocates its result.
    let text = unsafe { (*DEMANGLE.get_or_init(|| find("__cxa_demangle")))?(symbol.as_ptr(), 0, 0, 0) };
    Some(<&CStr>::from_c(text).to_bytes()).filter(|text| !text.is_empty())
}

/// How a Rust value is passed to C.
pub trait Argument {
    type Raw;
    fn to_c(self) -> Self::Raw;
}

/// How one comes back.
pub trait Returned {
    type Raw;
    fn from_c(raw: Self::Raw) -> Self;
}

/// For types that C has as they are.
macro_rules! same_in_c {
    ($($kind:ty),*) => {$(
        impl $crate::api::Argument for $kind {
            type Raw = Self;
            fn to_c(self) -> Self { self }
        }
        impl $crate::api::Returned for $kind {
            type Raw = Self;
            fn from_c(raw: Self) -> Self { raw }
        }
    )*};
}

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(NonNull<c_void>);
        same_in_c!($name, Option<$name>);
    )*};
}

handles!(Attribute Block Buffer Builder Context Layout Metadata Module Pointer Type Use Value);
same_in_c!((), u32, i32, u64, i64, usize, f64);

impl Argument for bool {
    type Raw = c_int;
    fn to_c(self) -> c_int {
        self.into()
    }
}

impl Returned for bool {
    type Raw = c_int;
    fn from_c(raw: c_int) -> Self {
        raw != 0
    }
}

impl Argument for &CStr {
    type Raw = *const c_char;
    fn to_c(self) -> Self::Raw {
        self.as_ptr()
    }
}

/// Its length is another argument.
impl<Element> Argument for &[Element] {
    type Raw = *const Element;
    fn to_c(self) -> Self::Raw {
        self.as_ptr()
    }
}

impl<Target> Argument for &mut Target {
    type Raw = *mut Target;
    fn to_c(self) -> Self::Raw {
        self
    }
}

impl Returned for &'static CStr {
    type Raw = *const c_char;
    fn from_c(raw: Self::Raw) -> Self {
        // SAFETY: LLVM ends such a string with a zero, and keeps it as long as its owner.
        NonNull::new(raw.cast_mut()).map_or(c"", |start| unsafe { CStr::from_ptr(start.as_ptr()) })
    }
}

/// The start of a string whose length comes back in an argument.
#[repr(transparent)]
pub struct Text(*const u8);
same_in_c!(Text);

impl Text {
    /// `get` stores the length, which is a `usize` or a `u32`.
    pub fn of<Length: Default + TryInto<usize>>(get: impl FnOnce(&mut Length) -> Self) -> &'static [u8] {
        let mut length = Length::default();
        let Self(start) = get(&mut length);
        match length.try_into() {
            // SAFETY: LLVM keeps that many bytes there, until their owner is renamed or erased.
            Ok(length @ 1..) if !start.is_null() => unsafe { std::slice::from_raw_parts(start, length) },
            _ => &[],
        }
    }
}

/// Declares methods, or with `_` in place of `self` associated functions, that each call one C function with the same arguments.
macro_rules! bind {
    (impl $owner:ty { $($(#[$doc:meta])* $visibility:vis fn $name:ident($receiver:tt $(, $argument:ident: $kind:ty)*) $(-> $result:ty)? = $symbol:ident;)* }) => {
        impl $owner {
            $($crate::api::bind!(@one $(#[$doc])* $visibility $name $symbol ($($result)?) $receiver $($argument: $kind),*);)*
        }
    };
    (@one $(#[$doc:meta])* $visibility:vis $name:ident $symbol:ident ($($result:ty)?) _ $($argument:ident: $kind:ty),*) => {
        $(#[$doc])* $visibility fn $name($($argument: $kind),*) $(-> $result)? {
            $crate::api::call($crate::api::bind!(@find $symbol), |address| $crate::api::bind!(@call address $($argument),*))
        }
    };
    (@one $(#[$doc:meta])* $visibility:vis $name:ident $symbol:ident ($($result:ty)?) $receiver:ident $($argument:ident: $kind:ty),*) => {
        $(#[$doc])* $visibility fn $name($receiver, $($argument: $kind),*) $(-> $result)? {
            $crate::api::call($crate::api::bind!(@find $symbol), |address| $crate::api::bind!(@call address $receiver $(, $argument)*))
        }
    };
    (@find $symbol:ident) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        *ADDRESS.get_or_init(|| $crate::api::address_of(stringify!($symbol)))
    }};
    (@call $address:ident $($argument:ident),*) => {
        // SAFETY: the declaration gives the C function's types.
        unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn($($crate::api::bind!(@any $argument)),*) -> _>($address)(
                $($crate::api::Argument::to_c($argument)),*
            )
        }
    };
    (@any $argument:ident) => { _ };
}

pub(crate) use {bind, same_in_c};

pub fn address_of(name: &str) -> usize {
    // SAFETY: any function's address is a word.
    unsafe { find(name) }.unwrap_or_else(|| panic!("this LLVM has no {name}"))
}

pub fn call<Result: Returned>(address: usize, function: impl FnOnce(usize) -> Result::Raw) -> Result {
    Result::from_c(function(address))
}

/// Declares the constants of one of LLVM's enumerations. It may have others.
macro_rules! enumeration {
    ($name:ident { $($constant:ident = $value:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u32);
        impl $name { $(pub const $constant: Self = Self($value);)* }
        $crate::api::same_in_c!($name);
    };
}

pub(crate) use enumeration;

/// The length of a list, as C takes it.
pub fn count<Element>(list: &[Element]) -> c_uint {
    list.len() as c_uint
}
