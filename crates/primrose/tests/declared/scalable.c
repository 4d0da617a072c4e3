/* The first call comes before any constructor, with arguments in registers that a system call clears. */
#include <arm_sve.h>
#include <stdio.h>

__attribute__((target_version("default"))) long total(svbool_t lanes, svint32_t values) {
  return 1000 + svaddv(lanes, values);
}
__attribute__((target_version("sve2"))) long total(svbool_t lanes, svint32_t values) {
  return 2000 + svaddv(lanes, values);
}

static long early;
static void first(void) { early = total(svptrue_b32(), svindex_s32(0, 1)); }
__attribute__((section(".preinit_array"), used)) static void (*const run_first)(void) = first;

int main(void) { printf("%ld\n", early); }
