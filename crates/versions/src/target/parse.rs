//! Reading a target as users spell it: `avx2,fma`, `arch=haswell`, `x86-64-v3`, `sve2+bf16;priority=3`.

use super::cpu::{ARCHES, Cpu, Model, PURE_MODELS, SPECIFIC};
use super::{Architecture, Feature, FeatureSet, Standing, Target};

/// Each target can cost a copy of every function.
const MOST_TARGETS: usize = 256;
/// In bytes. Every feature by name takes far fewer.
const LONGEST_TARGET: usize = 4096;

/// Where a target was written, which decides what its names mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// The command line, `target_clones` and `target_version`: `arch=` stands for a set of features.
    Features,
    /// The `target` attribute of an overloaded C++ function: `arch=` tests the model, and the order is GCC's.
    Overload,
    /// One name in `cpu_specific` or `cpu_dispatch`.
    CpuSpecific,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("unknown target '{name}' for {architecture}; the nearest valid names are {}", nearest.join(", "))]
    Unknown { name: String, architecture: Architecture, nearest: Vec<String> },
    #[error("'{name}' is an {} target, but this compiler is for {architecture}", other(*architecture))]
    Foreign { name: String, architecture: Architecture },
    #[error("'{0}' has an empty name in it; name a feature, or write 'default'")]
    Empty(String),
    #[error("'{0}' combines 'default' with something else; 'default' stands alone")]
    DefaultWithMore(String),
    #[error("'{0}' turns a feature off, which no CPU can be tested for; list only what the version needs")]
    Negated(String),
    #[error("'{0}' names two processors; a version can have only one")]
    TwoProcessors(String),
    #[error("'{0}' is no valid option; write ';priority=N' once, with N from 1 to 4294967295")]
    BadPriority(String),
    #[error("CPUID has no model for '{0}'; name the features that the version needs instead")]
    NoModel(String),
    #[error("the list has more than {MOST_TARGETS} targets; name only those that your users' CPUs need")]
    TooMany,
    #[error("a target is longer than {LONGEST_TARGET} bytes; name each feature once")]
    TooLong,
}

impl Target {
    /// Reads one target of the command line, of `target_clones` or of `target_version`.
    pub fn parse(architecture: Architecture, text: &str) -> Result<Target, TargetError> {
        Target::parse_in(Dialect::Features, architecture, text)
    }

    /// Reads targets with commas between them, leaving out `default`, `none` and repeats. A `+` joins the
    /// features of one target.
    pub fn parse_list(architecture: Architecture, text: &str) -> Result<Vec<Target>, TargetError> {
        let mut targets = Vec::new();
        for part in text.split(',').filter(|part| part.trim() != "none") {
            let target = Target::parse(architecture, part).map_err(|error| match error {
                TargetError::Empty(_) => TargetError::Empty(text.to_owned()),
                other => other,
            })?;
            if !target.is_default() && !targets.contains(&target) {
                targets.push(target);
            }
            if targets.len() > MOST_TARGETS {
                return Err(TargetError::TooMany);
            }
        }
        Ok(targets)
    }

    pub fn parse_in(dialect: Dialect, architecture: Architecture, text: &str) -> Result<Target, TargetError> {
        let text = text.trim();
        if text.len() > LONGEST_TARGET {
            return Err(TargetError::TooLong);
        }
        let mut target = Target { spelling: text.to_owned(), ..Target::default_for(architecture) };
        if dialect == Dialect::CpuSpecific {
            return target.with_specific_cpu();
        }
        let (list, priority) = text.split_once(';').map_or((text, None), |(list, rest)| (list, Some(rest)));
        if let Some(option) = priority {
            target.priority =
                parse_priority(option).ok_or_else(|| TargetError::BadPriority(option.to_owned()))?;
        }
        if text == "default" {
            return Ok(target);
        }
        for name in split(list) {
            target.add(dialect, name)?;
            let is_feature = Feature::named(architecture, name).is_some();
            target.spelled.push(if is_feature {
                name.to_owned()
            } else {
                format!("arch={}", processor(name))
            });
        }
        target.spelled.sort();
        target.spelled.dedup();
        target.names.sort();
        target.names.dedup();
        if target.names.iter().filter(|name| name.starts_with("arch=")).count() > 1 {
            return Err(TargetError::TwoProcessors(target.spelling));
        }
        Ok(target)
    }

    /// The user's own list, less what only dispatch understands. It keeps `arch=`, which also tunes for that processor.
    pub fn listed_options(&self) -> Vec<String> {
        let list = self.spelling.split(';').next().unwrap_or_default();
        let options = split(list).filter_map(|name| match meaning(self.architecture, name)? {
            Meaning::Feature(feature) => feature.option().map(str::to_owned),
            Meaning::Arch(_) => Some(format!("arch={}", processor(name))),
            Meaning::Model(model) => (model.arch != "x86-64").then(|| format!("arch={}", model.arch)),
        });
        options.collect()
    }

    fn with_specific_cpu(mut self) -> Result<Target, TargetError> {
        let Some(cpu) = Cpu::find(SPECIFIC, &self.spelling) else {
            return Err(unknown(self.architecture, &self.spelling, SPECIFIC.iter().flat_map(Cpu::spellings)));
        };
        if self.architecture != Architecture::X86_64 {
            return Err(TargetError::Foreign { name: self.spelling, architecture: self.architecture });
        }
        if cpu.name() != "generic" {
            self.require(cpu.name().to_owned(), cpu.features(SPECIFIC));
            self.spelled.push(self.spelling.clone());
        }
        Ok(self)
    }

    fn add(&mut self, dialect: Dialect, name: &str) -> Result<(), TargetError> {
        let architecture = self.architecture;
        let rank_before = self.rank;
        match (name, meaning(architecture, name)) {
            ("", _) => return Err(TargetError::Empty(self.spelling.clone())),
            ("default", _) => return Err(TargetError::DefaultWithMore(self.spelling.clone())),
            (_, Some(Meaning::Feature(feature))) => {
                self.require(feature.name().to_owned(), feature.closure());
                // GCC prefers `popcnt` to `sse4.2`, although the second turns on the first.
                if dialect == Dialect::Overload && feature.name() == "sse4.2" {
                    self.rank = rank_before.max(Some((feature, Standing::Feature)));
                }
            }
            (_, Some(Meaning::Arch(cpu)))
                if dialect == Dialect::Overload && !cpu.name().starts_with("x86-64") =>
            {
                self.require_model(
                    Model::find(cpu.name()).ok_or_else(|| TargetError::NoModel(name.to_owned()))?,
                );
            }
            (_, Some(Meaning::Arch(cpu))) => {
                self.require(format!("arch={}", cpu.name()), cpu.features(ARCHES));
                if dialect == Dialect::Overload {
                    // GCC ranks each level above the models that have it.
                    let best = self.rank.map(|(best, _)| (best, Standing::Level));
                    self.rank = best.filter(|_| self.rank > rank_before).or(self.rank);
                }
            }
            (_, Some(Meaning::Model(model))) => self.require_model(model),
            (_, None) => return Err(refusal(architecture, name)),
        }
        Ok(())
    }

    fn require(&mut self, name: String, features: FeatureSet) {
        self.names.push(name);
        self.features = self.features | features;
        self.tested = self.tested | features;
        self.rank = self.rank.max(features.iter().last().map(|best| (best, Standing::Feature)));
    }

    fn require_model(&mut self, model: &'static Model) {
        self.names.push(format!("arch={}", model.name));
        self.features = self.features | Meaning::Model(model).features();
        self.model = Some(model);
        self.rank = self.rank.max(Some((Feature::known(self.architecture, model.above), Standing::Model)));
    }
}

fn split(list: &str) -> impl Iterator<Item = &str> {
    list.strip_prefix('+').unwrap_or(list).split([',', '+']).map(str::trim)
}

fn processor(name: &str) -> &str {
    name.strip_prefix("arch=").unwrap_or(name).trim_start()
}

fn parse_priority(option: &str) -> Option<u32> {
    let number = option.trim().strip_prefix("priority")?.trim_start().strip_prefix('=')?;
    number.trim().parse().ok().filter(|&priority| priority > 0)
}

enum Meaning {
    Feature(Feature),
    Arch(&'static Cpu),
    Model(&'static Model),
}

impl Meaning {
    fn features(&self) -> FeatureSet {
        match self {
            Meaning::Feature(feature) => feature.closure(),
            Meaning::Arch(cpu) => cpu.features(ARCHES),
            Meaning::Model(model) => {
                Cpu::find(ARCHES, model.arch).expect("a model has an arch").features(ARCHES)
            }
        }
    }
}

fn meaning(architecture: Architecture, name: &str) -> Option<Meaning> {
    if let Some(feature) = Feature::named(architecture, name) {
        return Some(Meaning::Feature(feature));
    }
    let processor = processor(name);
    match architecture {
        Architecture::AArch64 => None,
        Architecture::X86_64 if PURE_MODELS.contains(&processor) => {
            Model::find(processor).map(Meaning::Model)
        }
        Architecture::X86_64 => Cpu::find(ARCHES, processor).map(Meaning::Arch),
    }
}

/// Every name of a feature or a processor, without `arch=`.
fn names(architecture: Architecture) -> impl Iterator<Item = &'static str> {
    let processors = ARCHES.iter().flat_map(Cpu::spellings).chain(PURE_MODELS.iter().copied());
    let features = Feature::all(architecture).flat_map(Feature::spellings);
    features.chain(processors.filter(move |_| architecture == Architecture::X86_64))
}

/// Every name of every dialect, with the features that it stands for. A name may come twice.
pub(crate) fn vocabulary(architecture: Architecture) -> Vec<(&'static str, FeatureSet)> {
    let common = names(architecture).filter_map(|name| Some((name, meaning(architecture, name)?.features())));
    let specific =
        SPECIFIC.iter().filter(|cpu| architecture == Architecture::X86_64 && cpu.name() != "generic");
    common
        .chain(specific.flat_map(|cpu| cpu.spellings().map(|name| (name, cpu.features(SPECIFIC)))))
        .collect()
}

fn refusal(architecture: Architecture, name: &str) -> TargetError {
    let negated = name.strip_prefix("no-").or(name.strip_prefix("no"));
    if negated.is_some_and(|feature| Feature::named(architecture, feature).is_some()) {
        TargetError::Negated(name.to_owned())
    } else if meaning(other(architecture), name).is_some() {
        TargetError::Foreign { name: name.to_owned(), architecture }
    } else {
        unknown(architecture, name, names(architecture).chain(["default"]))
    }
}

fn unknown(architecture: Architecture, name: &str, valid: impl Iterator<Item = &'static str>) -> TargetError {
    // No valid name is this long, and the distance costs the product of the lengths.
    let typed: String = processor(name).to_lowercase().chars().take(64).collect();
    let mut valid: Vec<_> = valid.collect();
    valid.sort_by_cached_key(|candidate| {
        let shared = typed.bytes().zip(candidate.bytes()).take_while(|(a, b)| a == b).count();
        (
            strsim::damerau_levenshtein(&typed, candidate),
            std::cmp::Reverse(shared),
            std::cmp::Reverse(*candidate),
        )
    });
    let nearest = valid.iter().take(3).map(|name| format!("'{name}'")).collect();
    TargetError::Unknown { name: name.to_owned(), architecture, nearest }
}

fn other(architecture: Architecture) -> Architecture {
    match architecture {
        Architecture::X86_64 => Architecture::AArch64,
        Architecture::AArch64 => Architecture::X86_64,
    }
}
