//! Every decision's MC/DC after a workload, against that of gcov with `-fcondition-coverage`, at `-O0`.
//!
//! The two put a decision on different lines of its statement, so decisions are paired by statement. gcov splits a
//! decision at `__builtin_expect` and copies those of an `always_inline` function, so both are defined away for the
//! comparison. A third build has them, and must give our figures again.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use primrose_coverage::record::{Choice, DecisionRecord, Role};
use primrose_coverage::report::Function;
use primrose_coverage::{Data, Report};
use primrose_testkit::{Run, Toolchain};
use serde::Deserialize;
use serde_json::Value;

use super::agreement::OPTIONS;
use super::{Build, OURS, Variant};
use crate::table::Table;
use crate::{catalogue, programs};

const NO_HINTS: &str = "-D__builtin_expect(x,y)=(x) -DLUA_NOBUILTIN -Dalways_inline=unused";

#[derive(Deserialize)]
struct Document {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    line_number: u32,
    #[serde(default)]
    function_name: String,
    #[serde(default)]
    conditions: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    count: usize,
    not_covered_true: Vec<usize>,
    not_covered_false: Vec<usize>,
}

/// For each condition, whether false and true are covered, as GCC has those.
type Outcomes = Vec<[bool; 2]>;

/// By function, each decision with its line.
fn theirs(build: &Build, object: &Path) -> Result<BTreeMap<String, Vec<(u32, Outcomes)>>> {
    let json = build.command(Toolchain::Gcc16.tool("gcov")).words("-g -j -t").arg(object).succeeds();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for line in serde_json::from_str::<Document>(&json)?.files.into_iter().flat_map(|file| file.lines) {
        let decision = |own: &Listed| {
            let outcomes =
                |at| [&own.not_covered_false, &own.not_covered_true].map(|missed| !missed.contains(&at));
            (line.line_number, (0..own.count / 2).map(outcomes).collect())
        };
        found.entry(line.function_name.clone()).or_default().extend(line.conditions.iter().map(decision));
    }
    Ok(found)
}

/// A program after preprocessing, by file and line, without spaces.
struct Preprocessed(BTreeMap<(String, u32), String>);

impl Preprocessed {
    fn new(text: &str) -> Result<Self> {
        let (mut lines, mut place) = (BTreeMap::<_, String>::new(), (String::new(), 0));
        for line in text.lines() {
            if let Some((number, rest)) = line.strip_prefix("# ").and_then(|marker| marker.split_once(" \""))
            {
                place = (rest.split('"').next().unwrap_or_default().to_owned(), number.parse()?);
                place.0 = name_of(Path::new(&place.0));
                continue;
            }
            if !line.trim().is_empty() {
                lines.entry(place.clone()).or_default().extend(line.split_whitespace());
            }
            place.1 += 1;
        }
        Ok(Self(lines))
    }

    /// The first line and the text of the statement that has this line.
    fn statement(&self, file: &str, number: u32) -> (u32, String) {
        let key = |number| (file.to_owned(), number);
        let ends = |line: &String| line.ends_with([';', '{', '}']);
        let before = self.0.range(key(0)..key(number)).rev().take_while(|(_, line)| !ends(line));
        let first = before.last().map_or(number, |((_, first), _)| *first);
        let lines: Vec<_> = self.0.range(key(first)..key(u32::MAX)).map(|(_, line)| line).take(50).collect();
        (
            first,
            lines.split_inclusive(|line| ends(line)).next().into_iter().flatten().copied().cloned().collect(),
        )
    }

    /// Whether the block that the statement on this line opens has only empty statements, such as `((void)0);`.
    fn opens_empty_block(&self, file: &str, number: u32) -> bool {
        let lines = self.0.range((file.to_owned(), number)..(file.to_owned(), u32::MAX));
        let text = String::from_iter(lines.map(|(_, line)| line.as_str()).take(50));
        let block = text.split_once('{').filter(|(head, _)| head.starts_with("if(") && !head.contains(';'));
        let is_idle = |statement: &str| {
            let discarded = statement.strip_prefix("((void)").map(|value| value.trim_matches(['(', ')']));
            statement.is_empty() || discarded.is_some_and(|value| value.chars().all(char::is_alphanumeric))
        };
        block.and_then(|(_, rest)| rest.split_once('}')).is_some_and(|(body, _)| body.split(';').all(is_idle))
    }
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

struct Ours<'a> {
    function: &'a Function<'a>,
    record: &'a DecisionRecord,
}

impl<'a> Ours<'a> {
    fn all(function: &'a Function<'a>) -> impl Iterator<Item = Self> {
        function.instances[0].decisions().into_iter().flatten().map(move |record| Self { function, record })
    }

    /// The diagram's value for a condition's value as GCC has it.
    fn value(&self, condition: usize, value: bool) -> bool {
        let (segment, exit) = self.record.diagram.exit(condition, true);
        (self.function.record().segment(segment).choices[exit] == Choice::True) == value
    }

    fn outcomes(&self) -> Outcomes {
        let (diagram, effects) = (&self.record.diagram, &self.function.coverage.effects);
        let of = |at| [false, true].map(|value| effects.contains(&diagram.exit(at, self.value(at, value))));
        (0..diagram.tests.len()).map(of).collect()
    }

    fn has_role(&self, role: Option<Role>) -> bool {
        matches!(self.record.anchors[..], [only] if only.map(|anchor| anchor.role) == role)
    }

    /// Whether gcov only adds branches that were taken, and one of those needs a branch that no run took.
    fn is_unmasked_in(&self, theirs: &Outcomes) -> bool {
        let (own, diagram) = (self.outcomes(), &self.record.diagram);
        let is_taken = |at, value| self.function.coverage.branches.contains(&diagram.exit(at, value));
        let all = (0..own.len()).flat_map(|at| [(at, false), (at, true)]);
        let mut differing = all
            .filter(|&(at, value)| own[at][usize::from(value)] != theirs[at][usize::from(value)])
            .map(|(at, value)| (own[at][usize::from(value)], (at, self.value(at, value))));
        own.len() == theirs.len()
            && differing.clone().all(|(is_ours, (at, value))| !is_ours && is_taken(at, value))
            && differing.any(|(_, wanted)| diagram.vector(wanted, is_taken).is_none())
    }
}

type IsPair<'f> = &'f dyn Fn(&Ours, &Outcomes) -> bool;

const SAME: &str = "The same";
const UNEXPLAINED: &str = "Unexplained";

/// Whether each of these conditions can have one of the `others` to itself that covers all that it does. That must be
/// so if they are the same conditions in larger decisions, which only mask more.
fn is_within(conditions: &[[bool; 2]], others: &[[bool; 2]]) -> bool {
    let kinds: [fn(&&[bool; 2]) -> bool; 5] =
        [|_| true, |own| own[0] || own[1], |own| own[0], |own| own[1], |own| own[0] && own[1]];
    kinds.into_iter().all(|kind| conditions.iter().filter(kind).count() <= others.iter().filter(kind).count())
}

/// A verdict for each pair of one statement's decisions, and for each decision that has no partner.
fn compare(text: &str, is_empty: bool, mut ours: Vec<Ours>, mut theirs: Vec<Outcomes>) -> Vec<&'static str> {
    let has_choice = text.contains('?');
    let is_mirrored = |own: &Ours, other: &Outcomes| {
        has_choice && own.outcomes().iter().map(|&[no, yes]| [yes, no]).eq(other.iter().copied())
    };
    let pairings: [(_, IsPair); 3] = [
        (SAME, &|own, other| own.outcomes() == *other),
        ("The same, but GCC has negated the test of a `?:`", &is_mirrored),
        ("gcov counts a masked outcome", &|own, other| own.is_unmasked_in(other)),
    ];
    let mut verdicts = Vec::new();
    // Where gcov has other conditions, a likeness would be chance.
    let is_split = theirs.len() > ours.len() && (text.contains("),(") || text.contains(",1):"));
    ours.sort_by_key(|own| own.has_role(Some(Role::Choice)));
    for (verdict, is_pair) in pairings.into_iter().filter(|_| !is_split) {
        ours.retain(|own| {
            let partner = theirs.iter().position(|other| is_pair(own, other)).map(|at| theirs.remove(at));
            verdicts.extend(partner.as_ref().map(|_| verdict));
            partner.is_none()
        });
    }
    let (own, other) = (Vec::from_iter(ours.iter().flat_map(Ours::outcomes)), theirs.concat());
    let is_joined = ours.len() > theirs.len() && own.len() == other.len() && is_within(&other, &own);
    let has_arithmetic = ["+(", "-(", ")*"].iter().any(|sign| text.contains(sign));
    let verdict = match (&ours[..], &theirs[..]) {
        (_, []) if ours.iter().all(|own| own.has_role(Some(Role::Choice))) => "GCC folds a `?:` away",
        ([only], []) if only.has_role(None) && text.starts_with("switch(") => "A `switch` with one case",
        ([], [only]) if only.len() == 1 && has_arithmetic && !has_choice => {
            "GCC branches for arithmetic on a comparison"
        }
        ([_], [_]) if is_empty && own.len() > other.len() && is_within(&own[..other.len()], &other) => {
            "gcov lacks the last conditions of an empty `if`"
        }
        _ if is_joined && has_choice => "GCC joins a `?:` to the decision that tests its value",
        _ if is_joined && text.contains(",1)") => {
            "A condition that cannot change the outcome is a decision of its own"
        }
        _ if is_split && own.len() < other.len() && is_within(&own, &other) => {
            "gcov tests the value of a comma expression as well"
        }
        _ => UNEXPLAINED,
    };
    verdicts.extend(std::iter::repeat_n(verdict, ours.len().max(theirs.len())));
    verdicts
}

/// The state of each outcome, by function and decision.
fn states(build: &Build) -> Result<Vec<(String, Vec<String>)>> {
    let report =
        build.command(programs::primrose()).words("paths --json --decisions --assume-defined").json();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut found = Vec::new();
    for function in report["functions"].as_array().context("the report has no functions")? {
        for conditions in list(&function["decisions"]).iter().map(|decision| list(&decision["conditions"])) {
            let both = |own: &Value| ["false", "true"].map(|value| own[value]["state"].to_string());
            found.push((function["name"].to_string(), conditions.iter().flat_map(both).collect()));
        }
    }
    Ok(found)
}

pub fn run(name: &str) -> Result<()> {
    let program = catalogue::program(name)?;
    let folder = format!("{name}-mcdc");
    let (ours, peer) = (Build::new(&folder, OURS)?, Build::new(&folder, Variant::Conditions)?);
    let hinted = Build::new(&format!("{folder}-hinted"), OURS)?;
    for (build, options) in [(&ours, NO_HINTS), (&peer, NO_HINTS), (&hinted, "")] {
        program.compile(build.compiler(&format!("{OPTIONS} {options}")), &build.folder)?.succeeds();
        build.link(program)?;
    }
    let unrun = states(&hinted)?;
    for workload in program.workloads {
        let outputs = [&ours, &peer, &hinted].map(|build| build.workload(workload, 5).succeeds());
        ensure!(outputs.iter().all(|output| *output == outputs[0]), "the outputs differ");
    }
    let mut units = BTreeMap::new();
    for object in program.objects(&peer.folder)? {
        units.insert(name_of(&object.with_extension("c")), theirs(&peer, &object)?);
    }
    let mut preprocessor =
        program.compile(peer.compiler(&format!("{OPTIONS} {NO_HINTS} -E")), &peer.folder)?;
    let source = Preprocessed::new(&preprocessor.succeeds())?;
    let read = |build: &Build| Data::read(&[build.folder.join(primrose_coverage::folder::DEFAULT_NAME)]);
    let (data, hinted_data) = (read(&ours)?, read(&hinted)?);
    let (report, hinted_report) = (Report::new(&data, |_| true), Report::new(&hinted_data, |_| true));
    let mut verdicts = BTreeMap::<_, Vec<String>>::new();
    for function in &report.functions {
        let (record, file) = (function.record(), name_of(function.file()));
        let unit = units.get_mut(&name_of(function.instances[0].unit.main_file()));
        let listed = unit.context("gcov has no such unit")?;
        let mut statements = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for own in Ours::all(function) {
            let line = record.branch_line(own.record.diagram.tests[0].segment).number;
            statements.entry(source.statement(&file, line)).or_default().0.push(own);
        }
        for (line, outcomes) in listed.remove(&record.name).unwrap_or_default() {
            statements.entry(source.statement(&file, line)).or_default().1.push(outcomes);
        }
        for ((line, text), (ours, theirs)) in statements {
            for verdict in compare(&text, source.opens_empty_block(&file, line), ours, theirs) {
                verdicts.entry(verdict).or_default().push(format!("{file}:{line}"));
            }
        }
    }
    let mut table = Table::new(&["Verdict", "Decisions", "Which"]);
    for (&verdict, places) in &verdicts {
        let which =
            if places.len() <= 8 || verdict == UNEXPLAINED { &places[..places.len().min(40)] } else { &[] };
        table.row([verdict.into(), places.len().to_string(), which.join(" ")]);
    }
    table.print(&format!("MC/DC of {name} against gcov"));
    ensure!(!verdicts.contains_key(UNEXPLAINED), "some differences are unexplained");
    for (function, decisions) in units.values().flatten() {
        ensure!(decisions.is_empty(), "only gcov has the decisions of `{function}`");
    }
    ensure!(report.functions.len() == hinted_report.functions.len(), "hints change the functions");
    for (plain, hinted) in report.functions.iter().zip(&hinted_report.functions) {
        let counts = |function| Vec::from_iter(Ours::all(function).map(|own| own.outcomes()));
        ensure!(counts(plain) == counts(hinted), "hints change the MC/DC of `{}`", plain.record().name);
    }
    check_proofs(&unrun, &states(&hinted)?)
}

/// A run withdraws the proofs that it refutes, so those of before the runs are the ones to check.
fn check_proofs(before: &[(String, Vec<String>)], after: &[(String, Vec<String>)]) -> Result<()> {
    let (mut total, mut proved) = (0, 0);
    for ((function, before), (_, after)) in before.iter().zip(after) {
        total += before.len();
        for (_, state) in before.iter().zip(after).filter(|(state, _)| state.contains("infeasible")) {
            ensure!(!state.contains("covered"), "a run showed an infeasible outcome of {function}");
            proved += 1;
        }
    }
    println!(
        "\nHints change nothing. Of {total} outcomes, {proved} are proved infeasible, and no run showed one."
    );
    Ok(())
}
