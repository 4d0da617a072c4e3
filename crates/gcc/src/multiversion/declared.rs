//! Answers `plugin/declared*.cc`: what each version attribute means, what becomes of each hand-written body, and
//! which calls need no dispatch.

use anyhow::{Context, Result, ensure};
use bstr::{BStr, BString, ByteSlice};
use primrose_versions::classes::Origin;
use primrose_versions::declared::{
    Annotation, Declarations, Error, Member, Redeclaration, Role, Syntax, assured_features,
};
use primrose_versions::dispatch::{Caller, settled};
use primrose_versions::target::{Architecture, Dialect, FeatureSet, Target, TargetError};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::family::{Family, Version};
use crate::features::Switches;
use crate::wire::Reply;
use primrose_planner::diagnostics::{Location, Severity};

/// One function's versions, as the front end left them.
#[derive(Deserialize)]
pub struct Source<'a> {
    #[serde(borrow)]
    name: &'a BStr,
    symbol: &'a BStr,
    is_private: bool,
    is_used: bool,
    is_virtual: bool,
    members: Vec<SourceMember<'a>>,
}

#[derive(Deserialize)]
struct SourceMember<'a> {
    syntax: Syntax,
    #[serde(borrow)]
    text: &'a BStr,
    location: Location,
    has_body: bool,
    has_prototype: bool,
    matches_first: bool,
    throws_too_late: bool,
}

/// What the plugin is to do with one function's versions.
#[derive(Serialize)]
struct Accepted {
    number: usize,
    only_direct: bool,
    members: Vec<Assignment>,
}

#[derive(Serialize)]
struct Assignment {
    /// Of its symbol. The entry has none.
    suffix: String,
    traps: bool,
    is_unused: bool,
}

impl From<&Role> for Assignment {
    fn from(role: &Role) -> Self {
        Self {
            suffix: role.suffix().to_owned(),
            traps: *role == Role::Trap,
            is_unused: *role == Role::Unused,
        }
    }
}

#[derive(Deserialize)]
pub enum Request<'a> {
    Baseline(#[serde(borrow)] Switches<'a>),
    IsProcessor(&'a BStr),
    /// An attribute, and whether it must be valid.
    Read(Syntax, &'a BStr, Location, bool),
    Supersedes(Repeat<'a>),
    IsOtherVersion(Repeat<'a>),
    Family(Source<'a>),
    Call {
        function: usize,
        caller: &'a BStr,
        attribute: &'a BStr,
    },
    Unreachable(usize),
    NeedsDefault(usize),
    /// A symbol, and the argument of its `target_clones`.
    Clones(BString, &'a BStr),
    /// A symbol, and the argument of its `target`.
    Caller(BString, &'a BStr),
}

/// The attributes of a declaration and of an earlier one, and the flags of a [`Redeclaration`].
type Repeat<'a> = ((Syntax, &'a BStr), (Syntax, &'a BStr), [bool; 5]);

fn redeclaration(((syntax, text), (earlier_syntax, earlier_text), flags): Repeat) -> Redeclaration {
    let [is_definition, earlier_has_body, is_in_class, can_be_overloaded, is_under_pragma] = flags;
    Redeclaration {
        syntax,
        text: text.to_string(),
        earlier_syntax,
        earlier_text: earlier_text.to_string(),
        is_definition,
        earlier_has_body,
        is_in_class,
        can_be_overloaded,
        is_under_pragma,
    }
}

/// A function with hand-written versions.
struct Written {
    /// The target of each choice that its stub has, and the member that it goes to.
    choices: Vec<(Target, usize)>,
    /// What the binder needs, if anything can reach a stub in this unit.
    family: Option<Family>,
    /// The error if a call is not settled.
    if_dispatched: Option<(Location, Error)>,
}

pub struct Declared {
    architecture: Architecture,
    /// What the unit's own flags turn on.
    baseline: FeatureSet,
    functions: Vec<Written>,
    /// The declarations whose attribute has had its error.
    faults: FxHashSet<Location>,
    /// Each hand-written version's function and member number, by symbol.
    members: FxHashMap<BString, (usize, usize)>,
    /// The targets of `target_clones`, by symbol.
    pub wishes: FxHashMap<BString, Vec<Target>>,
    /// What the CPU is sure to have in each ordinary function that has a `target` attribute.
    pub callers: Vec<(BString, FeatureSet)>,
}

impl Declared {
    pub fn new(architecture: Architecture) -> Self {
        Self {
            architecture,
            baseline: FeatureSet::EMPTY,
            functions: Vec::new(),
            faults: FxHashSet::default(),
            members: FxHashMap::default(),
            wishes: FxHashMap::default(),
            callers: Vec::new(),
        }
    }

    pub fn is_hand_written(&self, symbol: &BString) -> bool {
        self.members.contains_key(symbol)
    }

    /// The families whose stubs are to go in this unit.
    pub fn take_families(&mut self) -> impl Iterator<Item = Family> {
        self.functions.iter_mut().filter_map(|function| function.family.take())
    }

    pub fn handle(&mut self, request: Request, reply: &mut Reply) -> Result<()> {
        match request {
            Request::Baseline(switches) => self.baseline = switches.baseline(self.architecture),
            Request::IsProcessor(name) => reply.write(
                &Target::parse_in(Dialect::CpuSpecific, Architecture::X86_64, &name.to_str_lossy()).is_ok(),
            )?,
            Request::Read(syntax, text, location, must_be_valid) => {
                let meaning = self.meaning(syntax, text, location, must_be_valid, reply);
                reply.write(&meaning)?
            }
            Request::Supersedes(repeat) => reply.write(&redeclaration(repeat).supersedes())?,
            Request::IsOtherVersion(repeat) => {
                reply.write(&redeclaration(repeat).is_other_version(self.architecture))?
            }
            Request::Family(source) => {
                let plan = self.add_function(&source, reply)?;
                reply.write(&plan)?
            }
            Request::Call { function, caller, attribute } => {
                reply.write(&self.settle(function, caller, attribute))?
            }
            Request::Unreachable(number) => {
                self.functions.get_mut(number).context("no such function")?.family = None
            }
            Request::NeedsDefault(number) => {
                let fault = self.functions.get(number).and_then(|found| found.if_dispatched.as_ref());
                let (location, error) = fault.context("no such function")?;
                reply.diagnostics.add(Severity::Error, *location, error.to_string());
            }
            Request::Clones(symbol, text) => {
                self.wishes.insert(symbol, self.read(Syntax::Clones, text)?.targets().to_vec());
            }
            Request::Caller(symbol, attribute) => self.callers.push((symbol, self.assured(attribute))),
        }
        Ok(())
    }

    fn read(&self, syntax: Syntax, text: &BStr) -> Result<Annotation, Error> {
        Annotation::read(self.architecture, syntax, &text.to_str_lossy())
    }

    /// An attribute's key and the options to compile with. Both are empty if it is for GCC alone to read.
    fn meaning(
        &mut self,
        syntax: Syntax,
        text: &BStr,
        location: Location,
        must_be_valid: bool,
        reply: &mut Reply,
    ) -> (String, String) {
        match self.read(syntax, text) {
            Ok(annotation) => (annotation.key(), annotation.attribute()),
            // GCC may know a `target` that we do not, but not another architecture's.
            Err(error) if must_be_valid || matches!(error, Error::Target(TargetError::Foreign { .. })) => {
                if self.faults.insert(location) {
                    reply.diagnostics.add(Severity::Error, location, error.to_string());
                }
                // It counts as a version of its own, or else it would be a redefinition too.
                (format!("?{text}"), String::new())
            }
            Err(_) => Default::default(),
        }
    }

    fn assured(&self, attribute: &BStr) -> FeatureSet {
        assured_features(self.architecture, self.baseline, &attribute.to_str_lossy())
    }

    /// Gives the function's plan, or else reports what is wrong with it.
    fn add_function(&mut self, source: &Source, reply: &mut Reply) -> Result<Option<Accepted>> {
        let member = |found: &SourceMember| {
            let &SourceMember {
                syntax, text, has_body, has_prototype, matches_first, throws_too_late, ..
            } = found;
            ensure!(syntax != Syntax::Clones, "the plugin took a list of clones for a hand-written version");
            anyhow::Ok(Member {
                annotation: self.read(syntax, text)?,
                has_body,
                has_prototype,
                matches_first,
                throws_too_late,
            })
        };
        let declarations = Declarations {
            name: source.name.to_string(),
            members: source.members.iter().map(member).collect::<Result<_>>()?,
            is_private: source.is_private,
            is_used: source.is_used,
            is_virtual: source.is_virtual,
        };
        if !declarations.needs_plan() {
            return Ok(None);
        }
        let plan = match declarations.plan() {
            Ok(plan) => plan,
            Err((member, error)) => {
                reply.diagnostics.add(Severity::Error, source.members[member].location, error.to_string());
                if matches!(error, Error::Mismatch(_)) {
                    reply.diagnostics.add(
                        Severity::Note,
                        source.members[0].location,
                        "it is first declared here",
                    );
                }
                return Ok(None);
            }
        };
        let symbol =
            |member: usize| BString::from([source.symbol, plan.roles[member].suffix().as_bytes()].concat());
        let number = self.functions.len();
        let bodies = (0..plan.roles.len()).filter(|&member| plan.roles[member] != Role::Unused);
        self.members.extend(bodies.map(|member| (symbol(member), (number, member))));
        let mut family = Family::new(
            self.architecture,
            source.symbol.to_owned(),
            source.members[0].location,
            self.baseline,
        );
        for (target, member) in &plan.choices {
            if !target.is_default() || plan.roles[*member] != Role::Entry {
                family.versions.push(Version::new(target.clone(), symbol(*member), Origin::HandWritten));
            }
        }
        let if_dispatched =
            plan.if_dispatched.map(|(member, error)| (source.members[member].location, error));
        let only_direct = if_dispatched.is_some();
        let family = Some(family).filter(|_| !plan.choices.is_empty() && !only_direct);
        self.functions.push(Written { choices: plan.choices, family, if_dispatched });
        Ok(Some(Accepted { number, only_direct, members: plan.roles.iter().map(Assignment::from).collect() }))
    }

    /// The member of `function` that dispatch picks wherever `caller` runs.
    fn settle(&self, function: usize, caller: &BStr, attribute: &BStr) -> Option<usize> {
        let choices = &self.functions.get(function)?.choices;
        let knowledge =
            self.as_version(caller).unwrap_or_else(|| Caller::with_features(self.assured(attribute)));
        settled(&knowledge, choices.iter().map(|(target, _)| target)).map(|index| choices[index].1)
    }

    /// What follows from the fact that this unit's stub chose `symbol`, if it has just one reason to.
    fn as_version(&self, symbol: &BStr) -> Option<Caller<'_>> {
        let &(function, member) = self.members.get(symbol)?;
        let choices = &self.functions[function].choices;
        let mut own = choices.iter().filter(|(_, chosen)| *chosen == member);
        let (target, _) = own.next().filter(|_| own.next().is_none())?;
        Some(Caller::version(self.baseline, target, choices.iter().map(|(rival, _)| rival)))
    }
}
