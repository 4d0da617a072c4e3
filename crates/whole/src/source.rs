//! What the source says of each function and object, before the compiler has optimised it.

use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::Build;
use crate::objects::DEFAULT;

#[derive(Serialize, Deserialize)]
pub struct Declaration {
    pub symbol: BString,
    /// What tells a function's static variable from its namesakes. Their symbols are numbered anew in each build.
    pub identity: BString,
    /// Each file that uses it has its own copy of its definition, as with inline and static functions.
    pub is_repeated: bool,
    /// The compiler made it up.
    pub is_artificial: bool,
    /// Files that only declare it rely on this one, as with a key function's vtable or an explicit instantiation.
    pub is_relied_on: bool,
    /// It is a virtual function or a vtable, whose address no program can see.
    pub is_virtual: bool,
    /// No other definition can take its place.
    pub binds_locally: bool,
    /// The source makes it `const`, though a constructor may have to write it.
    pub is_const: bool,
    /// How a function takes its arguments and gives its result.
    pub convention: BString,
    /// Of a repeated definition: its operations, constants and layouts, without the names of what it uses.
    pub fingerprint: u64,
    /// What a repeated definition uses, as positions in the build's list.
    pub uses: Vec<u32>,
}

pub struct Source<'a> {
    /// For each build.
    declarations: Vec<FxHashMap<&'a [u8], &'a Declaration>>,
    differing: FxHashSet<&'a [u8]>,
}

impl<'a> Source<'a> {
    pub fn new(builds: &'a [Build]) -> Self {
        let by_symbol =
            |build: &'a Build| build.declarations.iter().map(|own| (&own.symbol[..], own)).collect();
        let mut source =
            Self { declarations: builds.iter().map(by_symbol).collect(), differing: FxHashSet::default() };
        for build in &builds[DEFAULT + 1..] {
            source.add_differences(&builds[DEFAULT].declarations, &build.declarations);
        }
        source
    }

    pub fn declaration(&self, build: usize, symbol: &[u8]) -> Option<&'a Declaration> {
        self.declarations[build].get(symbol).copied()
    }

    /// Whether the preprocessor makes another program of a repeated definition, or of one that it uses. Otherwise its
    /// versions differ only in their instructions, and any of them can serve a caller.
    pub fn differs(&self, symbol: &[u8]) -> bool {
        self.differing.contains(symbol)
    }

    fn add_differences(&mut self, defaults: &'a [Declaration], all: &'a [Declaration]) {
        let names = |list: &'a [Declaration], own: &'a Declaration| {
            own.uses.iter().map(move |&used| &list[used as usize].symbol)
        };
        let (mut users, mut pending) = (vec![Vec::new(); all.len()], Vec::new());
        for (index, own) in all.iter().enumerate().filter(|(_, own)| own.is_repeated) {
            let Some(default) = self.declaration(DEFAULT, &own.symbol) else { continue };
            own.uses.iter().for_each(|&used| users[used as usize].push(index));
            if (own.fingerprint, &own.convention) != (default.fingerprint, &default.convention)
                || !names(all, own).eq(names(defaults, default))
            {
                pending.push(index);
            }
        }
        while let Some(index) = pending.pop() {
            self.differing.insert(&all[index].symbol);
            pending.append(&mut users[index]);
        }
    }
}
