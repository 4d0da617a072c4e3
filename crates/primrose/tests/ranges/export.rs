//! What the analyses are told of the user's code.

use primrose_ir::{Module, Op, Overflow, Signature, Type, text, verify};
use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{EACH_HOST, case, every_toolchain};

/// The IR of one file, read back from its text form.
fn export(toolchain: Toolchain, stage: &str, flags: &str, file: &str) -> Module {
    let driver = if file.ends_with(".f90") { "gfortran" } else { "gcc" };
    let sandbox = sandbox!();
    let mut command = sandbox.primrose("ir --stage");
    let printed =
        command.arg(stage).arg(toolchain.tool(driver)).words(flags).arg(case(file)).succeeds_silently();
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0, "it compiles nothing");
    let module = text::parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    verify(&module).unwrap();
    assert_eq!(module.to_string(), printed);
    module
}

fn body(module: &Module, name: &str) -> String {
    module.display(&module[module.function_named(name).unwrap()]).to_string()
}

#[test]
fn every_construct_lowers_at_every_stage() {
    for toolchain in every_toolchain() {
        for (stage, flags) in
            [("graph", "-fopenmp"), ("ssa", "-O2 -g -fnon-call-exceptions"), ("optimised", "-O3")]
        {
            let flags =
                &if toolchain.is_clang() { flags.replace("-fnon-call-exceptions", "") } else { flags.into() };
            let module = export(toolchain, stage, flags, "constructs.c");
            assert!(module.functions.len() >= if toolchain.is_clang() { 20 } else { 22 });
            let module = export(toolchain, stage, &format!("{flags} -std=c++20"), "constructs.cc");
            assert!(module.to_string().contains(" exception b"));
            if matches!(toolchain, Toolchain::Gcc12 | Toolchain::Gcc16) {
                assert_eq!(export(toolchain, stage, flags, "constructs.f90").functions.len(), 1);
            }
        }
    }
}

#[test]
fn places_tables_and_facts_are_exact() {
    for toolchain in every_toolchain() {
        let module = export(toolchain, "ssa", "", "constructs.c");
        // GCC numbers the names of private variables.
        let symbol = |name: &str| module.lookup(name).or(module.lookup(&format!("{name}.0"))).unwrap();
        let table = |name| module[symbol(name)].global().unwrap().table.as_ref();
        assert_eq!(table("sizes").unwrap().bytes, [1, 2, 0, 0, 9, 0]);
        let entries = table("entries").unwrap();
        assert_eq!(
            [entries.read(64, 16), entries.read(192, 16), entries.read(128, 64)],
            [Some(0x1234), Some(0xfffe), None]
        );
        assert_eq!((table("replaceable"), table("counter")), (None, None));
        assert!(module[module.lookup("maybe").unwrap()].weak);
        // Clang tests for a wide range of labels after the switch.
        let labels = if toolchain.is_clang() { "[7: b" } else { "[-128..-3, 7: b" };
        // Clang's IR has `nonnull` only on a definition, and no edge for `longjmp`.
        let (nonnull, resumed): (&[u32], _) =
            if toolchain.is_clang() { (&[], "escaped \"x\"") } else { (&[1], " abnormal b") };
        assert_eq!(module[symbol("need")].facts().unwrap().nonnull_args, nonnull);
        for (function, parts) in [
            ("fields", &["store [%0, 3, 1], true", "[%0 + %1 * 1 of 6, 16, 8]", "[%0 + %1 * 4, 64, 32]"][..]),
            ("shared", &["32 volatile]", "store [%0, 0, 32 atomic]", "fence"]),
            ("bits", &["popcount i32", "clz i32", "bswap u32"]),
            ("fused", &["fma f64", "floor f64"]),
            ("choose", &[labels, "[default: b"]),
            ("wide", &["170141183460469231731687303715884105728:u128"]),
            ("again", &[resumed]),
        ] {
            let body = body(&module, function);
            parts
                .iter()
                .for_each(|part| assert!(body.contains(part), "{toolchain:?}: no `{part}` in {body}"));
        }
    }
}

#[test]
fn the_users_flags_reach_the_ir() {
    for toolchain in EACH_HOST {
        let flags = "-fwrapv -fno-delete-null-pointer-checks -ffast-math -fPIC";
        for (flags, changed) in [("-O1", false), (flags, true)] {
            let module = export(toolchain, "ssa", flags, "oracles.c");
            let function = &module[module.function_named("sum_grows").unwrap()];
            let overflow = function.returns.as_int().unwrap().overflow;
            assert_eq!(overflow, if changed { Overflow::Wraps } else { Overflow::Undefined });
            assert_eq!([function.semantics.null_is_valid, function.semantics.finite_math], [changed; 2]);
            assert_eq!(module[function.symbol].interposable, changed);
        }
    }
}

#[test]
fn our_ssa_has_the_phis_of_gccs() {
    let phis = |stage| -> Vec<_> {
        let module = export(Toolchain::Gcc16, stage, "", "oracles.c");
        let count = |function: &primrose_ir::Function| {
            function.values.values().filter(|data| matches!(data.op, Op::Phi(_))).count()
        };
        let mut counts: Vec<_> = module
            .functions
            .values()
            .map(|function| (module[function.symbol].name.clone(), count(function)))
            .collect();
        counts.sort();
        counts
    };
    assert_eq!(phis("graph"), phis("ssa"));
}

#[test]
fn optimised_code_shows_its_vectors_and_frequencies() {
    let scale = |flags| {
        let module = export(Toolchain::Gcc16, "optimised", flags, "constructs.c");
        let function = &module[module.function_named("lanes").unwrap()];
        assert!(function.blocks.values().all(|block| block.frequency == Some(1.0)));
        let function = &module[module.function_named("scale").unwrap()];
        let lanes = |ty| if let Type::Vector(vector) = ty { vector.lanes } else { 1 };
        (function.values.values().map(|data| lanes(data.ty)).max(), Signature::of(&module, function))
    };
    let (plain, popcnt, avx2) = (scale("-O3"), scale("-O3 -mpopcnt"), scale("-O3 -mavx2 -fno-trapping-math"));
    assert_eq!(avx2.0, Some(8));
    assert_eq!(plain.1, popcnt.1);
    assert_ne!(plain.1, avx2.1);
}

#[test]
fn clangs_optimised_code_shows_its_vectors_and_assumes_no_overflow_away() {
    for toolchain in Toolchain::NATIVE_CLANG {
        let module = export(toolchain, "optimised", "-O3 -mavx2", "constructs.c");
        assert!(body(&module, "scale").contains("mul <8 x f32>"));
        let mut types =
            module.functions.values().flat_map(|function| function.values.values()).map(|data| data.ty);
        assert!(types.all(|ty| ty.lane().as_int().is_none_or(|int| int.overflow == Overflow::Wraps)));
    }
}

#[test]
fn compile_errors_pass_through() {
    for toolchain in EACH_HOST {
        let sandbox = sandbox!();
        sandbox
            .write("bad.c", "int f(void) { return x; }\n")
            .write("warned.c", "int f(void) { int unused; return 0; }\n");
        assert!(sandbox.primrose("ir").arg(toolchain.cc()).words("-c bad.c").fails().contains("undeclared"));
        assert!(
            sandbox
                .primrose("ir")
                .arg(toolchain.cc())
                .words("-Wall -Werror -c warned.c")
                .fails()
                .contains("unused")
        );
        assert!(
            sandbox.primrose("ranges").arg(toolchain.cc()).words("-E bad.c").succeeds().contains("return x;")
        );
    }
}

#[test]
fn the_files_of_a_real_build_are_left_alone() {
    for toolchain in EACH_HOST {
        let sandbox = sandbox!();
        let outputs = ["a.o", "a.d", "a.gcno", "a.su", "a.ci", "a.dwo", "a.opt.yaml"];
        outputs.iter().for_each(|name| _ = sandbox.write(name, "built"));
        sandbox.write("a.c", "int f(void) { return 1; }\n");
        let own = if toolchain.is_clang() { "-fsave-optimization-record" } else { "-fcallgraph-info" };
        let flags = &format!("-c -MD --coverage -fstack-usage {own} -g -gsplit-dwarf -flto a.c -o a.o");
        assert!(
            sandbox
                .primrose("ranges")
                .arg(toolchain.cc())
                .words(flags)
                .succeeds_silently()
                .contains("f returns [1,1]")
        );
        outputs.iter().for_each(|name| assert_eq!(sandbox.read(name), b"built", "{name}"));
    }
}
