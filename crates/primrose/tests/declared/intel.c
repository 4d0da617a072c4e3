/* Intel's syntax, as Clang takes it. It prints which body each call ran. */
#include <stdio.h>

#define BODY(cpu) __attribute__((cpu_specific(cpu))) const char *ladder(void) { return #cpu; }
BODY(pentium_iii)
BODY(core_2nd_gen_avx)
BODY(generic)
BODY(pentium_4_sse3)
BODY(core_2_duo_ssse3)
BODY(core_2_duo_sse4_1)
BODY(core_i7_sse4_2)
BODY(core_aes_pclmulqdq)
BODY(haswell)
__attribute__((cpu_dispatch(generic, pentium_iii, pentium_4_sse3, core_2_duo_ssse3, core_2_duo_sse4_1, core_i7_sse4_2,
                            core_aes_pclmulqdq, core_2nd_gen_avx, haswell))) const char *
ladder(void) {}

__declspec(cpu_specific(pentium_4)) int scaled(int x);
__declspec(cpu_specific(pentium_m)) int scaled(int x);
__declspec(cpu_specific(core_i7_sse4_2)) int scaled(int x);
#define PROCESSORS core_i7_sse4_2, pentium_m, pentium_4
__declspec(cpu_dispatch(PROCESSORS)) int scaled(int x) {}
__declspec(cpu_specific(pentium_4)) int scaled(int x) { return x * 4; }
__declspec(cpu_specific(pentium_m)) int scaled(int x) { return x * 5; }
__declspec(cpu_specific(core_i7_sse4_2)) int scaled(int x) { return x * 7; }

__attribute__((cpu_specific(generic, core_2nd_gen_avx))) const char *shared(void) { return "ends"; }
__attribute__((cpu_specific(core_2_duo_sse4_1, core_i7_sse4_2))) const char *shared(void) { return "middle"; }
__attribute__((cpu_dispatch(generic, core_2_duo_sse4_1, core_i7_sse4_2, core_2nd_gen_avx))) const char *shared(void) {}

/* The program's own use of these words is not disturbed. */
static int cpu_dispatch(int atom, int generic) { return atom + generic; }

int main(void) {
  int atom = 1, generic = 2, sum = cpu_dispatch(atom, generic);
  printf("%s %d %s %d\n", ladder(), scaled(10), shared(), sum);
  return 0;
}
