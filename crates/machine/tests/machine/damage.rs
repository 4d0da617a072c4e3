//! No damaged file makes anything panic or hang.

use primrose_machine::{Comparer, Graph, Image, Premise, SymbolKind, choices, inductions, listing, members};
use primrose_testkit::Toolchain;

use crate::build;

const SOURCE: &str = r#"
int may_throw(int);
#define BODY { \
  for (int i = 0; i < n; i++) a[i] *= 1.5f; \
  try { switch (n) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) } } \
  catch (int) { return 1; } \
  return 0; }
#define CASE(k) case k: return may_throw(k) * (k + 2);
int one(float *a, int n) BODY
int other(float *a, int n) BODY
__attribute__((target_clones("default", TARGET))) int cloned(int a) { return a + 1; }
"#;

/// Uses everything in the crate. Returns how many functions it decoded.
fn examine(data: &[u8]) -> usize {
    let _ = members(data);
    let Ok(image) = Image::parse(data) else { return 0 };
    let functions = image.symbols().iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let mut comparer = Comparer::new(&image, |_, _| Some(Premise::None));
    let mut entries: Vec<_> = functions
        .filter(|symbol| symbol.name.starts_with(b"_Z"))
        .filter_map(|symbol| symbol.address)
        .collect();
    entries.dedup();
    for pair in entries.windows(2) {
        comparer.compare(pair[0], pair[1], Premise::OneSource);
    }
    image.stubs();
    for resolver in image.resolvers() {
        choices(&image, resolver);
    }
    let decoded: Vec<_> = entries.iter().filter_map(|&entry| comparer.function(entry).ok()).collect();
    for function in &decoded {
        std::hint::black_box((
            inductions(&Graph::new(function)),
            listing(&image, function),
            function.facts(),
        ));
    }
    decoded.len()
}

#[test]
fn damaged_files_are_survived() {
    let rounds = std::env::var("PRIMROSE_DAMAGE_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for (toolchain, target) in [(Toolchain::Gcc12, "avx2"), (Toolchain::Aarch64, "sve")] {
        for kind in ["-c", "-shared -nostartfiles -Wl,-z,max-page-size=16,-z,common-page-size=16"] {
            let flags = format!("-O2 -fPIC -fno-ipa-icf -DTARGET=\"{target}\" {kind}");
            let file = build(toolchain, "f.cc", SOURCE, &flags);
            assert!(examine(&file) >= 4);
            for _ in 0..rounds {
                let mut damaged = file.clone();
                for _ in 0..random.usize(1..12) {
                    let at = random.usize(..damaged.len() - 8);
                    match random.u8(..4) {
                        0 => damaged[at & !7..][..8]
                            .copy_from_slice(&(u64::MAX >> random.u8(..3)).to_le_bytes()),
                        1 => damaged[at] = random.u8(..),
                        _ => damaged[at] ^= 1 << random.u8(..8),
                    }
                }
                examine(&damaged);
            }
            for length in (0..file.len()).step_by(97) {
                assert!(Image::parse(&file[..length]).is_err(), "the first {length} bytes pass for a file");
            }
        }
    }
}
