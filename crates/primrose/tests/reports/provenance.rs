use primrose_testkit::{Run, Toolchain, root, sandbox, text};
use serde_json::json;

use crate::list;

#[test]
fn reports_name_the_tools_the_flags_and_the_sources() {
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        let sandbox = sandbox!();
        sandbox.write("a.c", "#include \"a.h\"\nint main(void) { return LEVEL; }\n").write("a.h", "");
        let compile = |more: &str| {
            let mut command = sandbox.primrose("cover");
            command.arg(toolchain.cc()).words("-O1 -std=c11 -DLEVEL=3 -U NDEBUG -fwrapv -c a.c -o a.o");
            command.words(more).succeeds_silently();
            sandbox.read("a.o")
        };
        let objects = [
            compile(
                "-DBUILT=20240101 -DHOME=/home/one -I/home/one -ffile-prefix-map=/home/one=. -frandom-seed=1",
            ),
            compile(
                "-DBUILT=20250202 -DHOME=/home/two -Wall -MD -MT -fmine -pipe -fdiagnostics-color=always",
            ),
        ];
        assert!(objects[0] == objects[1]);

        sandbox.write("a.h", "\n");
        let report = sandbox.primrose("paths --json").json();
        let (provenance, version) = (&report["provenance"], env!("CARGO_PKG_VERSION"));
        let [build] = list(&provenance["builds"]) else { panic!("{provenance}") };
        let banner = sandbox.command(toolchain.cc()).arg("--version").succeeds();
        let compiler = format!("GCC {}", banner.lines().next().unwrap().split_once(' ').unwrap().1);
        assert_eq!(
            [&provenance["primrose"], &build["primrose"], &build["compiler"]],
            [version, version, &compiler]
        );
        let flags = ["-O1", "-std=c11", "-DLEVEL=3", "-UNDEBUG", "-fwrapv", "-DBUILT=…", "-DHOME=…"];
        assert_eq!(list(&build["flags"])[..flags.len()], flags);
        assert_eq!(build["files"], json!(["a.c"]));
        // XXH3's published hash of no bytes.
        assert_eq!(
            provenance["sources"][1],
            json!({"file": "a.h", "xxh3": "2d06800538d394c2", "current": false})
        );
        assert_eq!(provenance["sources"][0]["current"], true);

        let markdown = sandbox.primrose("paths --markdown -").succeeds();
        for part in [&compiler, &flags.join(" "), "2d06800538d394c2  a.h  (missing or changed)", version] {
            assert!(markdown.contains(part), "{part}: {markdown}");
        }
    }
}

#[test]
fn released_data_has_its_sources_and_no_compiler() {
    let data = root().join("crates/coverage/tests/version_1/bitset");
    let report = sandbox!().primrose("paths --json --data").arg(data).json();
    let [build] = list(&report["provenance"]["builds"]) else { panic!("{report}") };
    assert!(build.get("compiler").is_none() && list(&build["files"]).len() == 2);
    assert!(list(&report["provenance"]["sources"]).iter().all(|source| source["xxh3"].is_string()));
    assert_eq!(report["tests"], json!([]));
}

#[test]
fn a_report_has_the_options_that_bear_on_its_figures() {
    let sandbox = crate::tested_parser();
    let options =
        ["--exclude=<b>", "--exclude-function=main", "--no-markers", "--assume-defined", "--effort=9"];
    let report = sandbox.primrose("paths --json --html report --markdown out.md").args(options).json();
    assert_eq!(report["provenance"]["options"], json!(options));
    assert!(text(&sandbox.read("out.md")).contains(&options.join(" ")));
    assert!(text(&sandbox.read("report/pages/about.html")).contains("<code>--exclude=&lt;b&gt;</code>"));
}
