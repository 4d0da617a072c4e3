//! Random programs made of vectorisable loops over mixed integer and float types.
//!
//! With `-fwrapv` they have no undefined behaviour: shifts are masked, divisors are not zero, a float is small
//! when it becomes an integer, and inputs are small enough that no float overflows.

use fastrand::Rng;

const TYPES: [&str; 10] = [
    "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t", "float",
    "double",
];
const KERNELS: usize = 5;

pub const PRELUDE: &str = "#include <math.h>
#include <stdint.h>
#include <stdio.h>
enum { SIZE = 400 };
static uint64_t state = 1;
static uint64_t next(void) { return (state = state * 6364136223846793005u + 1442695040888963407u) >> 11; }
static __attribute__((noipa)) double real(void) { return ((int)(next() % 200001) - 100000) / 7919.0; }
static __attribute__((noipa)) void show(const void *data, size_t size) {
  uint64_t digest = 0;
  for (const unsigned char *byte = data; size--; byte++) digest = digest * 1099511628211u + *byte;
  printf(\"%016llx\\n\", (unsigned long long)digest);
}
";

/// `-ffast-math` gives up the sign of zero, so versions may differ in it.
const UNSIGN_ZEROS: &str = "static __attribute__((noipa)) void unsign_zeros(void *data, size_t width) {
#ifdef __FAST_MATH__
  for (size_t i = 0; i < SIZE; i++) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, (char *)data + i * width, width);
    if (bits == 1ull << (8 * width - 1)) __builtin_memset((char *)data + i * width, 0, width);
  }
#endif
}
";

fn is_float(ty: &str) -> bool {
    ty == "float" || ty == "double"
}

pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let (mut kernels, mut main) = (PRELUDE.to_owned() + UNSIGN_ZEROS, "int main(void) {\n".to_owned());
    for number in 0..KERNELS {
        // One type throughout vectorises best, so half of the kernels have that.
        let common = random.bool().then(|| pick_type(&mut random));
        let types = [(); 3].map(|()| common.unwrap_or_else(|| pick_type(&mut random)));
        let [out, first, second] = types;
        let body = Kernel { random: &mut random, types }.body();
        let restrict = if random.bool() { "restrict" } else { "" };
        kernels += &format!(
            "__attribute__((noipa)) void kernel{number}({out} *{restrict} a, const {first} *b, const {second} *c, {out} k, int n) {{\n  {body}\n}}\n"
        );
        let fill = |ty| if is_float(ty) { "real()" } else { "next() * 2654435761u" };
        let tidy = if is_float(out) { "unsign_zeros(a, sizeof *a);" } else { "" };
        main += &format!(
            "  for (int n = 0; n < SIZE / 2 - 4; n += 1 + n / 2) {{
    static {out} a[SIZE]; static {first} b[SIZE]; static {second} c[SIZE];
    for (volatile int i = 0; i < SIZE; i++) {{ a[i] = {}; b[i] = {}; c[i] = {}; }}
    kernel{number}(a + n % 3, b + n % 2, c, {0}, n);
    {tidy}
    show(a, sizeof a);
  }}\n",
            fill(out),
            fill(first),
            fill(second)
        );
    }
    kernels + &main + "}\n"
}

fn pick_type(random: &mut Rng) -> &'static str {
    if random.bool() { TYPES[random.usize(8..TYPES.len())] } else { TYPES[random.usize(..8)] }
}

struct Kernel<'a> {
    random: &'a mut Rng,
    /// Of the arrays `a`, `b` and `c`.
    types: [&'static str; 3],
}

impl Kernel<'_> {
    fn body(&mut self) -> String {
        let out = self.types[0];
        let depth = self.random.u32(1..4);
        let (value, other) = (self.expression(out, depth), self.expression(out, 1));
        let each = "for (int i = 0; i < n; i++)";
        match self.random.u32(..12) {
            0 => format!("{out} sum = 0; {each} sum += {value}; a[0] = sum;"),
            1 => format!(
                "{out} most = k; {each} {{ {out} x = {value}; most = x > most ? x : most; }} a[0] = most;"
            ),
            2 => format!("{each} if ({other} > k) a[i] = {value};"),
            3 => format!("{each} {{ {out} x = {value}, y = {other}; a[2 * i] = x; a[2 * i + 1] = y; }}"),
            4 => format!("for (int i = n - 1; i >= 0; i--) a[i] = {value};"),
            5 => format!("for (int i = 0; i < {}; i++) a[i] += {value};", self.random.u32(4..40)),
            6 if self.types.iter().all(|&ty| ty == out) => format!(
                "{each} {{ a[2 * i] = b[2 * i] * c[2 * i] - b[2 * i + 1] * c[2 * i + 1]; \
                 a[2 * i + 1] = b[2 * i + 1] * c[2 * i] + b[2 * i] * c[2 * i + 1]; }}"
            ),
            7 => format!("for (int j = 0; j < 3; j++) {each} a[i + j] += {value};"),
            8 => {
                let row = self.random.u32(4..17);
                format!(
                    "{each} for (int j = 0; j < {row}; j++) a[j] += ({out})({other} * {});",
                    value.replace("[i]", "[i + j]")
                )
            }
            9 => format!(
                "for (int j = 0; j < n; j += 7) {{ int i = j; while (i < n && {other} > k) i++; a[j] = i; a[j + 1] += {value}; }}"
            ),
            _ => format!("{each} a[i] = {value};"),
        }
    }

    fn expression(&mut self, ty: &str, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let (x, y) = (self.expression(ty, depth - 1), self.expression(ty, depth / 2));
        let suffix = if ty == "float" { "f" } else { "" };
        let text = match (self.random.u32(..12), is_float(ty)) {
            (0 | 1, _) => format!("{x} + {y}"),
            (2, _) => format!("{x} - {y}"),
            (3..=5, _) => format!("{x} * {y}"),
            (6, _) => format!("{x} < {y} ? {x} : {}", self.leaf(ty)),
            (7, true) => format!("{x} / (fabs{suffix}({y}) + 1)"),
            (8, true) => format!("fma{suffix}({x}, {y}, {})", self.leaf(ty)),
            (9, true) => {
                format!("{}{suffix}({x})", ["floor", "ceil", "trunc", "rint"][self.random.usize(..4)])
            }
            (10, true) => format!("sqrt{suffix}(fabs{suffix}({x}))"),
            (_, true) => format!("-{x}"),
            (7, false) => format!("{x} / {}", self.random.u32(2..40)),
            (8, false) => format!("{x} >> ({y} & 7)"),
            (9, false) => format!("(uint64_t){x} << ({y} & 7)"),
            (10, false) => {
                format!("__builtin_{}({x} | 1)", ["popcount", "clz", "ctz"][self.random.usize(..3)])
            }
            (_, false) => format!("{x} {} {y}", ["&", "|", "^", "& ~"][self.random.usize(..4)]),
        };
        format!("(({ty})({text}))")
    }

    fn leaf(&mut self, ty: &str) -> String {
        let (text, own) = match self.random.u32(..10) {
            0 => return "k".to_owned(),
            1 => return format!("(({ty}){})", self.random.u32(1..100)),
            2 => ("b[2 * i]", self.types[1]),
            3 => ("c[i * 7 & 63]", self.types[2]),
            4..=6 => ("b[i]", self.types[1]),
            _ => ("c[i]", self.types[2]),
        };
        match (is_float(own), is_float(ty)) {
            // Inputs lie between -13 and 13.
            (true, false) => format!("(({ty})(int)({text} * 9))"),
            (false, true) => format!("(({ty})(int8_t){text})"),
            _ => format!("(({ty}){text})"),
        }
    }
}
