//! A host with no compiler behind it drives both planners. Its source language is the IR's text.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Result, bail};
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{BinaryFormat, Endianness, SymbolFlags, SymbolKind, SymbolScope};
use primrose_base::Architecture::X86_64;
use primrose_coverage::embed::{Target, Tuning};
use primrose_coverage::record::Choice;
use primrose_coverage::{Data, Report};
use primrose_host::bodies::Bodies;
use primrose_host::{Call, Host, Hosts, Job, Output};
use primrose_ir::{EdgeKind, EntityRef, Func, Module, Origin, text};
use primrose_paths::Family;
use primrose_planner::clones::{self, Builtins, Edit, Facts, Regions, Selection};
use primrose_planner::cover::description::{self as described, Kind, Position};
use primrose_planner::cover::{self, edits::Edits};
use primrose_planner::diagnostics::Diagnostics;
use primrose_versions::float::Role;
use primrose_versions::target::FeatureSet;
use tempfile::TempDir;

const SIGN: &str = "func @sign(%x: i32) -> i32 {
entry:
    jump first
first:
    %below = lt bool %x, 0:i32
    br %below, negative, second
second:
    %above = gt bool %x, 0:i32
    br %above, positive, zero
negative:
    ret -1:i32
positive:
    ret 1:i32
zero:
    ret 0:i32
}
";

const SCALE: &str = "func @scale(%a: ptr, %n: u64) -> void {
entry:
    jump head
head:
    %i = phi u64 [entry: 0:u64, body: %next]
    %more = lt bool %i, %n
    br %more, body, done
body:
    %next = add u64 %i, 1:u64
    jump head
done:
    ret
}
";

/// It has nothing to do for the launcher but to pass the job on.
struct Fake {
    data: PathBuf,
}

impl Host for Fake {
    fn number(&self) -> u16 {
        7
    }

    fn drives(&self, compiler: &Path) -> bool {
        compiler.ends_with("echo")
    }

    fn set_up(&self, _: &Path, _: &mut dyn FnMut(&str, String)) -> Result<()> {
        Ok(())
    }

    fn may_generate_code(&self, arguments: &[OsString]) -> Result<bool> {
        Ok(!arguments.is_empty())
    }

    fn output(&self, _: &[OsString]) -> Output {
        Output::Other
    }

    fn arguments_for(&self, job: &Job, compiler: &Path, _: &[OsString]) -> Result<Vec<OsString>> {
        job.check(compiler, "x86_64-fake")?;
        Ok(vec![serde_json::to_string(job)?.into()])
    }

    fn serve(&self, job: Job, requests: &mut dyn Read, replies: &mut dyn Write) -> Result<()> {
        let source = std::io::read_to_string(requests)?;
        match job {
            Job::Cover(options) => self.cover(&options, &source, replies),
            Job::Multiversion(options) => multiversion(&options, &text::parse(&source)?, replies),
            Job::Build { .. } | Job::Survey { .. } => bail!("its source is IR already"),
        }
    }

    fn supervise(&self, _: OsString, _: Vec<OsString>) -> Result<ExitStatus> {
        bail!("it has no compiler proper")
    }

    /// A unit has one function, stored as its text.
    fn lower(&self, _: u16, bytes: &mut &[u8], module: &mut Module) -> Result<(Func, Origin)> {
        *module = text::parse(str::from_utf8(std::mem::take(bytes))?)?;
        let func = Func::new(0);
        let block_numbers = module[func].blocks.keys().map(|block| block.as_u32()).collect();
        Ok((func, Origin { in_system_header: false, block_numbers, names: Vec::new() }))
    }
}

impl Fake {
    /// Replies with a line for each run from the entry to an exit: the code that it would execute.
    fn cover(&self, options: &cover::Options, source: &str, replies: &mut dyn Write) -> Result<()> {
        let mut planner = cover::Planner::new(options.method, "unit.ir".into());
        let function = describe(&text::parse(source)?);
        let edits = planner.plan(
            &function,
            Target::Tuned(Tuning { architecture: X86_64, far: false, return_thunks: false }),
        )?;
        write_runs(&function, &edits, 0, "", replies)?;
        let mut bodies = Bodies::new(self, 1);
        bodies.add(source.as_bytes());
        let mut unit = planner.finish(&bodies.encode()?)?.expect("it has a function");
        unit.folder = self.data.clone();
        unit.register(&mut Diagnostics::default());
        Ok(())
    }
}

/// Each block but the entry is one statement on a line of its own.
fn describe(module: &Module) -> described::Function {
    let function = &module[Func::new(0)];
    let at = |number| described::SourcePosition {
        line: described::Line { file: 0, number },
        column: 1,
        location: Default::default(),
    };
    let block = |(block, data): (primrose_ir::Block, &primrose_ir::BlockData)| {
        let statement = described::Statement {
            position: at(block.as_u32() + 1),
            kind: if data.succs.is_empty() { Kind::Return } else { Kind::Plain },
            writes: described::Variable::NONE,
            reads: Default::default(),
            value: described::Value::Unknown,
            callee: described::Callee::Other,
            effect: described::Effect::Kept,
        };
        let exits = data.succs.iter().map(|&edge| described::Exit {
            to: function[edge].to.index(),
            choice: match function[edge].kind {
                EdgeKind::True => Choice::True,
                EdgeKind::False => Choice::False,
                _ => Choice::Next,
            },
        });
        described::Block {
            index: block.as_u32(),
            entered_from_outside: false,
            statements: (block != function.entry()).then_some(statement).into_iter().collect(),
            jump: at(0),
            branch: described::Branch::Source,
            test: None,
            exits: exits.collect(),
        }
    };
    let name = &module[function.symbol].name[..];
    described::Function {
        symbol: name.into(),
        name: name.into(),
        author: described::Author::User,
        optimised: false,
        makes_tail_calls: false,
        is_result_dispensable: false,
        start: at(1),
        end: at(function.blocks.len() as u32),
        blocks: function.blocks.iter().map(block).collect(),
        operands: Vec::new(),
        code: 0,
        files: vec!["unit.ir".into()],
        has_forwarders: false,
    }
}

fn write_runs(
    function: &described::Function,
    edits: &Edits,
    block: usize,
    before: &str,
    out: &mut dyn Write,
) -> Result<()> {
    let code = |positions: &[Position]| -> String {
        let operations =
            positions.iter().filter_map(|&position| edits.code.get(&(block, position))).flatten();
        operations.map(|operation| format!("{operation:?} ")).collect()
    };
    let run = format!("{before}{}", code(&[Position::Head, Position::After(0)]));
    if function.blocks[block].exits.is_empty() {
        writeln!(out, "{run}")?;
    }
    for (index, exit) in function.blocks[block].exits.iter().enumerate() {
        write_runs(function, edits, exit.to, &(run.clone() + &code(&[Position::Exit(index)])), out)?;
    }
    Ok(())
}

/// Replies with a line for each version's verdict, and for each edit.
fn multiversion(options: &clones::Options, module: &Module, replies: &mut dyn Write) -> Result<()> {
    let builtins = Builtins { is_intrinsic: |_| false, float_role: |_| Role::Unknown, parallel_call: "" };
    let (mut planner, mut notes) =
        (clones::Planner::new(X86_64, Some(options), builtins)?, Diagnostics::default());
    let mut object = Object::new(BinaryFormat::Elf, object::Architecture::X86_64, Endianness::Little);
    let mut symbols = Vec::new();
    for (func, function) in module.functions.iter() {
        let (symbol, body) = (module[function.symbol].name[..].into(), Regions::new(module, func));
        let facts = Facts { symbol, baseline: FeatureSet::baseline(X86_64), ..Facts::default() };
        planner.describe(&facts);
        let plan = planner.select(&facts.symbol, &body, true, &mut notes);
        emit(&mut object, &facts.symbol, false);
        for clone in plan.clones {
            emit(&mut object, &clone.symbol, body.has_loop() && clone.features.has("avx2"));
            symbols.push(clone.symbol);
        }
        symbols.push(facts.symbol);
    }
    let definitions = symbols.into_iter().map(|symbol| (symbol, Default::default())).collect();
    let mut unit = planner.finish(definitions).expect("its functions were described");
    unit.judge(&object.write()?, &mut notes);
    let plan = unit.dispatch_plan();
    for version in unit.record("unit.ir".into()).functions.iter().flat_map(|function| &function.versions) {
        let edit = match plan.edits.get(version.symbol.as_bytes()) {
            Some(Edit::Stub(choices)) => format!("stub to {}", choices[0].target),
            Some(Edit::Keep { .. }) => "stays".into(),
            Some(Edit::Remove { .. }) => "removed".into(),
            None => "untouched".into(),
        };
        writeln!(replies, "{}: {:?}, {edit}", version.symbol, version.verdict)?;
    }
    Ok(())
}

/// A function that adds two vectors.
fn emit(object: &mut Object, name: &[u8], is_wide: bool) {
    const PADDD: &[u8] = &[0x66, 0x0f, 0xfe, 0xc1, 0xc3];
    const VPADDD: &[u8] = &[0xc5, 0xfd, 0xfe, 0xc1, 0xc3];
    let symbol = object.add_symbol(Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Text,
        scope: SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    });
    let section = object.section_id(StandardSection::Text);
    object.add_symbol_data(symbol, section, if is_wide { VPADDD } else { PADDD }, 16);
}

fn fake() -> (TempDir, Hosts) {
    let data = tempfile::tempdir().unwrap();
    let host: &dyn Host = Box::leak(Box::new(Fake { data: data.path().into() }));
    (data, Hosts(vec![host].leak()))
}

/// The job goes the way that it does with a real compiler: onto its command line, and from there to the host.
fn compile(hosts: Hosts, job: &Job, source: &str) -> Result<String> {
    let call = Call::parse(hosts, vec!["echo".into(), "unit.ir".into()])?;
    let job = serde_json::from_slice(&call.command(Some(job))?.output()?.stdout)?;
    let mut replies = Vec::new();
    call.host.serve(job, &mut source.as_bytes(), &mut replies)?;
    Ok(String::from_utf8(replies)?)
}

#[test]
fn each_path_gets_code_of_its_own_and_the_unit_is_registered() {
    let (folder, hosts) = fake();
    let runs = compile(hosts, &Job::Cover(Default::default()), SIGN).unwrap();
    assert!(runs.lines().all(|run| run.contains("Site")), "{runs}");
    assert_eq!(runs.lines().collect::<BTreeSet<_>>().len(), 3, "{runs}");

    let data = Data::read(&[folder.path().into()]).unwrap();
    let function = &Report::new(&data, |_| true).functions[0];
    assert_eq!((&*function.record().name, function.total(Family::Ordinary)), ("sign", 3_u32.into()));
    let bodies = function.instances[0].unit.file.bodies().unwrap();
    assert_eq!(hosts.lower(&bodies).unwrap().module.to_string(), text::parse(SIGN).unwrap().to_string());
    let refusal = Hosts(&[]).lower(&bodies).err().unwrap();
    assert!(refusal.to_string().contains("does not know the compiler"));
}

#[test]
fn a_clone_that_differs_is_dispatched_and_a_twin_is_removed() {
    let options = clones::Options { selection: Selection::All, ..Default::default() };
    let verdicts = compile(fake().1, &Job::Multiversion(options), &[SCALE, SIGN].concat()).unwrap();
    let expected = [
        "scale: Default, stub to x86-64-v3",
        "scale.arch_x86_64_v3: Keep, stays",
        "sign: Default, untouched",
        "sign.arch_x86_64_v3: Prune, removed",
    ];
    assert_eq!(verdicts.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_function_that_cannot_gain_is_never_cloned() {
    let verdicts = compile(fake().1, &Job::Multiversion(Default::default()), SIGN).unwrap();
    assert_eq!(verdicts, "sign: Default, untouched\nsign.arch_x86_64_v3: Prune, untouched\n");
}

#[test]
fn the_launcher_refuses_a_foreign_target_and_a_foreign_compiler() {
    let options = clones::Options { targets: Some("sve".into()), ..Default::default() };
    let refusal = compile(fake().1, &Job::Multiversion(options), SIGN).unwrap_err();
    assert!(format!("{refusal:#}").contains("AArch64"), "{refusal:#}");
    let refusal = Call::parse(fake().1, vec!["true".into()]).err().unwrap();
    assert!(refusal.to_string().contains("no compiler that primrose works with"));
}
