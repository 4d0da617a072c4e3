//! Where a function's instructions are in the source.

use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use bstr::BString;
use primrose_planner::cover::Planner;
use primrose_planner::cover::description::{Line, SourcePosition};
use primrose_planner::cover::text::Text;
use primrose_planner::diagnostics::Location;
use rustc_hash::FxHashMap;

use crate::api::{Metadata, Value};
use crate::clang::{Compile, Files};

pub const NOWHERE: SourcePosition =
    SourcePosition { line: Line { file: 0, number: 0 }, column: 0, location: Location(0) };

/// The files of a unit.
pub struct Sources {
    pub files: Files,
    with_system_headers: bool,
}

impl Sources {
    pub fn new(compile: &Compile, with_system_headers: bool) -> Self {
        Self { files: Files::new(compile), with_system_headers }
    }

    /// The number of a scope's file, if that is to be covered.
    pub fn covered(&mut self, scope: Metadata) -> Option<usize> {
        self.files
            .number(scope)
            .filter(|&number| self.with_system_headers || !self.files.all[number].is_system_header)
    }

    /// Of the files so far that are to be covered.
    pub fn names(&self) -> Vec<BString> {
        let covered = self.files.all.iter().filter(|file| self.with_system_headers || !file.is_system_header);
        covered.map(|file| file.path.as_os_str().as_bytes().into()).collect()
    }
}

pub struct Positions<'a> {
    sources: &'a mut Sources,
    planner: &'a mut Planner,
    /// The function's own.
    pub files: Vec<BString>,
    pub texts: Vec<Rc<Text>>,
    by_scope: FxHashMap<Metadata, Option<usize>>,
}

impl<'a> Positions<'a> {
    pub fn new(sources: &'a mut Sources, planner: &'a mut Planner) -> Self {
        Self { sources, planner, files: Vec::new(), texts: Vec::new(), by_scope: FxHashMap::default() }
    }

    pub fn at(&mut self, scope: Metadata, number: u32, column: u32) -> Option<SourcePosition> {
        let file = *self.by_scope.entry(scope).or_insert_with(|| {
            let number = self.sources.covered(scope)?;
            let name = self.sources.files.all[number].path.as_os_str().as_bytes();
            Some(self.files.iter().position(|known| known == name).unwrap_or_else(|| {
                self.files.push(name.into());
                self.texts.push(self.planner.text(name.into()));
                self.files.len() - 1
            }))
        });
        let file = file.filter(|_| number != 0)?;
        let location = Location((file as u64) << 48 ^ u64::from(number) << 16 ^ u64::from(column));
        Some(SourcePosition { line: Line { file, number }, column, location })
    }

    pub fn of(&mut self, instruction: Value) -> Option<SourcePosition> {
        let location = instruction.location()?;
        self.at(location.scope(), location.line(), location.column())
    }

    /// The rest of its line.
    pub fn text(&self, position: SourcePosition) -> &[u8] {
        self.texts[position.line.file].rest_of_line(position.line.number, position.column)
    }

    /// The name or keyword that is there, which may be a macro's.
    pub fn word(&self, position: SourcePosition) -> &[u8] {
        let text = self.text(position);
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
        &text[..text.iter().take_while(is_in_word).count()]
    }

    pub fn is_in_directive(&self, position: SourcePosition) -> bool {
        self.text(SourcePosition { column: 1, ..position }).trim_ascii_start().starts_with(b"#pragma")
    }
}
