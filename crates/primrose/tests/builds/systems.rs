//! Make, autotools with libtool, CMake and Meson, in and out of the tree.

use primrose_testkit::{Run, text};

use crate::{LAUNCHERS, Project};

/// Each launcher with a build folder. A test that is slow takes the first two.
const PLACES: [(&str, &str); 4] =
    [("multiversion", "source"), ("cover", "build"), ("multiversion", "build"), ("cover", "source")];

/// What the probes of `configure` find, when it runs in `folder` with these words before the compilers.
fn answers(project: &Project, front: &str, folder: &str, configure: &str) -> String {
    project.build(front, &format!("mkdir -p {folder}; cd {folder}; {configure}")).succeeds();
    project.assert_no_coverage_data();
    text(&project.0.read(format!("{folder}/answers.h")))
}

#[test]
fn the_probe_for_versions_would_pass_through_primrose() {
    let project = Project::new();
    project.build("", "$CC source/versions.c").fails();
    project.build("primrose multiversion", "$CC source/versions.c").succeeds();
}

#[test]
fn make() {
    for (launcher, folder) in PLACES {
        let project = Project::new();
        let script = format!("mkdir -p {folder}; cd {folder}; make -f ../source/plain.mk");
        project.build(&format!("primrose {launcher}"), &script).succeeds_silently();
        project.assert_built(launcher, &format!("{folder}/libkernel.a"));
    }
}

#[test]
fn a_configure_script_of_its_own_kind() {
    let project = Project::new();
    let script = "#!/bin/sh\necho 'int main(void) { return 0; }' > try$$.c\n($CC try$$.c -o try) && ./try\n";
    project.0.write("configure", script);
    project.build("primrose cover", "chmod +x configure; ./configure; bash configure").succeeds_silently();
    project.assert_no_coverage_data();
    // A target of that name is no such script.
    project.0.write("Makefile", "configure: source/lib/kernel.o\n");
    project.build("primrose cover", "make configure").succeeds();
    assert_eq!(project.coverage()["functions"].as_array().unwrap().len(), 2);
}

#[test]
fn autotools_with_libtool() {
    let plain = Project::new();
    plain.shell("autoreconf --install source").succeeds();
    let generated = || {
        let project = Project::new();
        project.shell("cp -a \"$0\" .").arg(plain.0.path("source")).succeeds();
        project
    };
    let expected = answers(&plain, "", "build", "../source/configure");
    for (launcher, folder) in &PLACES[..2] {
        let project = generated();
        let options =
            if *launcher == "cover" { "--method automaton" } else { "--targets x86-64-v3,x86-64-v4" };
        let configure = format!("../source/configure --prefix={}", project.0.path("installed").display());
        assert_eq!(
            answers(&project, &format!("primrose {launcher} {options}"), folder, &configure),
            expected
        );
        let log = project.shell(&format!("make -C {folder} check untagged install 2>&1")).succeeds();
        assert!(log.contains("libtool: relink: primrose"), "{log}");
        project.shell("installed/bin/program").succeeds_silently();
        for library in ["installed/lib/libkernel.so", "installed/lib/libkernel.a"] {
            project.assert_built(launcher, library);
        }
    }
    // A tree that was configured plainly takes a launcher too.
    plain.shell("make -C build check CC='primrose cover gcc' CXX='primrose cover g++'").succeeds();
    plain.assert_built("cover", "");
}

#[test]
fn cmake_with_the_launcher_in_cc() {
    let expected = answers(&Project::new(), "", "build", "cmake ../source");
    for (launcher, folder) in &PLACES[..2] {
        let project = Project::new();
        assert_eq!(answers(&project, &format!("primrose {launcher}"), folder, "cmake ../source"), expected);
        project.shell(&format!("cd {folder}; make; ctest")).succeeds_silently();
        project.assert_built(launcher, &format!("{folder}/libkernel.so"));
    }
}

#[test]
fn cmake_with_compiler_launchers() {
    for (launcher, folder) in &PLACES[2..] {
        let project = Project::new();
        // Set like this, the launchers reach the probes as well.
        let configure = format!(
            "export CMAKE_C_COMPILER_LAUNCHER='primrose;{launcher};ccache' CMAKE_CXX_COMPILER_LAUNCHER='primrose;{launcher}'
             cmake -G Ninja ../source"
        );
        assert!(answers(&project, "", folder, &configure).ends_with(" 1 YES 8 FALSE"));
        project.shell(&format!("cd {folder}; ninja; ctest")).succeeds_silently();
        project.assert_built(launcher, &format!("{folder}/libkernel.so"));
    }
}

#[test]
fn meson() {
    let expected = answers(&Project::new(), "", "build", "meson setup ../source");
    // Meson takes a leading `ccache` off CC, and puts it back in front of each compile.
    for (front, launcher, folder) in [("", "cover", "build"), ("ccache", "multiversion", "source/build")] {
        let project = Project::new();
        let configure = format!("meson setup {}", project.0.path("source").display());
        assert_eq!(answers(&project, &format!("{front} primrose {launcher}"), folder, &configure), expected);
        project.shell(&format!("meson test -C {folder}")).succeeds_silently();
        project.assert_built(launcher, &format!("{folder}/libkernel.so"));
    }
}

#[test]
fn a_script_stands_in_where_a_compiler_must_be_one_word() {
    for launcher in LAUNCHERS {
        let project = Project::new();
        for name in ["gcc", "g++"] {
            let script = format!("#!/bin/sh\nexec primrose {launcher} /usr/bin/{name} \"$@\"\n");
            project.0.write(format!("shims/{name}"), script);
        }
        let mut make = project.build("", "chmod +x shims/*; PATH=$PWD/shims:$PATH; make -f source/plain.mk");
        if launcher == "cover" {
            // The plugin is then built by the script named `g++`, which must not wait for that very plugin.
            make.env("PRIMROSE_CACHE", project.0.path("cold"));
        }
        make.succeeds_silently();
        project.assert_built(launcher, "libkernel.a");
        assert!(project.shell("primrose cover shims/gcc -c source/lib/kernel.c").fails().contains("twice"));
    }
}

#[test]
fn forms_that_cannot_work_name_one_that_does() {
    let project = Project::new();
    for (front, cure) in [
        ("primrose", "CMAKE_C_COMPILER_LAUNCHER"),
        ("primrose cover ccache", "name the compiler"),
        ("primrose cover primrose multiversion gcc", "name it once"),
        ("primrose cover distcc gcc", "leave it out"),
        ("primrose multiversion env A=1 gcc", "not a working GCC"),
    ] {
        let messages = project.shell(&format!("{front} -o kernel.o -c source/lib/kernel.c")).fails();
        assert!(messages.contains(cure), "{front}: {messages}");
    }
}

#[test]
fn a_disabled_launcher_gives_the_plain_object() {
    let project = Project::new();
    project.shell("gcc -O3 -c source/lib/kernel.c -o plain.o").succeeds();
    for launcher in LAUNCHERS {
        project
            .shell(&format!("PRIMROSE_DISABLE=1 primrose {launcher} gcc -O3 -c source/lib/kernel.c"))
            .succeeds();
        assert!(project.0.read("kernel.o") == project.0.read("plain.o"));
    }
    project.assert_no_coverage_data();
}

#[test]
fn clang_under_make_and_cmake() {
    let project = Project::new();
    let script =
        "CC='primrose multiversion clang-19' CXX='primrose multiversion clang++-19' make -f source/plain.mk";
    project.shell(script).succeeds_silently();
    project.assert_built("multiversion", "libkernel.a");
    let script = "export CC=clang-22 CXX=clang++-22 LDFLAGS=-fuse-ld=lld
        export CMAKE_C_COMPILER_LAUNCHER='primrose;multiversion' CMAKE_CXX_COMPILER_LAUNCHER='primrose;multiversion'
        CFLAGS='-O2 -flto=thin' cmake -S source -B build; cmake --build build; build/program";
    project.shell(script).succeeds();
    project.assert_built("multiversion", "build/libkernel.so");
}
