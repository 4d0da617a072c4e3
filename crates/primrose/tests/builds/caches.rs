//! ccache in each order that people write it.

use primrose_testkit::{Run, text};

use crate::{LAUNCHERS, Project};

const MAKE: &str = "make -f source/plain.mk";
const CLEAN: &str = "rm -rf lib tool libkernel.a program .primrose";
const COMPILE: &str = "gcc -O3 -c source/lib/kernel.c";

impl Project {
    /// Runs a script, and gives the number of ccache's hits in it.
    #[track_caller]
    fn hits(&self, front: &str, script: &str) -> u32 {
        self.build(front, &format!("ccache --zero-stats; {script}")).succeeds_silently();
        let statistics = self.shell("ccache --print-stats").succeeds();
        let counts = statistics.lines().filter_map(|line| line.split_once("_cache_hit\t"));
        counts.map(|(_, count)| count.parse::<u32>().unwrap()).sum()
    }
}

#[test]
fn a_hit_gives_the_program_and_the_report_of_a_miss() {
    for launcher in LAUNCHERS {
        for (setting, wrapper) in [
            ("", "ccache"),
            ("export CCACHE_NODIRECT=1;", "ccache"),
            ("export CCACHE_DEPEND=1 CCACHE_HARDLINK=1 CCACHE_BASEDIR=$PWD;", "ccache"),
            ("PATH=/usr/lib/ccache:$PATH;", ""),
            ("PATH=/usr/lib/ccache:$PATH;", "ccache"),
        ] {
            let (project, front) = (Project::new(), format!("primrose {launcher} {wrapper}"));
            let builds = [0, 3].map(|hits| {
                assert_eq!(
                    project.hits(&front, &format!("{CLEAN}; {setting} {MAKE}")),
                    hits,
                    "{setting} {front}"
                );
                project.assert_built(launcher, "program");
                (project.0.read("program"), (launcher == "cover").then(|| project.coverage()))
            });
            assert!(builds[0] == builds[1], "{setting} {front}");
        }
    }
}

#[test]
fn a_hit_registers_functions_that_never_run_in_the_new_data_folder() {
    let project = Project::new();
    let reports = [("first", 0), ("second", 1)].map(|(folder, hits)| {
        assert_eq!(
            project.hits("", &format!("PRIMROSE_DATA={folder} primrose cover ccache {COMPILE}")),
            hits
        );
        project.0.primrose("paths --json --data").arg(folder).json()
    });
    assert_eq!(reports[0], reports[1]);
    assert_eq!(reports[1]["functions"].as_array().unwrap().len(), 2);
}

#[test]
fn an_edited_comment_gives_the_object_of_a_fresh_compile() {
    for file in ["kernel.c", "kernel.h"] {
        let project = Project::new();
        project.hits("", &format!("primrose cover ccache {COMPILE}"));
        let edit = format!(
            "sed -i '$s|$| /* LCOV_EXCL_LINE */|' source/lib/{file}; touch -d yesterday source/lib/*"
        );
        project.hits("", &format!("{edit}; primrose cover {COMPILE} -o fresh.o"));
        for _ in 0..2 {
            project.hits("", &format!("primrose cover ccache {COMPILE}"));
            assert!(project.0.read("kernel.o") == project.0.read("fresh.o"), "{file}");
        }
    }
}

#[test]
fn another_option_profile_or_primrose_is_a_miss() {
    let project = Project::new();
    project.shell("mkdir own; cp \"$(command -v primrose)\" own; primrose multiversion --keep-all gcc -O3 -Isource/lib \
                   source/lib/kernel.c -x c - -o spin <<END
#include \"kernel.h\"
int to[999], from[999];
int main(void) { for (int i = 0; i < 200000; i++) scale(to, from, i, 999); }
END
own/primrose profile --rounds 2 -o first ./spin; own/primrose profile --rounds 3 -o second ./spin").succeeds();
    assert_ne!(text(&project.0.read("first")), text(&project.0.read("second")));
    for front in [
        "",
        "own/primrose multiversion",
        "own/primrose multiversion --targets avx2",
        "own/primrose multiversion --relaxed-float",
        "cp first profile; own/primrose multiversion --profile profile",
        "cp second profile; own/primrose multiversion --profile profile",
        "own/primrose cover",
        "own/primrose cover --method automaton",
        "own/primrose cover --system-headers",
        "touch -d tomorrow own/primrose; own/primrose cover",
    ] {
        assert_eq!(project.hits("", &format!("{front} ccache {COMPILE}")), 0, "{front}");
        let again = front.rsplit(';').next().unwrap();
        assert_eq!(project.hits("", &format!("{again} ccache {COMPILE}")), 1, "{front}");
    }
}

#[test]
fn in_front_of_primrose_ccache_keeps_nothing() {
    for launcher in LAUNCHERS {
        let project = Project::new();
        for _ in 0..2 {
            assert_eq!(project.hits(&format!("ccache primrose {launcher}"), &format!("{CLEAN}; {MAKE}")), 0);
            project.assert_built(launcher, "program");
        }
        project.0.write("raw.s", "nop\n");
        project.hits("", &format!("ccache primrose {launcher} gcc -c raw.s"));
        // In this mode, ccache cannot be made to step aside.
        let messages =
            project.shell(&format!("CCACHE_DEPEND=1 ccache primrose {launcher} {COMPILE} -MD")).fails();
        assert!(messages.contains("`primrose cover ccache gcc`"), "{messages}");
    }
}

#[test]
fn mesons_own_ccache_keeps_nothing_from_a_script_that_calls_primrose() {
    let project = Project::new();
    // Without `exec`, a shell stays between ccache and primrose.
    for (name, compiler) in [("cc", "gcc"), ("c++", "g++")] {
        project.0.write(
            format!("shims/{name}"),
            format!("#!/bin/sh\nprimrose cover /usr/bin/{compiler} \"$@\"\n"),
        );
    }
    let setting = "unset CC CXX; PATH=$PWD/shims:$PATH";
    project.hits("", &format!("chmod +x shims/*; {setting}; meson setup build source"));
    assert!(text(&project.0.read("build/build.ninja")).contains("ccache cc"));
    for _ in 0..2 {
        let rebuild = format!("{setting}; rm -rf build/.primrose; ninja -C build clean; meson test -C build");
        assert_eq!(project.hits("", &rebuild), 0);
        project.assert_built("cover", "");
    }
}

#[test]
fn a_hit_is_registered_however_the_call_is_spelled() {
    let project = Project::new();
    project
        .0
        .write("outer", "-O1 @inner\r\n")
        .write("inner", "'-c' \"source/lib/kernel.c\" -o 'my k'\\ 1.o\r\n");
    project.0.write("shim", "#!/bin/sh\nexec ccache gcc \"$@\"\n").shell("chmod +x shim").succeeds();
    for (call, output, hits) in [
        ("ccache gcc @outer", "my k 1.o", 1),
        ("ccache gcc -O2 -c source/lib/kernel.c -ojoined.o -MD -MT -other", "joined.o", 1),
        ("./shim -O3 -c source/lib/kernel.c", "kernel.o", 1),
        ("ccache gcc -S source/lib/kernel.c", "kernel.s", 0),
    ] {
        project.hits("", &format!("rm -rf first second; PRIMROSE_DATA=first primrose cover {call}"));
        assert_eq!(project.hits("", &format!("PRIMROSE_DATA=second primrose cover {call}")), hits, "{call}");
        assert!(!text(&project.0.read(output)).contains("/first"), "{call}");
        project.0.primrose("paths --data second").succeeds();
    }
}

#[test]
fn as_ccaches_prefix_primrose_names_the_form_that_works() {
    let project = Project::new();
    project.0.write("main.c", "int main(void) {}\n");
    for launcher in LAUNCHERS {
        project.0.write("prefix", format!("#!/bin/sh\nexec primrose {launcher} \"$@\"\n"));
        project.shell("chmod +x prefix").succeeds();
        for setting in
            ["CCACHE_PREFIX=$PWD/prefix", "CCACHE_PREFIX=primrose", "ccache -o prefix_command=$PWD/prefix;"]
        {
            for arguments in ["-c main.c", "main.c"] {
                let messages = project.shell(&format!("{setting} ccache gcc {arguments}")).fails();
                assert!(
                    messages.contains(&format!("`primrose {launcher} ccache gcc`")),
                    "{setting}: {messages}"
                );
            }
        }
        project
            .shell(&format!("CCACHE_PREFIX=nice ccache primrose {launcher} gcc main.c"))
            .succeeds_silently();
    }
}

#[test]
fn a_hit_gives_the_clones_of_clang() {
    let project = Project::new();
    let objects = [("", 0), ("", 1), ("--targets avx2", 0)].map(|(options, hits)| {
        let script = format!("primrose multiversion {options} ccache clang-22 -O2 -c source/lib/kernel.c");
        assert_eq!(project.hits("", &script), hits);
        project.assert_built("multiversion", "kernel.o");
        project.0.read("kernel.o")
    });
    assert!(objects[0] == objects[1] && objects[0] != objects[2]);
}
