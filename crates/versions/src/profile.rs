//! A profile: where a workload's time goes, and how long each version of a function took on one CPU.
//!
//! It is text, one function a line, so that it can be read, committed and compared:
//!
//! ```text
//! primrose profile 2
//! scale 9f3a0c51d2e8b764 41.2% default=120.3+-2.1 x86-64-v3=60.1+-1.0 kept
//! ```

use std::collections::BTreeMap;
use std::fmt;

const HEADER: &str = "primrose profile";
const VERSION: u32 = 2;
/// The last word on the line of a function that had clones. Format 1 has neither.
const MARKS: [(Clones, &str); 2] = [(Clones::Pruned, "pruned"), (Clones::Kept, "kept")];
/// A function with less of the workload's time than this, in percent, earns no clone.
const LEAST_SHARE: f64 = 0.25;
/// Below this share, a clone that was measured must win to stay.
const SMALL_SHARE: f64 = 1.0;
/// A version wins if it is faster by this many standard errors.
const SIGNIFICANT: f64 = 2.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// By symbol. Static functions of different files can share one.
    functions: BTreeMap<String, Vec<Function>>,
    is_format_1: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Changes when its code does.
    pub fingerprint: u64,
    /// Of the time that the workload takes with default versions only, in percent.
    pub share: f64,
    /// By target, for the versions that ran.
    pub times: Vec<(String, Time)>,
    pub clones: Clones,
}

/// What became of a function's clones in the build that was measured. Even a pruned one can change the code of callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clones {
    #[default]
    NotMade,
    Pruned,
    Kept,
}

/// CPU milliseconds in one run of the workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    pub mean: f64,
    pub standard_error: f64,
}

/// What a profile says of one clone.
#[derive(Clone, Debug, PartialEq)]
pub enum Advice {
    Keep(Evidence),
    Drop(Evidence),
    /// The function is new, or matters but was not measured to be better or worse.
    Undecided,
    /// The function's code is not what was measured.
    Changed,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Evidence {
    #[error("the profile shows that it does not matter")]
    Cold,
    #[error("measured {speed:.2}x as fast as {fallback}, in {share:.1}% of the profile")]
    Faster { speed: f64, fallback: String, share: f64 },
    #[error("measured {speed:.2}x as fast as {fallback}, which is slower")]
    Slower { speed: f64, fallback: String },
    #[error(
        "measured {speed:.2}x as fast as {fallback}, within the noise, in only {share:.1}% of the profile"
    )]
    WithinNoise { speed: f64, fallback: String, share: f64 },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}; write the profile again with `primrose profile`")]
pub struct ProfileError {
    pub line: usize,
    pub problem: String,
}

impl Time {
    /// Of at least two runs, in which one sample stands for `resolution`.
    pub fn of(runs: &[f64], resolution: f64) -> Self {
        let count = runs.len() as f64;
        let mean = runs.iter().sum::<f64>() / count;
        let variance = runs.iter().map(|run| (run - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // A few runs can agree by chance, but never better than sampling allows.
        Self { mean, standard_error: (variance.max(mean * resolution) / count).sqrt() }
    }
}

impl Function {
    pub fn matters(&self) -> bool {
        self.share >= LEAST_SHARE
    }

    fn time(&self, target: &str) -> Option<Time> {
        self.times.iter().find(|(known, _)| *known == word_for(target)).map(|&(_, time)| time)
    }
}

impl Profile {
    pub fn add(&mut self, symbol: &str, mut function: Function) {
        function.times.iter_mut().for_each(|(target, _)| *target = word_for(target));
        self.functions.entry(word_for(symbol)).or_default().push(function);
    }

    /// The most costly first.
    pub fn functions(&self) -> Vec<(&str, &Function)> {
        let named =
            self.functions.iter().flat_map(|(symbol, all)| all.iter().map(move |one| (symbol.as_str(), one)));
        let mut functions: Vec<_> = named.collect();
        functions.sort_by(|(_, first), (_, second)| second.share.total_cmp(&first.share));
        functions
    }

    fn namesakes(&self, symbol: &str) -> &[Function] {
        self.functions.get(&word_for(symbol)).map_or(&[], Vec::as_slice)
    }

    /// Whether the function had clones when it was measured, even if it has changed since. `None` if that is unknown.
    pub fn had_clones(&self, symbol: &str, fingerprint: u64) -> Option<bool> {
        let namesakes = self.namesakes(symbol);
        let function = namesakes.iter().find(|function| function.fingerprint == fingerprint);
        (!self.is_format_1).then(|| {
            function.or(namesakes.first()).is_some_and(|function| function.clones != Clones::NotMade)
        })
    }

    /// `fallbacks` are the targets of the other versions that run wherever this one does.
    pub fn advise<'a>(
        &self,
        symbol: &str,
        fingerprint: u64,
        target: &str,
        fallbacks: impl Iterator<Item = &'a str>,
    ) -> Advice {
        let namesakes = self.namesakes(symbol);
        // Every function that had a clone is listed, so one that is absent is new, or else had nothing to gain.
        let Some(function) = namesakes.iter().find(|function| function.fingerprint == fingerprint) else {
            // Nothing is lost with a cold function that kept no clone, such as another program's `main`.
            let had_advice =
                |other: &Function| self.is_format_1 || other.matters() || other.clones == Clones::Kept;
            return if namesakes.iter().any(had_advice) { Advice::Changed } else { Advice::Undecided };
        };
        if !function.matters() {
            return Advice::Drop(Evidence::Cold);
        }
        let measured = fallbacks.filter_map(|fallback| Some((fallback, function.time(fallback)?)));
        let best = measured.min_by(|(_, first), (_, second)| first.mean.total_cmp(&second.mean));
        let (Some(own), Some((fallback, other))) = (function.time(target), best) else {
            return Advice::Undecided;
        };
        let (saved, noise) = (other.mean - own.mean, own.standard_error.hypot(other.standard_error));
        let (speed, fallback, share) = (other.mean / own.mean, fallback.to_owned(), function.share);
        if saved > SIGNIFICANT * noise {
            Advice::Keep(Evidence::Faster { speed, fallback, share })
        } else if saved < -noise {
            // The bar is lower here, since dropping a clone also saves its bytes.
            Advice::Drop(Evidence::Slower { speed, fallback })
        } else if share < SMALL_SHARE {
            Advice::Drop(Evidence::WithinNoise { speed, fallback, share })
        } else {
            Advice::Undecided
        }
    }

    pub fn parse(text: &str) -> Result<Self, ProfileError> {
        let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let mut lines = numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let (line, header) = lines.next().unwrap_or((1, ""));
        let version = header.strip_prefix(HEADER).map(|version| version.trim().parse::<u32>());
        let problem = match version {
            Some(Ok(1..=VERSION)) => None,
            Some(Ok(other)) => {
                Some(format!("this is format {other}, and this primrose reads formats 1 to {VERSION}"))
            }
            _ => Some(format!("a profile starts with `{HEADER} {VERSION}`")),
        };
        if let Some(problem) = problem {
            return Err(ProfileError { line, problem });
        }
        let mut profile = Self { is_format_1: version == Some(Ok(1)), ..Self::default() };
        for (line, text) in lines {
            let (symbol, function) =
                parse_function(text).map_err(|problem| ProfileError { line, problem })?;
            profile.add(symbol, function);
        }
        Ok(profile)
    }
}

fn word_for(name: &str) -> String {
    name.split_whitespace().collect()
}

fn parse_function(line: &str) -> Result<(&str, Function), String> {
    let mut words = line.split_whitespace();
    let [Some(symbol), Some(fingerprint), Some(share)] = [words.next(), words.next(), words.next()] else {
        return Err("expected a symbol, a fingerprint and a share".to_owned());
    };
    let mark = MARKS.iter().find(|(_, mark)| words.clone().next_back() == Some(mark));
    if mark.is_some() {
        words.next_back();
    }
    let amount = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    let time = |word: &str| {
        let (target, measure) = word.rsplit_once('=')?;
        let (mean, error) = measure.split_once("+-")?;
        Some((target.to_owned(), Time { mean: amount(mean)?, standard_error: amount(error)? }))
    };
    let function = Function {
        fingerprint: (u64::from_str_radix(fingerprint, 16).ok().filter(|_| fingerprint.len() == 16))
            .ok_or_else(|| format!("`{fingerprint}` is not a fingerprint of 16 hexadecimal digits"))?,
        share: share
            .strip_suffix('%')
            .and_then(amount)
            .ok_or_else(|| format!("`{share}` is not a share such as `4.5%`"))?,
        times: words
            .map(|word| {
                time(word).ok_or_else(|| format!("`{word}` is not a time such as `default=12.5+-0.3`"))
            })
            .collect::<Result<_, _>>()?,
        clones: mark.map_or(Clones::NotMade, |&(clones, _)| clones),
    };
    Ok((symbol, function))
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER} {}", if self.is_format_1 { 1 } else { VERSION })?;
        writeln!(
            f,
            "# Symbol, fingerprint, share of the time, each version's CPU milliseconds +- standard error, and what became of its clones."
        )?;
        for (symbol, function) in self.functions() {
            write!(f, "{symbol} {:016x} {:.2}%", function.fingerprint, function.share)?;
            for (target, time) in &function.times {
                write!(f, " {target}={:.2}+-{:.2}", time.mean, time.standard_error)?;
            }
            if let Some((_, mark)) = MARKS.iter().find(|(clones, _)| *clones == function.clones) {
                write!(f, " {mark}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "primrose profile 2\n\
        wins 0000000000000001 40.00% default=100.00+-2.00 v3=50.00+-2.00 v4=51.00+-2.00 kept\n\
        loses 0000000000000002 30.00% default=100.00+-2.00 v3=110.00+-2.00\n\
        noisy 0000000000000003 20.00% default=100.00+-9.00 v3=105.00+-9.00\n\
        minor 0000000000000006 0.50% default=2.00+-0.50 v3=1.90+-0.50\n\
        cold 0000000000000004 0.00% pruned\n";

    #[test]
    fn advice_allows_for_noise() {
        let profile = Profile::parse(TEXT).unwrap();
        let advise = |symbol, fingerprint| profile.advise(symbol, fingerprint, "v3", ["default"].into_iter());
        let Advice::Keep(evidence) = advise("wins", 1) else { panic!("the faster clone is not kept") };
        assert_eq!(evidence.to_string(), "measured 2.00x as fast as default, in 40.0% of the profile");
        assert_eq!(profile.advise("wins", 1, "v4", ["default", "v3"].into_iter()), Advice::Undecided);
        assert!(matches!(advise("loses", 2), Advice::Drop(Evidence::Slower { .. })));
        assert_eq!(advise("noisy", 3), Advice::Undecided);
        assert!(matches!((advise("cold", 4), advise("new", 5)), (Advice::Drop(_), Advice::Undecided)));
        assert!(matches!(advise("minor", 6), Advice::Drop(Evidence::WithinNoise { .. })));
        assert_eq!((advise("wins", 9), advise("cold", 9)), (Advice::Changed, Advice::Undecided));
    }

    #[test]
    fn text_round_trips_however_it_was_saved() {
        let profile = Profile::parse(TEXT).unwrap();
        assert_eq!(Profile::parse(&profile.to_string()).unwrap(), profile);
        let saved = format!("\u{feff}\r\n# caf\u{fffd}\r\n{}", TEXT.replace('\n', " \r\n\r\n"));
        assert_eq!(Profile::parse(&saved).unwrap(), profile);
    }

    #[test]
    fn a_malformed_line_is_named() {
        for (good, bad, line) in
            [("2\n", "3\n", 1), ("30.00%", "30,00%", 3), ("105.00", "NaN", 4), ("04 0.00% pruned", "04", 6)]
        {
            assert_eq!(Profile::parse(&TEXT.replacen(good, bad, 1)).unwrap_err().line, line, "{bad}");
        }
        assert_eq!(Profile::parse("").unwrap_err().line, 1);
    }
}
