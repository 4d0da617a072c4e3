//! The real programs that we measure on: their files, their flags with hand-written SIMD off, and their
//! workloads. Each has a driver in `workloads/`, which is always built plain.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use primrose_testkit::Run;

use crate::programs;

pub struct Program {
    pub name: &'static str,
    /// Folders whose C files make the library. Each path starts with the name of a source package.
    folders: &'static [&'static str],
    /// Files to leave out, by a part of their name.
    except: &'static [&'static str],
    includes: &'static [&'static str],
    defines: &'static str,
    /// In order: a decoder reads what the encoder before it saved.
    pub workloads: &'static [&'static str],
}

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "flac",
        folders: &["flac/src/libFLAC"],
        except: &["ogg_", "_intrin_"],
        includes: &["flac/include", "flac/src/libFLAC/include"],
        defines: "NDEBUG FLAC__NO_ASM FLAC__HAS_OGG=0 PACKAGE_VERSION=\"1\" HAVE_STDINT_H HAVE_LROUND HAVE_FSEEKO \
                  HAVE_BSWAP16 HAVE_BSWAP32 HAVE_SYS_PARAM_H ENABLE_64_BIT_WORDS=1 CPU_IS_LITTLE_ENDIAN=1",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "opus",
        folders: &["opus/src", "opus/celt", "opus/silk", "opus/silk/float"],
        except: &["_demo", "opus_compare"],
        includes: &["opus/include", "opus/celt", "opus/silk", "opus/silk/float"],
        defines: "OPUS_BUILD VAR_ARRAYS HAVE_LRINT HAVE_LRINTF",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "xxhash",
        folders: &["xxhash"],
        except: &["dispatch"],
        includes: &["xxhash"],
        defines: "XXH_VECTOR=0",
        workloads: &["xxh3"],
    },
    Program {
        name: "zlib",
        folders: &["zlib"],
        except: &[],
        includes: &["zlib"],
        defines: "HAVE_UNISTD_H",
        workloads: &["deflate", "inflate"],
    },
    Program {
        name: "lua",
        folders: &["lua5.4/src"],
        except: &["lua.c", "luac.c"],
        includes: &["lua5.4/src"],
        defines: "LUA_USE_POSIX",
        workloads: &["script"],
    },
    Program {
        name: "speexdsp",
        folders: &["speexdsp/libspeexdsp"],
        except: &["test", "kiss_fft"],
        includes: &["speexdsp/include"],
        defines: "FLOATING_POINT USE_SMALLFT VAR_ARRAYS EXPORT=",
        workloads: &["resample", "echo"],
    },
    Program {
        name: "vorbis",
        folders: &["libvorbis/lib", "libogg/src"],
        except: &["barkmel", "psytune", "tone.c", "vorbisfile", "misc.c"],
        includes: &["libvorbis/include", "libvorbis/lib", "libogg/include"],
        defines: "HAVE_ALLOCA_H",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "gsm",
        folders: &["libgsm/src"],
        except: &["toast", "debug"],
        includes: &["libgsm/inc"],
        defines: "NDEBUG SASR WAV49 NeedFunctionPrototypes=1",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "lame",
        folders: &["lame/libmp3lame", "lame/mpglib"],
        except: &[],
        includes: &["lame/include", "lame/libmp3lame", "lame/mpglib"],
        defines: "NDEBUG STDC_HEADERS HAVE_STDINT_H HAVE_LIMITS_H HAVE_MPGLIB DECODE_ON_THE_FLY ieee754_float32_t=float \
                  TAKEHIRO_IEEE754_HACK USE_FAST_LOG",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "jpeg",
        folders: &["libjpeg-turbo"],
        except: &[
            "jpeg", "rd", "wr", "tj", "test", "transupp", "ext.c", "565.c", "stdhuff", "arith", "jaricom",
        ],
        includes: &["libjpeg-turbo"],
        defines: "NDEBUG",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "wavpack",
        folders: &["wavpack/src"],
        except: &[],
        includes: &["wavpack/include"],
        defines: "NDEBUG HAVE_FSEEKO HAVE___BUILTIN_CLZ",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "theora",
        folders: &["libtheora/lib", "libogg/src"],
        except: &["apiwrapper", "disabled", "cpu.c", "framing"],
        includes: &["libtheora/include", "libogg/include"],
        defines: "NDEBUG",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "twolame",
        folders: &["twolame/libtwolame"],
        except: &[],
        includes: &["twolame/libtwolame"],
        defines: "NDEBUG",
        workloads: &["encode"],
    },
    Program {
        name: "bzip2",
        folders: &["bzip2"],
        except: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
        includes: &["bzip2"],
        defines: "",
        workloads: &["round-trip"],
    },
    Program {
        name: "sqlite",
        folders: &["sqlite"],
        except: &["wasm"],
        includes: &["sqlite"],
        defines: "SQLITE_THREADSAFE=0 SQLITE_OMIT_LOAD_EXTENSION",
        workloads: &["queries"],
    },
];

pub fn program(name: &str) -> Result<&'static Program> {
    PROGRAMS.iter().find(|program| program.name == name).with_context(|| {
        let names: Vec<_> = PROGRAMS.iter().map(|program| program.name).collect();
        format!("there is no program `{name}`; there are {}", names.join(", "))
    })
}

impl Program {
    /// The library's C files, fetched now if need be.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for folder in self.folders {
            for entry in fs::read_dir(locate(folder)?)? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.ends_with(".c") && !self.except.iter().any(|part| name.contains(part)) {
                    files.push(entry.path());
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// The `-I` and `-D` options. The first folder holds the headers that the package's own set-up would write.
    pub fn flags(&self) -> Result<Vec<OsString>> {
        let mut flags = vec!["-I".into(), drivers().join("include").join(self.name).into()];
        for folder in self.includes {
            flags.extend(["-I".into(), locate(folder)?.into()]);
        }
        flags.extend(self.defines.split_whitespace().map(|define| format!("-D{define}").into()));
        Ok(flags)
    }

    /// Completes `compiler`, which has its launcher and `-O` level, to compile the library into `folder`.
    pub fn compile(&self, mut compiler: Command, folder: &Path) -> Result<Command> {
        fs::create_dir_all(folder)?;
        compiler.current_dir(folder).args(["-w", "-c"]).args(self.flags()?).args(self.sources()?);
        Ok(compiler)
    }

    /// The objects that [`Self::compile`] leaves in `folder`.
    pub fn objects(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let object = |source: &PathBuf| Some(folder.join(source.file_name()?).with_extension("o"));
        Ok(self.sources()?.iter().filter_map(object).collect())
    }

    /// Has the plain `compiler` build the driver, and link it with `objects` as `output`.
    pub fn link(&self, mut compiler: Command, objects: &[PathBuf], output: &Path) -> Result<()> {
        compiler.words("-O2 -ffp-contract=off -Wall -Wextra -Werror").args(self.flags()?);
        compiler.arg(drivers().join(self.name).with_extension("c")).args(objects);
        compiler.args(["-lm", "-o"]).arg(output).succeeds();
        Ok(())
    }
}

/// Completes `driver` to do `percent` of a workload's full run, in `folder`, on input made from `seed`.
/// It prints a checksum.
pub fn workload(mut driver: Command, folder: &Path, name: &str, percent: u32, seed: u32) -> Command {
    driver.current_dir(folder).args([name, &percent.to_string(), &seed.to_string()]);
    driver
}

fn drivers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads")
}

fn locate(path: &str) -> Result<PathBuf> {
    let (package, rest) = path.split_once('/').unwrap_or((path, ""));
    Ok(programs::source(package)?.join(rest))
}
