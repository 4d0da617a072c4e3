//! Random programs that lean on what a target decides: vector types, intrinsics, inline assembly, and data that is
//! less aligned than its type. Each kernel also has a loop that earns it a clone.
//!
//! Data is as aligned as the default version needs, and assembly declares all that the default version can see.

use fastrand::Rng;
use primrose_testkit::Toolchain;

use super::loops::PRELUDE;

const KERNELS: usize = 6;
const LANES: [&str; 8] =
    ["uint8_t", "uint16_t", "uint32_t", "int32_t", "uint64_t", "int64_t", "float", "double"];

/// `place` gives room for a kernel's data at any distance from a cache line. Floats get small whole numbers.
const MEMORY: &str = "static _Alignas(64) unsigned char arena[3][16384];
static __attribute__((noipa)) void *place(int which, int offset, int float_size) {
  unsigned char *start = arena[which] + offset;
  for (volatile int i = 0; i < 16000; i += 8) {
    float floats[2] = {(int)(next() % 64) - 32, (int)(next() % 64) - 32};
    double whole = floats[0];
    uint64_t bits = next() * 2654435761u;
    __builtin_memcpy(start + i, float_size == 4 ? (void *)floats : float_size == 8 ? (void *)&whole : &bits, 8);
  }
  return start;
}
";

/// `wreck` is the worst that a callee may do to the registers that a baseline compiler cannot name.
/// `call_askew` calls its last argument with a stack that is aligned to only 8 bytes.
const X86_SUPPORT: &str = r#"#include <emmintrin.h>
char has_avx512;
__attribute__((constructor)) static void probe(void) { __builtin_cpu_init(); has_avx512 = !!__builtin_cpu_supports("avx512f"); }
void call_askew(void *a, void *b, void *c, int k, int n, void *kernel);
__asm__(".pushsection .text\n wreck: vzeroupper; cmpb $0, has_avx512(%rip); je 1f\n"
  ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n vpxord %zmm\\n, %zmm\\n, %zmm\\n\n .endr\n"
  ".irp n,1,2,3,4,5,6,7\n kxorw %k0, %k0, %k\\n\n .endr\n 1: ret\n"
  "call_askew: call *%r9; ret\n .popsection");
"#;
const X86_ASSEMBLY: [&str; 9] = [
    r#"__asm__ volatile("vzeroupper");"#,
    r#"__asm__ volatile(".byte 0xc5, 0xf8, 0x77" ::: "memory");"#,
    r#"__asm__ volatile("lea -128(%%rsp), %%rsp; call wreck; lea 128(%%rsp), %%rsp" ::: "cc", "memory");"#,
    r#"{ long id = 39; __asm__ volatile("syscall" : "+a"(id) :: "rcx", "r11", "memory"); }"#,
    r#"__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp", "cc");"#,
    r#"__asm__("bswap %0; bswap %0" : "+r"(k));"#,
    r#"{ float f = round; __asm__ volatile("addss %0, %0" : "+v"(f)); a[0] += f; }"#,
    r#"{ float f = round; __asm__ volatile("vzeroupper; addss %0, %0" : "+x"(f)); a[0] += f; }"#,
    r#"__asm__ volatile("vpcmpeqd %%ymm1, %%ymm1, %%ymm1" ::: "xmm1");"#,
];
/// Each makes a vector of floats from two.
const X86_INTRINSICS: [&str; 7] = [
    "_mm_unpacklo_ps(x, y)",
    "_mm_shuffle_ps(x, y, 0x4e)",
    "_mm_max_ps(x, y)",
    "_mm_add_ps(_mm_mul_ps(x, y), x)",
    "_mm_rcp_ps(_mm_add_ps(_mm_mul_ps(x, x), _mm_set1_ps(1)))",
    "_mm_cvtepi32_ps(_mm_madd_epi16(_mm_cvtps_epi32(x), _mm_cvttps_epi32(y)))",
    "_mm_andnot_ps(_mm_cmplt_ps(x, y), y)",
];

/// `wreck` keeps only the low halves of the vector registers that a callee must keep.
const AARCH64_SUPPORT: &str = r#"#include <arm_neon.h>
__asm__(".pushsection .text\n wreck:\n"
  ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n mov v\\n\\().16b, v\\n\\().16b\n .endr\n"
  "ret\n .popsection");
"#;
const AARCH64_ASSEMBLY: [&str; 6] = [
    r#"{ register long x8 __asm__("x8") = 124, x0 __asm__("x0"); __asm__ volatile("svc 0" : "=r"(x0) : "r"(x8) : "memory"); }"#,
    r#"__asm__ volatile("mov x8, 172; svc 0" ::: "x0", "x8");"#,
    r#"__asm__ volatile("bl wreck" ::: "x16", "x17", "x30", "memory");"#,
    r#"__asm__("rev %w0, %w0; rev %w0, %w0" : "+r"(k));"#,
    r#"{ float f = round; __asm__ volatile("mov x8, 172; svc 0; fadd %s0, %s0, %s0" : "+w"(f) :: "x0", "x8"); a[0] += f; }"#,
    r#"__asm__ volatile("str q31, [sp, -16]!; movi v31.4s, 1; ldr q31, [sp], 16");"#,
];
const AARCH64_INTRINSICS: [&str; 6] = [
    "vzip1q_f32(x, y)",
    "vextq_f32(x, y, 1)",
    "vmaxq_f32(x, y)",
    "vpaddq_f32(x, y)",
    "vrecpeq_f32(vaddq_f32(vabsq_f32(x), vdupq_n_f32(1)))",
    "vbslq_f32(vcltq_f32(x, y), y, vrndq_f32(x))",
];

/// A function of `(T *a, T *b, T *c, int k, int n)`, which writes only through `a`.
#[derive(Default)]
struct Kernel {
    /// What it needs before it. A `#` here or in its other texts stands for its number.
    declarations: String,
    element: String,
    body: String,
    /// The lane type of its data.
    lane: &'static str,
    /// The distances of its data from a cache line are multiples of this.
    alignment: usize,
    has_askew_stack: bool,
}

pub fn program(seed: u64, toolchain: Toolchain) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), is_x86: !toolchain.is_aarch64() };
    let support = if generator.is_x86 { X86_SUPPORT } else { AARCH64_SUPPORT };
    let (mut functions, mut main) = ([PRELUDE, MEMORY, support].concat(), "int main(void) {\n".to_owned());
    for number in 0..KERNELS {
        let Kernel { declarations, element, body, lane, alignment, has_askew_stack } = generator.kernel();
        let text = format!(
            "{declarations}\n__attribute__((noipa)) void kernel#({element} *restrict a, {element} *b, {element} *c, int k, int n) {{\n  {body}\n}}\n"
        );
        functions += &text.replace('#', &number.to_string());
        let float_size = match lane {
            "float" => 4,
            "double" => 8,
            _ => 0,
        };
        let data = [0, 1, 2].map(|which| {
            format!("place({which}, {}, {float_size})", generator.random.usize(..64 / alignment) * alignment)
        });
        let call = match has_askew_stack {
            true => format!("call_askew(a, b, c, 7, n, kernel{number})"),
            false => format!("kernel{number}(a, b, c, 7, n)"),
        };
        main += &format!(
            "  for (int n = 3; n < 70; n += 33) {{ void *a = {}, *b = {}, *c = {}; {call}; show(a, 16000); }}\n",
            data[0], data[1], data[2]
        );
    }
    functions + &main + "}\n"
}

struct Generator {
    random: Rng,
    is_x86: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn kernel(&mut self) -> Kernel {
        match self.random.u32(..7) {
            0 | 1 => self.vector_types(),
            2 => self.intrinsics(),
            3 | 4 => self.inline_assembly(),
            _ => self.under_aligned(),
        }
    }

    /// Arithmetic that is the same on scalars and on GNU vectors.
    fn expression(&mut self, lane: &str, leaves: &[&str], depth: u32) -> String {
        if depth == 0 {
            return self.pick(leaves).to_owned();
        }
        let operators: &[_] = if lane == "float" || lane == "double" {
            &["+", "-", "*"]
        } else {
            &["+", "-", "*", "^", "&", "|"]
        };
        let (x, y) = (self.expression(lane, leaves, depth - 1), self.expression(lane, leaves, depth / 2));
        format!("({x} {} {y})", self.pick(operators))
    }

    /// A baseline compiler says that no vector needs more than 16 bytes of alignment, and allocators believe it.
    fn vector_types(&mut self) -> Kernel {
        let (lane, bytes) = (self.pick(&LANES), self.pick(&[16, 32, 32, 64]));
        let mut declarations = format!(
            "typedef {lane} V# __attribute__((vector_size({bytes})));\ntypedef struct {{ V# x, y; }} Pair#;\n"
        );
        let mut value = |leaves: &[&str]| self.expression(lane, leaves, 2);
        let each = "for (int i = 0; i < n; i++)";
        let (plain, members) = (value(&["a[i]", "b[i]", "c[i]"]), value(&["a[i].y", "b[i].x", "c[i].y"]));
        let (element, body) = match self.random.u32(..7) {
            0 => ("V#", format!("{each} a[i] = {plain};")),
            1 => ("Pair#", format!("{each} a[i].x = {members};")),
            2 => ("Pair#", format!("{each} {{ a[i] = b[n - i]; a[i].y += c[i].x; }}")),
            3 => (
                "V#",
                format!("V# sums[4] = {{0}}; {each} sums[i & 3] += {plain}; {each} a[i] = sums[i * k & 3];"),
            ),
            4 => {
                declarations += "extern V# table#[4];\n__asm__(\".pushsection .data; .balign 64; .zero 16; \
                                 table#: .zero 256; .popsection\");";
                ("V#", format!("{each} {{ table#[i & 3] = b[i]; a[i] = table#[i * k & 3] + {plain}; }}"))
            }
            5 => {
                declarations +=
                    "__attribute__((noipa)) V# sum#(Pair# pair, V# more) { return pair.x + pair.y * more; }";
                ("Pair#", format!("{each} a[i].x = sum#(b[i], {members});"))
            }
            _ => {
                declarations += "typedef struct { V# rows[3]; } Rows#;\n\
                    __attribute__((noipa)) Rows# scale#(V# *from, int k) { Rows# to; for (int i = 0; i < 3; i++) to.rows[i] = from[i] * from[k]; return to; }";
                ("V#", format!("{each} *(Rows# *)&a[i] = scale#(&b[i], k);"))
            }
        };
        Kernel { declarations, element: element.into(), body, lane, alignment: 16, ..Kernel::default() }
    }

    fn intrinsics(&mut self) -> Kernel {
        let (vector, load, store, operations) = match self.is_x86 {
            true => ("__m128", "_mm_load_ps", "_mm_store_ps", &X86_INTRINSICS[..]),
            false => ("float32x4_t", "vld1q_f32", "vst1q_f32", &AARCH64_INTRINSICS[..]),
        };
        let (first, second) = (self.pick(operations), self.pick(operations));
        let value = self.expression("float", &["b[i]", "c[i]", "k"], 2);
        let body = format!(
            "for (int i = 0; i < n; i++) {{ {vector} x = {load}(b + 4 * i), y = {load}(c + 4 * i); y = {first}; {store}(a + 4 * i, {second}); }}\n  \
             for (int i = 0; i < n; i++) a[400 + i] = {value};"
        );
        Kernel { element: "float".into(), body, lane: "float", alignment: 16, ..Kernel::default() }
    }

    /// The loop's constants and predicates are worth keeping across the statement.
    fn inline_assembly(&mut self) -> Kernel {
        let lane = self.pick(&["int32_t", "uint32_t", "int64_t", "float"]);
        let statement = self.pick(if self.is_x86 { &X86_ASSEMBLY[..] } else { &AARCH64_ASSEMBLY[..] });
        let terms = (0..self.pick(&[1, 3, 20])).map(|term| format!("b[i + {term}] * ({lane})(k + {term})"));
        let value = terms.collect::<Vec<_>>().join(" + ");
        let (declarations, step) = match self.random.bool() {
            true => (String::new(), statement),
            false => (
                format!("static inline void step#({lane} *a, int k, int round) {{ {statement} }}"),
                "step#(a, k, round);",
            ),
        };
        let body = format!(
            "for (int round = 0; round < k; round++) {{ for (int i = 0; i < n; i++) a[i] += {value} + c[i] / k; {step} }}"
        );
        Kernel { declarations, element: lane.into(), body, lane, alignment: 8, ..Kernel::default() }
    }

    /// Scalar code on data that is less aligned than it claims. Only a wider vectoriser would notice.
    fn under_aligned(&mut self) -> Kernel {
        let lane = self.pick(&["int32_t", "uint32_t", "int64_t"]);
        let claimed = self.pick(&[32, 64]);
        let each = "for (int i = 0; i < n; i++)";
        let mut kernel = Kernel { element: lane.into(), lane, alignment: 16, ..Kernel::default() };
        let value = self.expression(lane, &["b[i]", "c[i]", "k"], 2);
        kernel.body = match self.random.u32(..6) {
            0 => {
                kernel.declarations =
                    format!("typedef struct {{ _Alignas({claimed}) {lane} v[16]; }} Block#;");
                kernel.element = "Block#".into();
                format!("{each} for (int j = 0; j < 16; j++) a[i].v[j] = b[i].v[j] * c[i].v[j] + k;")
            }
            1 => format!("a = __builtin_assume_aligned(a, {claimed}); {each} a[i] = {value};"),
            // SSE2 can compare no 64-bit lanes, so its loop is scalar.
            2 => {
                kernel.declarations = "typedef struct { _Alignas(16) int64_t v[70]; } Row#;".into();
                (kernel.element, kernel.alignment) = ("Row#".into(), 1);
                format!("{each} a->v[i] = b->v[i] > c->v[i] ? b->v[i] : k;")
            }
            3 => {
                kernel.alignment = 1;
                format!(
                    "{lane} wanted = b[n * 9]; int i = 0; while (i < 999 && b[i] != wanted) i++; a[0] = i;"
                )
            }
            4 => {
                kernel.alignment = 1;
                format!("{each} a[i] = {value};")
            }
            _ => {
                (kernel.element, kernel.has_askew_stack) = ("int64_t".into(), self.is_x86);
                format!(
                    "int64_t most[80]; {each} most[i] = b[i] > c[i] ? b[i] : c[i]; {each} a[i] = most[i * k % n];"
                )
            }
        };
        kernel
    }
}
