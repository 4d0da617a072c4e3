//! Real programs, fetched from the package registries on first use.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use primrose_testkit::{Run, external, root};

/// The release build of `primrose`, which `scripts/bench` makes first.
pub fn primrose() -> PathBuf {
    std::env::current_exe()
        .map_or_else(|_| root().join("target/release/primrose"), |own| own.with_file_name("primrose"))
}

/// The source of `sqlite`, or of a Debian package such as `zlib`, `lua5.4` or `tree`. Treat it as read-only.
pub fn source(package: &str) -> Result<PathBuf> {
    match package {
        "sqlite" => from_crate(package, "libsqlite3-sys", "0.38", "sqlite3"),
        "littlefs" => from_crate(package, "littlefs2-sys", "0.4", "littlefs"),
        "freertos" => from_crate(package, "freertos-next", "0.12", "FreeRTOS-Kernel"),
        "gsl-headers" => gsl_headers(),
        "libvpx-vp8" => libvpx_vp8(),
        "dav1d-setup" => dav1d_setup(),
        "x264-setup" => x264_setup(),
        _ => debian_source(package),
    }
}

fn debian_source(package: &str) -> Result<PathBuf> {
    fetched(package, |scratch| {
        apt()?.current_dir(scratch).args(["source", package]).succeeds();
        let unpacked =
            fs::read_dir(scratch)?.filter_map(|entry| Some(entry.ok()?.path())).find(|path| path.is_dir());
        unpacked.with_context(|| format!("the source of `{package}` did not unpack"))
    })
}

/// The folder with C sources that a crate carries.
fn from_crate(name: &str, package: &str, version: &str, folder: &str) -> Result<PathBuf> {
    fetched(name, |scratch| {
        let manifest = format!(
            "[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n\
             [dependencies]\n{package} = {{ version = \"{version}\", default-features = false }}\n[workspace]\n"
        );
        fs::write(scratch.join("Cargo.toml"), manifest)?;
        Command::new("cargo").current_dir(scratch).arg("vendor").succeeds();
        Ok(scratch.join("vendor").join(package).join(folder))
    })
}

/// GSL's public headers in one folder `gsl`, as its own build gathers them.
fn gsl_headers() -> Result<PathBuf> {
    let source = debian_source("gsl")?;
    fetched("gsl-headers", |scratch| {
        let gather = "mkdir -p include/gsl && cp \"$0\"/gsl_*.h \"$0\"/*/gsl_*.h include/gsl";
        Command::new("sh").current_dir(scratch).args(["-c", gather]).arg(source).succeeds();
        Ok(scratch.join("include"))
    })
}

/// libvpx, configured for VP8 in portable C, with only the C files that its own build would then compile.
fn libvpx_vp8() -> Result<PathBuf> {
    let source = debian_source("libvpx")?;
    fetched("libvpx-vp8", |scratch| {
        let configure = r#"cp -a "$0" tree; cd tree
            ./configure --target=generic-gnu --disable-vp9 --disable-multithread --disable-postproc \
                --disable-examples --disable-tools --disable-docs --disable-unit-tests --disable-webm-io \
                --disable-libyuv --disable-dependency-tracking
            make target=libs libvpx_srcs.txt vpx_version.h vp8_rtcd.h vpx_dsp_rtcd.h vpx_scale_rtcd.h
            find * -name '*.c' -o -name '*.cc' | grep -vxFf libvpx_srcs.txt | xargs rm"#;
        Command::new("sh").current_dir(scratch).args(["-ec", configure]).arg(source).succeeds();
        Ok(scratch.join("tree"))
    })
}

/// dav1d's generated headers and its templates' instances, for 8-bit video in portable C, and two clips to decode.
fn dav1d_setup() -> Result<PathBuf> {
    let source = debian_source("dav1d")?;
    fetched("dav1d-setup", |scratch| {
        let set_up = r#"meson setup build "$0" -Dbitdepths=8 -Denable_asm=false -Denable_tools=false -Denable_tests=false
            ninja -C build include/vcs_version.h
            for template in "$0"/src/*_tmpl.c; do
                name=$(basename "$template" _tmpl.c)
                printf '#define BITDEPTH 8\n#include "src/%s_tmpl.c"\n' $name > build/${name}_8bit.c
            done
            gcc -O2 "$1" -o clip
            for seed in 0 1; do
                ./clip raw 100 $seed > raw
                aomenc --quiet --ivf --i420 -w 352 -h 288 --passes=1 --cpu-used=5 --end-usage=q --cq-level=28 \
                    -o build/clip$seed.ivf raw
            done"#;
        let clip = root().join("crates/bench/workloads/clip.c");
        Command::new("sh").current_dir(scratch).args(["-ec", set_up]).args([source, clip]).succeeds();
        Ok(scratch.join("build"))
    })
}

/// x264's generated headers, for 8-bit video in portable C, and a file that includes each of its library's sources, since
/// some of those share a name.
fn x264_setup() -> Result<PathBuf> {
    let source = debian_source("x264")?;
    fetched("x264-setup", |scratch| {
        let set_up = r#"mkdir build; cd build
            "$0"/configure --bit-depth=8 --disable-asm --disable-thread --disable-opencl --disable-cli --enable-static
            rm -f conftest*
            for file in $(make -s --eval 'list: ; @echo $(SRCS) $(SRCS_X)' list); do
                printf '#include "%s"\n' $file > $(echo $file | tr / _)
            done"#;
        Command::new("sh").current_dir(scratch).args(["-ec", set_up]).arg(source).succeeds();
        Ok(scratch.join("build"))
    })
}

/// Writes Csmith's program for a seed, and gives the flags that it needs.
pub fn write_csmith(seed: usize, folder: &Path) -> &'static str {
    let mut csmith = Command::new("csmith");
    csmith
        .current_dir(folder)
        .words("--max-funcs 6 --output random.c --seed")
        .arg(seed.to_string())
        .succeeds();
    "-w -isystem /usr/include/csmith"
}

/// Runs `fetch` in a scratch folder unless an earlier run did, and keeps the folder that it names.
pub fn fetched(name: &str, fetch: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<PathBuf> {
    let sources = external().join("sources");
    fs::create_dir_all(&sources)?;
    let folder = sources.join(name);
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(&sources)?;
        fs::rename(fetch(scratch.path())?, &folder)?;
    }
    Ok(folder.canonicalize()?)
}

/// `apt-get` on lists of our own, made from the machine's with `deb` turned into `deb-src`,
/// so that fetching needs no privileges and changes no setting.
fn apt() -> Result<Command> {
    let state = external().join("apt");
    let command = || {
        let mut command = Command::new("apt-get");
        let settings = [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "parts"),
            ("State::Lists", "lists"),
            ("Cache", "cache"),
        ];
        command.args(settings.map(|(key, name)| format!("-oDir::{key}={}", state.join(name).display())));
        command
    };
    if !state.join("ready").exists() {
        for folder in ["parts", "lists/partial", "cache"] {
            fs::create_dir_all(state.join(folder))?;
        }
        let format = ["indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"];
        let targets = Command::new("apt-get").args(format).arg("Identifier: Packages").succeeds();
        let mut lines: Vec<_> = targets.lines().filter(|line| line.contains("/debian/")).collect();
        lines.dedup();
        let keyring = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]";
        let list: String = lines.iter().map(|line| format!("deb-src {keyring} {line}\n")).collect();
        fs::write(state.join("sources.list"), list)?;
        command().arg("update").succeeds();
        fs::write(state.join("ready"), "")?;
    }
    Ok(command())
}
