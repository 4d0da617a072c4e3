//! The recipes of `docs/builds.md`, run as they are written, with each tool's default flags.

use std::process::Command;

use primrose_testkit::{Run, Sandbox, external, root, sandbox, text};

/// The block of code at this place under a heading.
fn recipe(heading: &str, place: usize) -> String {
    let manual = text(&std::fs::read(root().join("docs/builds.md")).unwrap());
    let (_, rest) = manual.split_once(&format!("\n## {heading}\n")).expect(heading);
    let block = rest.split("\n## ").next().unwrap().split("```").nth(2 * place + 1).expect(heading);
    block.split_once('\n').unwrap().1.to_owned()
}

/// A sandbox with a copy of the project in `source`.
fn project() -> Sandbox {
    let sandbox = sandbox!();
    let original = root().join("crates/primrose/tests/builds/packaged");
    sandbox.command("cp").arg("-R").arg(original).arg("source").succeeds();
    sandbox
}

fn in_source(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = sandbox.shell(&format!("exec 2>&1; cd source\n{script}"));
    for name in ["CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "DEB_BUILD_OPTIONS"] {
        command.env_remove(name);
    }
    command
}

#[track_caller]
fn assert_ships_a_clone(sandbox: &Sandbox, file: &str) {
    let sections = in_source(sandbox, &format!("readelf -SW {file}")).succeeds();
    assert!(!sections.contains(".symtab"), "{file} is not stripped");
    in_source(sandbox, &format!("primrose clones --require 'scale*' {file}")).succeeds();
}

#[test]
fn cmake_in_a_project_that_turns_lto_on() {
    for (generator, shared, file) in [
        ("Ninja", "OFF", "main"),
        ("Ninja", "ON", "libscale.so"),
        ("Unix Makefiles", "OFF", "main"),
        ("Unix Makefiles", "ON", "libscale.so"),
    ] {
        let sandbox = project();
        sandbox.write("source/build/CMakeCache.txt", format!("BUILD_SHARED_LIBS:BOOL={shared}\n"));
        let script = format!("{}\nbuild/main; strip build/{file}", recipe("CMake", 0));
        let log =
            in_source(&sandbox, &script).env("CMAKE_GENERATOR", generator).env("VERBOSE", "1").succeeds();
        assert!(log.contains("-flto") && !log.contains("primrose:"), "{log}");
        assert_ships_a_clone(&sandbox, &format!("build/{file}"));
    }
}

#[test]
fn cmake_with_no_linker_launcher_is_told_of_it() {
    let script = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release '-DCMAKE_C_COMPILER_LAUNCHER=primrose;multiversion' >log
                  cmake --build build; build/main";
    let log = in_source(&project(), script).succeeds();
    assert_eq!(log.matches("CMAKE_C_LINKER_LAUNCHER").count(), 1, "{log}");
}

#[test]
fn meson_with_lto() {
    let sandbox = project();
    let script =
        "CC='primrose multiversion gcc' meson setup build; ninja -vC build; build/main; strip build/main";
    let log = in_source(&sandbox, script).succeeds();
    assert!(log.contains("-flto") && !log.contains("primrose:"), "{log}");
    assert_ships_a_clone(&sandbox, "build/main");
}

fn wheel(place: usize, backend: &str) {
    let sandbox = project();
    let settings = format!(
        "[build-system]\nrequires = []\nbuild-backend = '{backend}'\n[project]\nname = 'scaling'\nversion = '1'\n"
    );
    sandbox.write("source/pyproject.toml", settings);
    // Pip is to take the backend that is installed, and to leave the network alone.
    let script = format!(
        "PATH=$PYTHON_TOOLS:$PATH; export PIP_NO_BUILD_ISOLATION=0 PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1\n{}
         python -m zipfile -e dist/*.whl unpacked
         cd unpacked; python -c 'import scaling; assert scaling.last(100) == 12545'",
        recipe("Python wheels", place)
    );
    in_source(&sandbox, &script).env("PYTHON_TOOLS", external().join("python/bin")).succeeds();
    assert_ships_a_clone(&sandbox, "unpacked/scaling*.so");
}

#[test]
fn a_wheel_by_setuptools() {
    wheel(0, "setuptools.build_meta");
}

#[test]
fn a_wheel_by_scikit_build_core() {
    wheel(1, "scikit_build_core.build");
}

/// `others` are the build files to remove, so that debhelper picks the one that is left.
fn debian_package(place: usize, others: &str, options: &str) -> String {
    let sandbox = project();
    sandbox.write("source/debian/rules", recipe("Debian packages", place));
    let script = format!(
        "rm setup.py {others}; chmod +x debian/rules; dpkg-buildpackage -b --no-sign
         dpkg-deb -x ../scaling_1_*.deb unpacked; unpacked/usr/bin/main"
    );
    let log = in_source(&sandbox, &script).env("DEB_BUILD_MAINT_OPTIONS", options).succeeds();
    assert!(log.contains(" -O2 ") && !log.contains("primrose:"), "{log}");
    assert_ships_a_clone(&sandbox, "unpacked/usr/bin/main");
    log
}

#[test]
fn a_debian_package_by_make() {
    assert!(!debian_package(0, "CMakeLists.txt meson.build", "").contains("-flto"));
    assert!(debian_package(0, "CMakeLists.txt meson.build", "optimize=+lto").contains("-flto"));
}

#[test]
fn a_debian_package_by_meson() {
    assert!(debian_package(0, "CMakeLists.txt Makefile", "").contains("meson setup"));
}

#[test]
fn a_debian_package_by_cmake() {
    assert!(debian_package(1, "Makefile meson.build", "optimize=+lto").contains("-ffat-lto-objects"));
}
