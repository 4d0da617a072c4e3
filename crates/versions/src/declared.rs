//! Versions that the source declares: what each attribute means, and how the declarations of one function make
//! a family with one entry.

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

/// One attribute, read.
#[derive(Clone, Debug)]
pub struct Annotation {
    syntax: Syntax,
    /// Only Intel's syntax and `target_clones` can have more than one.
    targets: Vec<Target>,
}

impl Annotation {
    /// `text` is the attribute's arguments, with commas between them.
    pub fn read(architecture: Architecture, syntax: Syntax, text: &str) -> Result<Annotation, Error> {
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

    /// The argument of the `target` attribute to compile the body with. It may be empty.
    pub fn attribute(&self) -> String {
        let Some(first) = self.targets.first() else { return String::new() };
        let architecture = first.architecture();
        match self.syntax {
            Syntax::Overload => first.literal_attribute(),
            Syntax::Dispatch | Syntax::Clones => String::new(),
            _ => {
                // One body for several processors may use only what they all have.
                let shared =
                    self.targets.iter().fold(first.features(), |set, target| set & target.features());
                crate::target::attribute(
                    architecture,
                    (shared - FeatureSet::baseline(architecture))
                        .iter()
                        .filter_map(|feature| feature.option()),
                )
            }
        }
    }

    fn is_default(&self) -> bool {
        self.syntax != Syntax::Dispatch && self.key() == "default"
    }

    fn suffix(&self) -> String {
        if self.syntax != Syntax::Specific {
            return self.targets[0].suffix();
        }
        let mut names: Vec<_> = self.targets.iter().map(Target::spelling).collect();
        names.sort_unstable();
        format!(".{}", names.join("_"))
    }

    fn is_intel(&self) -> bool {
        matches!(self.syntax, Syntax::Specific | Syntax::Dispatch)
    }
}

/// A declaration of a function that has been declared before.
#[derive(Clone, Debug)]
pub struct Redeclaration {
    pub syntax: Syntax,
    /// The attribute's arguments.
    pub text: String,
    pub earlier_syntax: Syntax,
    pub earlier_text: String,
    pub is_definition: bool,
    pub earlier_has_body: bool,
    /// Inside its class, a member cannot be declared twice.
    pub is_in_class: bool,
    /// It is not `extern "C"`.
    pub can_be_overloaded: bool,
    /// A pragma gives its target to every function.
    pub is_under_pragma: bool,
}

impl Redeclaration {
    /// Of two declarations of one version, whether this is the one to go by.
    pub fn supersedes(&self) -> bool {
        let gives_priority = self.text.contains(';');
        self.earlier_syntax == Syntax::Plain
            || gives_priority
            || self.syntax == Syntax::Dispatch && self.is_definition
    }

    /// In C++, whether this is a second version of what has been an ordinary function, by its `target` or its lack
    /// of one.
    pub fn is_other_version(&self, architecture: Architecture) -> bool {
        let cannot_be_one = self.is_in_class || self.earlier_has_body && self.is_definition;
        if self.syntax == Syntax::Plain {
            cannot_be_one
        } else if self.text == "default" {
            true
        } else if self.earlier_syntax == Syntax::Plain {
            cannot_be_one || self.earlier_has_body && !self.is_under_pragma
        } else {
            // Only on x86 do compilers overload by target. Elsewhere two declarations are of one function.
            let is_overload = architecture == Architecture::X86_64 && self.can_be_overloaded;
            names_in(&self.text) != names_in(&self.earlier_text) && (is_overload || cannot_be_one)
        }
    }
}

/// The attribute may have names that only the compiler knows, so it is not read as a target.
fn names_in(list: &str) -> Vec<String> {
    let names = list.split([',', '+']).map(|name| name.replace(' ', ""));
    let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    names.sort();
    names
}

/// All the declarations of one version, in one unit.
#[derive(Clone, Debug)]
pub struct Member {
    pub annotation: Annotation,
    pub has_body: bool,
    /// It was also declared without a body, as a header would.
    pub has_prototype: bool,
    /// Its type and linkage agree with the first member's.
    pub matches_first: bool,
    /// It may throw, but a call was compiled before it was declared, when the function could not.
    pub throws_too_late: bool,
}

/// All the versions of one function, in one unit.
#[derive(Clone, Debug)]
pub struct Declarations {
    pub name: String,
    pub members: Vec<Member>,
    /// No other unit can supply a body.
    pub is_private: bool,
    pub is_used: bool,
    /// The first member has a place in a virtual table.
    pub is_virtual: bool,
}

/// An error, and the member to report it at.
pub type Problem = (usize, Error);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// It has the function's own symbol, and holds the stub if it is defined here.
    Entry,
    /// The entry, but only a place for the stub: on a CPU that runs no version, it traps.
    Trap,
    /// An ordinary function, whose symbol is the function's with this suffix.
    Version(String),
    /// A `cpu_dispatch` stub whose job the generic body has taken.
    Unused,
}

impl Role {
    /// What follows the function's symbol in the member's.
    pub fn suffix(&self) -> &str {
        match self {
            Self::Entry | Self::Trap => "",
            Self::Version(suffix) => suffix,
            Self::Unused => ".unused",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// One for each member. There is no entry if another unit has the `cpu_dispatch` stub.
    pub roles: Vec<Role>,
    /// Each target that the entry dispatches to, with its member. There are none unless it is defined here.
    pub choices: Vec<(Target, usize)>,
    /// There are choices but no entry, so this is the error if some call is not settled.
    pub if_dispatched: Option<Problem>,
}

impl Declarations {
    /// A default with no other version is an ordinary function.
    pub fn needs_plan(&self) -> bool {
        self.members.len() > 1 || self.members.iter().any(|member| !member.annotation.is_default())
    }

    pub fn plan(&self) -> Result<Plan, Problem> {
        if self.is_virtual && !self.members[0].annotation.is_default() {
            return Err((0, Error::VirtualNotDefault));
        }
        if let Some(index) = self.members.iter().position(|member| !member.matches_first) {
            return Err((index, Error::Mismatch(self.name.clone())));
        }
        if let Some(index) = self.members.iter().position(|member| member.throws_too_late) {
            return Err((index, Error::ThrowsTooLate(self.name.clone())));
        }
        let mut roles: Vec<_> =
            self.members.iter().map(|member| Role::Version(member.annotation.suffix())).collect();
        let choices = if self.members.iter().any(|member| member.annotation.is_intel()) {
            self.plan_intel(&mut roles)?
        } else {
            self.plan_with_default(&mut roles)?
        };
        if let Some((target, index)) =
            choices.iter().find(|(_, index)| self.is_private && !self.members[*index].has_body)
        {
            return Err((*index, Error::Undefined(self.name.clone(), format!("'{target}'"))));
        }
        let has_entry = roles.iter().any(|role| matches!(role, Role::Entry | Role::Trap));
        let if_dispatched =
            (!has_entry && !choices.is_empty()).then(|| (0, Error::NoDefault(self.name.clone())));
        Ok(Plan { roles, choices, if_dispatched })
    }

    fn plan_with_default(&self, roles: &mut [Role]) -> Result<Vec<(Target, usize)>, Problem> {
        let target = |index: usize| &self.members[index].annotation.targets[0];
        let first_body = self.members.iter().position(|member| member.has_body);
        let missing = (first_body.unwrap_or(0), Error::NoDefault(self.name.clone()));
        let all = || (0..self.members.len()).map(|index| (target(index).clone(), index)).collect();
        let Some(entry) = (0..self.members.len()).find(|&index| target(index).is_default()) else {
            // As in g++, overloads need no default while every caller's own target picks one.
            let is_overload =
                |member: &Member| member.annotation.syntax == Syntax::Overload && member.has_body;
            if self.is_used && self.members.iter().all(is_overload) {
                return Ok(all());
            }
            return if first_body.is_some() || self.is_used { Err(missing) } else { Ok(Vec::new()) };
        };
        roles[entry] = Role::Entry;
        let default = &self.members[entry];
        if default.has_body {
            return Ok(all());
        }
        // A plain prototype promises a default elsewhere, but that file can only dispatch to what a header declares.
        let unannounced = self.members.iter().any(|member| member.has_body && !member.has_prototype);
        if first_body.is_some()
            && (self.is_private || default.annotation.syntax == Syntax::Plain && unannounced)
        {
            return Err(missing);
        }
        Ok(Vec::new())
    }

    fn plan_intel(&self, roles: &mut [Role]) -> Result<Vec<(Target, usize)>, Problem> {
        let name = || self.name.clone();
        let mut bodies: Vec<(&Target, usize)> = Vec::new();
        let mut stub = None;
        for (index, member) in self.members.iter().enumerate() {
            match member.annotation.syntax {
                Syntax::Specific => {
                    for target in &member.annotation.targets {
                        if bodies.iter().any(|(other, _)| *other == target) {
                            return Err((index, Error::TwoBodies(name(), target.to_string())));
                        }
                        bodies.push((target, index));
                    }
                }
                Syntax::Dispatch => stub = Some(index),
                Syntax::Plain if !member.has_body => stub = Some(index),
                _ => return Err((index, Error::Mixed(name()))),
            }
        }
        let Some(stub) =
            stub.inspect(|&stub| roles[stub] = Role::Entry).filter(|&stub| self.members[stub].has_body)
        else {
            return if self.is_private && self.is_used {
                Err((0, Error::NoStub(name())))
            } else {
                Ok(Vec::new())
            };
        };
        let mut choices = Vec::new();
        for listed in &self.members[stub].annotation.targets {
            let body = bodies.iter().find(|(target, _)| *target == listed);
            let (target, index) = body.ok_or_else(|| (stub, Error::NoBody(name(), listed.to_string())))?;
            choices.push(((*target).clone(), *index));
        }
        // With no `generic`, a body for a processor older than x86-64 serves as well.
        let runs_anywhere =
            |target: &Target| target.features().is_subset(FeatureSet::baseline(target.architecture()));
        let last_resort = choices.iter_mut().rev().filter(|(target, _)| runs_anywhere(target));
        roles[stub] = Role::Trap;
        if let Some((target, index)) = last_resort.min_by(|a, b| a.0.cmp_priority(&b.0)) {
            if !target.is_default() {
                *target = Target::default_for(target.architecture());
            }
            if self.members[*index].has_body {
                (roles[stub], roles[*index]) = (Role::Unused, Role::Entry);
            }
        }
        Ok(choices)
    }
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
