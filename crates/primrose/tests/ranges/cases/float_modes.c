// Each function takes a path that only a float mode makes possible.
#include <fenv.h>
#include <math.h>

static void flush(int on) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(on ? 0x9fc0 : 0x1f80);
#else
  __asm__ volatile("msr fpcr, %0" : : "r"(on ? 1ul << 24 : 0));
#endif
}

int equals_zero(double x) { if (x == 1e-310 && x == 0) return 1; return 0; }
int vanishes(float x) { if (x >= 1e-40f && (double)x < 1e-60) return 1; return 0; }
int widened(float x, long double *y) { if (x == 0 && (*y = x) > 0) return 1; return 0; }

int switched(double x) {
  flush(0);
  if (x > 0) {
    flush(1);
    if (x <= 0) return 1;
  }
  return 0;
}

int reordered(double a, double b) {
  flush(0);
  if (a < b) {
    flush(1);
    if (!(a < b)) return 1;
  }
  return 0;
}

static int is_zero(double x) { if (x == 0) return 1; return 0; }

int in_a_callee(double x) {
  flush(1);
  if (is_zero(x)) {
    flush(0);
    if (x > 0) return 1;
  }
  return 0;
}

int rounded_short(long double x) { if (x >= 1 && x <= 1 && x + 0x1p-30L <= 1) return 1; return 0; }
int rounded_up(float x) { if (x <= 1 && x + 1e-20f > 1) return 1; return 0; }

// These hold in every mode.
int steady(double x) { if (x >= 0 && x * 2 < 0) return 1; return 0; }
int far_from_zero(double x) { if (x != 1 && (flush(1), x == 1)) return 1; return 0; }

int main(void) {
  volatile double tiny = 1e-310;
  volatile float small = 2e-40f;
  long double wide;
  flush(1);
  int all = equals_zero(tiny) & vanishes(small) & widened(small, &wide);
  all &= switched(tiny) & reordered(0, tiny) & in_a_callee(tiny);
#ifdef __x86_64__
  const unsigned short single_precision = 0x7f;
  __asm__ volatile("fldcw %0" : : "m"(single_precision));
  all &= rounded_short(1);
#endif
  fesetround(FE_UPWARD);
  return !(all & rounded_up(1));
}
