//! Loops, strides and trip counts, on code whose source says what they are.

use primrose_machine::{Function, Graph, Image, inductions};
use primrose_testkit::Toolchain;

use crate::{address, build};

/// Each loop's depth, stride and trip count, inner loops first.
fn loops(toolchain: Toolchain, flags: &str, source: &str) -> Vec<(u32, Option<u64>, Option<u64>)> {
    let object = build(toolchain, "f.cc", &format!("extern \"C\" {source}"), &format!("-c {flags}"));
    let image = Image::parse(&object).unwrap();
    let function = Function::decode(&image, address(&image, "f")).unwrap();
    let graph = Graph::new(&function);
    let inductions = inductions(&graph).loops;
    graph
        .loops
        .iter()
        .map(|own| (graph.loops[own].depth, inductions[own].stride, inductions[own].trips))
        .collect()
}

#[test]
fn a_vector_loop_covers_the_same_bytes_in_fewer_trips() {
    let source = "void f(float *a) { for (int i = 0; i < 4096; i++) a[i] *= 3; }";
    for (toolchain, flags, stride) in [
        (Toolchain::Gcc12, "-O1", 4),
        (Toolchain::Gcc15, "-O3", 16),
        (Toolchain::Gcc16, "-O3 -mavx2", 32),
        (Toolchain::Aarch64, "-O1", 4),
        (Toolchain::Aarch64, "-O3", 16),
    ] {
        assert_eq!(loops(toolchain, flags, source), [(1, Some(stride), Some(4 * 4096 / stride))], "{flags}");
    }
}

#[test]
fn a_scalable_loop_has_the_typical_stride() {
    let source = "void f(short *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }";
    assert_eq!(loops(Toolchain::Aarch64, "-O3 -march=armv8.2-a+sve", source), [(1, Some(32), None)]);
}

#[test]
fn loops_nest() {
    let source = "void f(short **rows, long n) { for (long i = 0; i < n; i++) for (int j = 0; j < 99; j++) rows[i][j]++; }";
    for toolchain in Toolchain::ALL {
        assert_eq!(
            loops(toolchain, "-O2 -fno-tree-vectorize -fno-unroll-loops", source),
            [(2, Some(2), Some(99)), (1, Some(8), None)]
        );
    }
}

#[test]
fn a_counter_in_a_stack_slot_is_followed() {
    let source = "void f(char *a) { for (long i = 0; i < 99; i++) a[i] = 0; }";
    for toolchain in Toolchain::ALL {
        assert_eq!(loops(toolchain, "-O0", source)[0].1, Some(1), "{toolchain:?}");
    }
}
