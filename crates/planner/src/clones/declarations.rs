//! How the hand-written versions of one function make a version set with one entry.

use bstr::BString;
use primrose_versions::declared::{Annotation, Attribute, Error, Syntax};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use serde::Deserialize;

use crate::diagnostics::Location;

/// All the declarations of one version, in one unit.
#[derive(Debug, Deserialize)]
pub struct Member<'a> {
    #[serde(borrow)]
    pub attribute: Attribute<'a>,
    pub location: Location,
    pub has_body: bool,
    /// It was also declared without a body, as a header would.
    pub has_prototype: bool,
    /// Its type and linkage agree with the first member's.
    pub matches_first: bool,
    /// It may throw, but a call was compiled before it was declared, when the function could not.
    pub throws_too_late: bool,
}

/// All the versions of one function, in one unit.
#[derive(Debug, Deserialize)]
pub struct Declarations<'a> {
    pub name: BString,
    pub symbol: BString,
    /// No other unit can supply a body.
    pub is_private: bool,
    pub is_used: bool,
    /// The first member has a place in a virtual table.
    pub is_virtual: bool,
    #[serde(borrow)]
    pub members: Vec<Member<'a>>,
}

/// An error, and the member to report it at.
pub(super) type Problem = (usize, Error);
/// Targets to dispatch to, each with its member.
pub(super) type Choices = Vec<(Target, usize)>;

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

impl Declarations<'_> {
    /// Each member's role, and the choices, of which there are none unless the function is defined here. No member is
    /// the entry if another unit has the `cpu_dispatch` stub, or if there is no default.
    ///
    /// `None` for a default with no other version, which is an ordinary function.
    pub(super) fn plan(&self, architecture: Architecture) -> Result<Option<(Vec<Role>, Choices)>, Problem> {
        let read = |(index, member): (usize, &Member)| match member.attribute.syntax {
            Syntax::Clones => Err((index, Error::Mixed(self.name.to_string()))),
            _ => member.attribute.read(architecture).map_err(|error| (index, error)),
        };
        let annotations: Vec<_> = self.members.iter().enumerate().map(read).collect::<Result<_, _>>()?;
        if annotations.len() <= 1 && annotations.iter().all(Annotation::is_default) {
            return Ok(None);
        }
        if self.is_virtual && !annotations[0].is_default() {
            return Err((0, Error::VirtualNotDefault));
        }
        if let Some(index) = self.members.iter().position(|member| !member.matches_first) {
            return Err((index, Error::Mismatch(self.name.to_string())));
        }
        if let Some(index) = self.members.iter().position(|member| member.throws_too_late) {
            return Err((index, Error::ThrowsTooLate(self.name.to_string())));
        }
        let mut roles: Vec<_> =
            annotations.iter().map(|annotation| Role::Version(annotation.suffix())).collect();
        let is_intel =
            |member: &Member| matches!(member.attribute.syntax, Syntax::Specific | Syntax::Dispatch);
        let choices = match self.members.iter().any(is_intel) {
            true => self.plan_intel(&annotations, &mut roles)?,
            false => self.plan_with_default(&annotations, &mut roles)?,
        };
        if let Some((target, index)) =
            choices.iter().find(|(_, index)| self.is_private && !self.members[*index].has_body)
        {
            return Err((*index, Error::Undefined(self.name.to_string(), format!("'{target}'"))));
        }
        Ok(Some((roles, choices)))
    }

    fn plan_with_default(&self, annotations: &[Annotation], roles: &mut [Role]) -> Result<Choices, Problem> {
        let target = |index: usize| &annotations[index].targets()[0];
        let first_body = self.members.iter().position(|member| member.has_body);
        let missing = (first_body.unwrap_or(0), Error::NoDefault(self.name.to_string()));
        let all = || (0..self.members.len()).map(|index| (target(index).clone(), index)).collect();
        let Some(entry) = (0..self.members.len()).find(|&index| target(index).is_default()) else {
            // As in g++, overloads need no default while every caller's own target picks one.
            let is_overload =
                |member: &Member| member.attribute.syntax == Syntax::Overload && member.has_body;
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
            && (self.is_private || default.attribute.syntax == Syntax::Plain && unannounced)
        {
            return Err(missing);
        }
        Ok(Vec::new())
    }

    fn plan_intel(&self, annotations: &[Annotation], roles: &mut [Role]) -> Result<Choices, Problem> {
        let name = || self.name.to_string();
        let mut bodies: Vec<(&Target, usize)> = Vec::new();
        let mut stub = None;
        for (index, member) in self.members.iter().enumerate() {
            match member.attribute.syntax {
                Syntax::Specific => {
                    for target in annotations[index].targets() {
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
        for listed in annotations[stub].targets() {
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
