//! The attributes with which the source declares versions.

use serde::Deserialize;

use crate::target::{Architecture, Dialect, FeatureSet, Target, TargetError};

/// The attribute that declared a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Syntax {
    /// None: a plain declaration beside versioned ones.
    Plain,
    /// `target`, in C++.
    Overload,
    /// `target_version`
    Version,
    /// `cpu_specific`
    Specific,
    /// `cpu_dispatch`
    Dispatch,
    /// `target_clones`
    Clones,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("'target_clones' has no default; add \"default\" to its list")]
    NoDefaultClone,
    #[error(
        "'{0}' has versions but no default with the same parameters; define one with no attribute, or declare it \
         with the target \"default\""
    )]
    NoDefault(String),
    #[error("'{0}' is private to this file, but its {1} version is not defined here; define it")]
    Undefined(String, String),
    #[error("'{0}' has 'cpu_specific' bodies that no other file can see; add its 'cpu_dispatch' stub here")]
    NoStub(String),
    #[error(
        "the 'cpu_dispatch' of '{0}' names '{1}', but there is no 'cpu_specific({1})' body; define or declare it"
    )]
    NoBody(String, String),
    #[error("'{0}' has two bodies for '{1}'; remove one")]
    TwoBodies(String, String),
    #[error(
        "this version of '{0}' differs in type or linkage from its first declaration; give them one signature"
    )]
    Mismatch(String),
    #[error(
        "'{0}' mixes 'cpu_specific' or 'cpu_dispatch' with another kind of version; use one syntax for it"
    )]
    Mixed(String),
    #[error(
        "this version of '{0}' may throw, but comes after a call that assumed not; declare it before that call"
    )]
    ThrowsTooLate(String),
    #[error("the first version of a virtual function must be the default; move that up")]
    VirtualNotDefault,
}

/// An attribute as it was written.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Attribute<'a> {
    pub syntax: Syntax,
    /// Its arguments, with commas between them.
    pub text: &'a [u8],
}

impl Attribute<'_> {
    pub fn read(self, architecture: Architecture) -> Result<Annotation, Error> {
        let (syntax, text) = (self.syntax, &*String::from_utf8_lossy(self.text));
        let parse = |dialect, text| Target::parse_in(dialect, architecture, text);
        let parse_each =
            |dialect| text.split(',').map(|name| parse(dialect, name)).collect::<Result<Vec<_>, _>>();
        let targets = match syntax {
            Syntax::Plain => vec![Target::default_for(architecture)],
            Syntax::Overload => vec![parse(Dialect::Overload, text)?],
            Syntax::Version => vec![parse(Dialect::Features, text)?],
            Syntax::Specific | Syntax::Dispatch => parse_each(Dialect::CpuSpecific)?,
            Syntax::Clones if !parse_each(Dialect::Features)?.iter().any(Target::is_default) => {
                return Err(Error::NoDefaultClone);
            }
            Syntax::Clones => Target::parse_list(architecture, text)?,
        };
        Ok(Annotation { syntax, targets })
    }
}

/// One attribute, read.
#[derive(Clone, Debug)]
pub struct Annotation {
    syntax: Syntax,
    /// Only Intel's syntax and `target_clones` can have more than one.
    targets: Vec<Target>,
}

impl Annotation {
    /// For `target_clones`, these leave out the default.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// Declarations with one key declare one version. The key of the function's own entry is `default`.
    pub fn key(&self) -> String {
        let mut names: Vec<_> = self.targets.iter().map(Target::canonical).collect();
        names.sort();
        match self.syntax {
            Syntax::Dispatch => "default".to_owned(),
            Syntax::Specific => format!("cpu {}", names.join(" ")),
            _ => names.concat(),
        }
    }

    /// The features to compile the body with, and any processor as `arch=NAME`.
    pub fn options(&self) -> Vec<String> {
        match (self.syntax, &self.targets[..]) {
            (Syntax::Dispatch | Syntax::Clones, _) | (_, []) => Vec::new(),
            (Syntax::Overload, [first, ..]) => first.listed_options(),
            // One body for several processors may use only what they all have.
            (_, all @ [first, ..]) => {
                let shared = all.iter().fold(first.features(), |set, target| set & target.features());
                (shared - FeatureSet::baseline(first.architecture())).options().map(str::to_owned).collect()
            }
        }
    }

    pub fn is_default(&self) -> bool {
        self.syntax != Syntax::Dispatch && self.key() == "default"
    }

    /// What follows the function's symbol in the version's.
    pub fn suffix(&self) -> String {
        if self.syntax != Syntax::Specific {
            return self.targets[0].suffix();
        }
        let mut names: Vec<_> = self.targets.iter().map(Target::spelling).collect();
        names.sort_unstable();
        format!(".{}", names.join("_"))
    }
}

/// A declaration of a function that has been declared before.
#[derive(Clone, Debug, Deserialize)]
pub struct Redeclaration<'a> {
    #[serde(borrow)]
    pub own: Attribute<'a>,
    pub earlier: Attribute<'a>,
    pub is_definition: bool,
    pub earlier_has_body: bool,
    /// Inside its class, a member cannot be declared twice.
    pub is_in_class: bool,
    /// It is not `extern "C"`.
    pub can_be_overloaded: bool,
    /// A pragma gives its target to every function.
    pub is_under_pragma: bool,
}

impl Redeclaration<'_> {
    /// Of two declarations of one version, whether this is the one to go by.
    pub fn supersedes(&self) -> bool {
        let gives_priority = self.own.text.contains(&b';');
        self.earlier.syntax == Syntax::Plain
            || gives_priority
            || self.own.syntax == Syntax::Dispatch && self.is_definition
    }

    /// In C++, whether this is a second version of what has been an ordinary function, by its `target` or its lack
    /// of one.
    pub fn is_other_version(&self, architecture: Architecture) -> bool {
        let cannot_be_one = self.is_in_class || self.earlier_has_body && self.is_definition;
        if self.own.syntax == Syntax::Plain {
            cannot_be_one
        } else if self.own.text == b"default" {
            true
        } else if self.earlier.syntax == Syntax::Plain {
            cannot_be_one || self.earlier_has_body && !self.is_under_pragma
        } else {
            // Only on x86 do compilers overload by target. Elsewhere two declarations are of one function.
            let is_overload = architecture == Architecture::X86_64 && self.can_be_overloaded;
            names_in(self.own.text) != names_in(self.earlier.text) && (is_overload || cannot_be_one)
        }
    }
}

/// The attribute may have names that only the compiler knows, so it is not read as a target.
fn names_in(list: &[u8]) -> Vec<String> {
    let list = String::from_utf8_lossy(list);
    let names = list.split([',', '+']).map(|name| name.replace(' ', ""));
    let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    names.sort();
    names
}

/// What every CPU has that runs an ordinary function, given its `target` attribute, which may be empty.
pub fn assured_features(architecture: Architecture, baseline: FeatureSet, attribute: &str) -> FeatureSet {
    match Target::parse(architecture, attribute) {
        _ if attribute.is_empty() => baseline,
        // `arch=` starts afresh: it is how a function opts out of the unit's flags.
        Ok(target) if attribute.contains("arch=") => target.tested(),
        Ok(target) => baseline | target.tested(),
        Err(_) => FeatureSet::EMPTY,
    }
}
