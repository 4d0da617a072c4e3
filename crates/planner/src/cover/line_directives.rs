//! Which file a `#line` directive means. A generator names files from the folder that it ran in, which need not be
//! the compiler's, and its output may have been renamed since.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use primrose_base::files::read_plain_file;
use primrose_base::source::without_byte_order_mark;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct LineDirectives(FxHashMap<BString, PathBuf>);

struct Directive {
    name: BString,
    /// It gives the next line the number that it has anyway, as a generator does to return to its own output.
    restores_numbering: bool,
}

impl LineDirectives {
    /// Takes in the directives of one of the unit's files.
    pub fn read(&mut self, name: &BStr) {
        let file = self.locate(name);
        let (Some(text), Ok(file)) = (read_plain_file(file), std::path::absolute(file)) else { return };
        let lines = without_byte_order_mark(&text).lines();
        let directives: Vec<_> =
            (2..).zip(lines).filter_map(|(next, line)| Directive::parse(line, next)).collect();
        let restoring = || directives.iter().filter(|found| found.restores_numbering).map(Directive::path);
        let own_name = restoring().find(|name| file.ends_with(name));
        let generators_folder = own_name.and_then(|name| file.ancestors().nth(name.iter().count()));
        for directive in &directives {
            let name = directive.path();
            self.0.entry(directive.name.clone()).or_insert_with(|| {
                let folders =
                    generators_folder.into_iter().chain([Path::new("")]).chain(file.ancestors().skip(1));
                match folders.map(|folder| folder.join(name)).find(|path| path.is_file()) {
                    Some(path) => path,
                    None if own_name.is_none() && restores_always(&directives, name) => file.clone(),
                    None => name.to_owned(),
                }
            });
        }
    }

    /// The file that the compiler calls `name`.
    pub fn locate<'a>(&'a self, name: &'a BStr) -> &'a Path {
        self.0.get(name).map_or(Path::new(OsStr::from_bytes(name)), PathBuf::as_path)
    }
}

fn restores_always(directives: &[Directive], name: &Path) -> bool {
    directives.iter().filter(|found| found.path() == name).all(|found| found.restores_numbering)
}

impl Directive {
    /// `#line 7 "name"` or `# 7 "name"`, on the line before the one numbered `next`.
    fn parse(line: &[u8], next: u32) -> Option<Self> {
        let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
        let rest = rest.strip_prefix(b"line").unwrap_or(rest).trim_ascii_start();
        let (number, quoted) = rest.split_once_str("\"").filter(|_| rest[0].is_ascii_digit())?;
        let number: u32 = number.trim_ascii_end().to_str().ok()?.parse().ok()?;
        let (mut name, mut rest) = (BString::default(), quoted);
        loop {
            let (byte, length) = match *rest {
                [] => return None,
                [b'"', ..] => break,
                // Bison writes bytes beyond ASCII in octal.
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                    ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
                }
                [b'\\', escaped, ..] => (escaped, 2),
                [byte, ..] => (byte, 1),
            };
            name.push(byte);
            rest = &rest[length..];
        }
        (!name.is_empty()).then_some(Self { name, restores_numbering: number == next })
    }

    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.name))
    }
}
