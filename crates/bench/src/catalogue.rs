//! The real programs that we measure on: their files, their flags with hand-written SIMD off, and their
//! workloads. Each has a driver in `workloads/`, which is always built plain.

use std::ffi::OsString;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use primrose_testkit::Run;

use crate::programs;

/// What a program may be used for when multiversioning is measured.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Tuning,
    /// Nothing is tuned on it or fitted to it, so its figures show what a new library can expect.
    /// Each was picked before primrose had run on it.
    SetAside,
    /// Measured only when it is named: it is here for the other commands.
    Extra,
}

pub struct Program {
    pub name: &'static str,
    pub role: Role,
    /// Folders whose C and C++ files make the library. Each path starts with the name of a source package.
    folders: &'static [&'static str],
    /// Files to leave out, by a part of their name.
    except: &'static [&'static str],
    includes: &'static [&'static str],
    defines: &'static str,
    /// Options of the package's own build that change what its code means, and any that turn intrinsics off.
    options: &'static str,
    /// In order: a decoder reads what the encoder before it saved.
    pub workloads: &'static [&'static str],
}

const USUAL: Program = Program {
    name: "",
    role: Role::Tuning,
    folders: &[],
    except: &[],
    includes: &[],
    defines: "",
    options: "",
    workloads: &[],
};

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "flac",
        folders: &["flac/src/libFLAC"],
        except: &["ogg_", "_intrin_"],
        includes: &["flac/include", "flac/src/libFLAC/include"],
        defines: "NDEBUG FLAC__NO_ASM FLAC__HAS_OGG=0 PACKAGE_VERSION=\"1\" HAVE_STDINT_H HAVE_LROUND HAVE_FSEEKO \
                  HAVE_BSWAP16 HAVE_BSWAP32 HAVE_SYS_PARAM_H ENABLE_64_BIT_WORDS=1 CPU_IS_LITTLE_ENDIAN=1",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "opus",
        folders: &["opus/src", "opus/celt", "opus/silk", "opus/silk/float"],
        except: &["_demo", "opus_compare"],
        includes: &["opus/include", "opus/celt", "opus/silk", "opus/silk/float"],
        defines: "OPUS_BUILD VAR_ARRAYS HAVE_LRINT HAVE_LRINTF",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "xxhash",
        folders: &["xxhash"],
        except: &["dispatch"],
        includes: &["xxhash"],
        defines: "XXH_VECTOR=0",
        workloads: &["xxh3"],
        ..USUAL
    },
    Program {
        name: "zlib",
        folders: &["zlib"],
        includes: &["zlib"],
        defines: "HAVE_UNISTD_H",
        workloads: &["deflate", "inflate"],
        ..USUAL
    },
    Program {
        name: "lua",
        folders: &["lua5.4/src"],
        except: &["lua.c", "luac.c"],
        includes: &["lua5.4/src"],
        defines: "LUA_USE_POSIX",
        workloads: &["script"],
        ..USUAL
    },
    Program {
        name: "speexdsp",
        folders: &["speexdsp/libspeexdsp"],
        except: &["test", "kiss_fft"],
        includes: &["speexdsp/include"],
        defines: "FLOATING_POINT USE_SMALLFT VAR_ARRAYS EXPORT=",
        workloads: &["resample", "echo"],
        ..USUAL
    },
    Program {
        name: "vorbis",
        folders: &["libvorbis/lib", "libogg/src"],
        except: &["barkmel", "psytune", "tone.c", "vorbisfile", "misc.c"],
        includes: &["libvorbis/include", "libvorbis/lib", "libogg/include"],
        defines: "HAVE_ALLOCA_H",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "gsm",
        folders: &["libgsm/src"],
        except: &["toast", "debug"],
        includes: &["libgsm/inc"],
        defines: "NDEBUG SASR WAV49 NeedFunctionPrototypes=1",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "lame",
        folders: &["lame/libmp3lame", "lame/mpglib"],
        includes: &["lame/include", "lame/libmp3lame", "lame/mpglib"],
        defines: "NDEBUG STDC_HEADERS HAVE_STDINT_H HAVE_LIMITS_H HAVE_MPGLIB DECODE_ON_THE_FLY ieee754_float32_t=float \
                  TAKEHIRO_IEEE754_HACK USE_FAST_LOG",
        workloads: &["encode", "decode"],
        ..USUAL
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
        ..USUAL
    },
    Program {
        name: "wavpack",
        folders: &["wavpack/src"],
        includes: &["wavpack/include"],
        defines: "NDEBUG HAVE_FSEEKO HAVE___BUILTIN_CLZ",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "theora",
        folders: &["libtheora/lib", "libogg/src"],
        except: &["apiwrapper", "disabled", "cpu.c", "framing"],
        includes: &["libtheora/include", "libogg/include"],
        defines: "NDEBUG",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "twolame",
        folders: &["twolame/libtwolame"],
        includes: &["twolame/libtwolame"],
        defines: "NDEBUG",
        workloads: &["encode"],
        ..USUAL
    },
    Program {
        name: "openjpeg",
        role: Role::SetAside,
        folders: &["openjpeg2/src/lib/openjp2"],
        except: &["bench_", "test_", "generate", "_manager"],
        includes: &["openjpeg2/src/lib/openjp2"],
        defines: "NDEBUG",
        options: "-U__SSE__ -U__SSE2__ -U__SSSE3__ -U__SSE4_1__ -U__AVX2__",
        workloads: &["encode", "decode"],
    },
    Program {
        name: "pixman",
        role: Role::SetAside,
        folders: &["pixman/pixman"],
        except: &["arm-", "mips-", "mmx", "sse", "vmx", "region.c"],
        includes: &["pixman/pixman"],
        defines: "PACKAGE=pixman TLS=__thread HAVE_BUILTIN_CLZ TOOLCHAIN_SUPPORTS_ATTRIBUTE_CONSTRUCTOR SIZEOF_LONG=8",
        options: "-fno-strict-aliasing",
        workloads: &["composite", "scale"],
    },
    Program {
        name: "lcms",
        folders: &["lcms2/src"],
        includes: &["lcms2/include"],
        defines: "NDEBUG CMS_NO_PTHREADS HAVE_GMTIME_R",
        workloads: &["transform"],
        ..USUAL
    },
    Program {
        name: "gsl",
        folders: &["gsl/cblas"],
        except: &["test", "hypot"],
        includes: &["gsl-headers"],
        defines: "HAVE_INLINE",
        workloads: &["multiply", "solve"],
        ..USUAL
    },
    Program {
        name: "samplerate",
        folders: &["libsamplerate/src"],
        includes: &["libsamplerate/include"],
        defines: "PACKAGE=\"1\" VERSION=\"1\" HAVE_STDBOOL_H ENABLE_SINC_MEDIUM_CONVERTER CPU_CLIPS_NEGATIVE=0 \
                  CPU_CLIPS_POSITIVE=0",
        workloads: &["resample"],
        ..USUAL
    },
    Program {
        name: "soxr",
        folders: &["libsoxr/src"],
        except: &["s.c", "avfft", "pffft", "util", "cr-core", "fft4g.c", "lsr"],
        includes: &["libsoxr/src"],
        defines: "NDEBUG SOXR_LIB",
        workloads: &["resample"],
        ..USUAL
    },
    Program {
        name: "webp",
        folders: &[
            "libwebp/src/dec",
            "libwebp/src/enc",
            "libwebp/src/dsp",
            "libwebp/src/utils",
            "libwebp/sharpyuv",
        ],
        except: &["_mips", "_msa", "_neon", "_sse"],
        includes: &["libwebp", "libwebp/src"],
        defines: "NDEBUG HAVE_CONFIG_H",
        workloads: &["encode", "decode", "lossless"],
        ..USUAL
    },
    Program {
        name: "yuv",
        folders: &["libyuv/source"],
        except: &["_gcc", "_mmi", "_msa", "_neon", "_win", "_lsx", "_lasx", "jpeg"],
        includes: &["libyuv/include"],
        defines: "NDEBUG LIBYUV_DISABLE_X86",
        workloads: &["convert", "scale"],
        ..USUAL
    },
    Program {
        name: "xvid",
        role: Role::SetAside,
        folders: &[
            "xvidcore/src",
            "xvidcore/src/bitstream",
            "xvidcore/src/dct",
            "xvidcore/src/image",
            "xvidcore/src/motion",
            "xvidcore/src/prediction",
            "xvidcore/src/quant",
            "xvidcore/src/utils",
        ],
        includes: &["xvidcore/src"],
        defines: "ARCH_IS_GENERIC ARCH_IS_64BIT ARCH_IS_LITTLE_ENDIAN",
        options: "-ffast-math -std=gnu17",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "vpx",
        folders: &[
            "libvpx-vp8",
            "libvpx-vp8/vp8",
            "libvpx-vp8/vp8/common",
            "libvpx-vp8/vp8/common/generic",
            "libvpx-vp8/vp8/decoder",
            "libvpx-vp8/vp8/encoder",
            "libvpx-vp8/vpx/src",
            "libvpx-vp8/vpx_dsp",
            "libvpx-vp8/vpx_mem",
            "libvpx-vp8/vpx_scale",
            "libvpx-vp8/vpx_scale/generic",
            "libvpx-vp8/vpx_util",
        ],
        includes: &["libvpx-vp8"],
        defines: "NDEBUG",
        options: "-std=gnu17",
        workloads: &["encode", "decode"],
        ..USUAL
    },
    Program {
        name: "dav1d",
        folders: &["dav1d/src", "dav1d-setup"],
        except: &["_tmpl"],
        includes: &[
            "dav1d-setup",
            "dav1d-setup/include",
            "dav1d-setup/include/dav1d",
            "dav1d",
            "dav1d/include",
        ],
        defines: "NDEBUG _GNU_SOURCE",
        options: "-ffast-math -std=gnu17",
        workloads: &["decode"],
        ..USUAL
    },
    Program {
        name: "x264",
        role: Role::SetAside,
        folders: &["x264-setup"],
        includes: &["x264-setup", "x264"],
        defines: "_GNU_SOURCE HIGH_BIT_DEPTH=0 BIT_DEPTH=8",
        options: "-ffast-math -std=gnu99",
        workloads: &["encode", "fast"],
        ..USUAL
    },
    Program {
        name: "bzip2",
        role: Role::Extra,
        folders: &["bzip2"],
        except: &["bzip2", "dlltest", "mk251", "spewG", "unzcrash"],
        includes: &["bzip2"],
        workloads: &["round-trip"],
        ..USUAL
    },
    Program {
        name: "sqlite",
        role: Role::Extra,
        folders: &["sqlite"],
        except: &["wasm"],
        includes: &["sqlite"],
        defines: "SQLITE_THREADSAFE=0 SQLITE_OMIT_LOAD_EXTENSION",
        workloads: &["queries"],
        ..USUAL
    },
];

pub fn program(name: &str) -> Result<&'static Program> {
    PROGRAMS.iter().find(|program| program.name == name).with_context(|| {
        let names: Vec<_> = PROGRAMS.iter().map(|program| program.name).collect();
        format!("there is no program `{name}`; there are {}", names.join(", "))
    })
}

/// The programs that have a role, in the catalogue's order.
pub fn programs(role: Role) -> impl Iterator<Item = &'static Program> {
    PROGRAMS.iter().filter(move |program| program.role == role)
}

impl Program {
    /// The library's source files, fetched now if need be.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for folder in self.folders {
            for entry in fs::read_dir(locate(folder)?)? {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_source = name.ends_with(".c") || name.ends_with(".cc");
                if is_source && !self.except.iter().any(|part| name.contains(part)) {
                    files.push(entry.path());
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// All options but the `-O` level.
    pub fn flags(&self) -> Result<Vec<OsString>> {
        let mut flags = vec!["-I".into(), self.headers().into()];
        for folder in self.includes {
            flags.extend(["-I".into(), locate(folder)?.into()]);
        }
        flags.extend(self.defines.split_whitespace().map(|define| format!("-D{define}").into()));
        flags.extend(self.options.split_whitespace().map(OsString::from));
        Ok(flags)
    }

    /// All that the catalogue says about how the library is compiled.
    pub fn recipe(&self) -> impl Hash {
        (self.folders, self.except, self.includes, self.defines, self.options)
    }

    /// Our stand-ins for the headers that the package's own set-up would write. The folder may not exist.
    pub fn headers(&self) -> PathBuf {
        drivers().join("include").join(self.name)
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

    /// Completes the plain `compiler` with the driver's source and options.
    pub fn driver(&self, mut compiler: Command) -> Result<Command> {
        compiler.words("-O2 -ffp-contract=off -Wall -Wextra -Werror").args(self.flags()?);
        compiler.arg(drivers().join(self.name).with_extension("c"));
        Ok(compiler)
    }

    /// Has the plain `compiler` build the driver, and link it with `objects` as `output`.
    pub fn link(&self, compiler: Command, objects: &[PathBuf], output: &Path) -> Result<()> {
        self.driver(compiler)?.args(objects).args(["-lm", "-o"]).arg(output).succeeds();
        Ok(())
    }
}

/// Completes `driver` to do `percent` of a workload's full run, in `folder`, on input made from `seed`.
/// It prints a checksum.
pub fn workload(mut driver: Command, folder: &Path, name: &str, percent: u32, seed: u32) -> Command {
    driver.current_dir(folder).args([name, &percent.to_string(), &seed.to_string()]);
    driver
}

/// The folder with the drivers' sources.
pub fn drivers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads")
}

fn locate(path: &str) -> Result<PathBuf> {
    let (package, rest) = path.split_once('/').unwrap_or((path, ""));
    Ok(programs::source(package)?.join(rest))
}
