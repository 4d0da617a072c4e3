/* Each kernel has values worth keeping in wide registers across a statement that does not keep them. */
#include <stdio.h>

#define KERNEL(name, ...)                                                                                    \
  __attribute__((noipa)) void name(int *restrict a, const int *b, int n, int k) {                            \
    for (int round = 0; round < 3; round++) {                                                                \
      for (int i = 0; i < n; i++) a[i] += b[i] * k + (b[i] ^ (k + 9)) / 7;                                   \
      __VA_ARGS__;                                                                                           \
    }                                                                                                        \
  }

#ifdef __x86_64__
__asm__(".pushsection .text; wreck: vzeroupper; ret; .popsection");
static inline void leave(void) { __asm__ volatile("vzeroupper" ::: "memory"); }
KERNEL(basic, __asm__("vzeroupper # 100%"))
KERNEL(calls, __asm__ volatile("lea -128(%%rsp), %%rsp; call wreck; lea 128(%%rsp), %%rsp" :))
/* The default has nothing below the stack pointer to lose. */
KERNEL(pushes, __asm__ volatile(".rept 16; push $0; .endr; lea 128(%%rsp), %%rsp" :))
KERNEL(encoded, __asm__ volatile(".byte 0xc5, 0xf8, 0x77" :))
KERNEL(pinned, register float f __asm__("xmm3") = k; __asm__ volatile("vzeroupper" : "+x"(f)); a[0] += f)
KERNEL(contained, __asm__ volatile("bswap %0; bswap %0" : "+r"(n)))
KERNEL(operands, float f = k; __asm__ volatile("vzeroupper" : "+x"(f)); a[0] += f)
KERNEL(undeclared, __asm__ volatile("vpcmpeqd %%ymm15, %%ymm15, %%ymm15" :))
#else
__asm__(".pushsection .text; wreck: mov x8, 172; svc 0; ret; .popsection");
static inline void leave(void) { __asm__ volatile("mov x8, 172; svc 0" ::: "x0", "x8", "memory"); }
KERNEL(basic, __asm__("stp x0, x8, [sp, -16]!; mov x8, 172; svc 0; ldp x0, x8, [sp], 16"))
KERNEL(calls, __asm__ volatile("bl wreck" ::: "x0", "x8", "x30"))
KERNEL(pushes, __asm__ volatile("str x30, [sp, -16]!; bl wreck; ldr x30, [sp], 16" ::: "x0", "x8"))
KERNEL(encoded, __asm__ volatile(".inst 0x2518e400; .inst 0x2518e407" :))
KERNEL(pinned, register float f __asm__("s3") = k; __asm__ volatile("bl wreck" : "+w"(f) :: "x0", "x8", "x30"); a[0] += f)
KERNEL(contained, __asm__ volatile("rev %w0, %w0; rev %w0, %w0" : "+r"(n)))
KERNEL(operands, float f = k; __asm__ volatile("bl wreck" : "+w"(f) :: "x0", "x8", "x30"); a[0] += f)
KERNEL(undeclared, __asm__ volatile("str q31, [sp, -16]!; ldr q31, [sp], 16" :))
#endif
KERNEL(inlined, leave())

int main(void) {
  void (*kernels[])(int *, const int *, int, int) = {basic,     calls,    pushes,     encoded, pinned,
                                                     contained, operands, undeclared, inlined};
  for (unsigned kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++) {
    int a[99] = {0}, b[99];
    unsigned digest = 0;
    for (volatile int i = 0; i < 99; i++) b[i] = i * i;
    kernels[kernel](a, b, 99, 13);
    for (volatile int i = 0; i < 99; i++) digest = digest * 31 + a[i];
    printf("%u: %x\n", kernel, digest);
  }
}
