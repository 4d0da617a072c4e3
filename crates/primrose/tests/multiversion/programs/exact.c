/* Kernels that fast-math leaves no room to round in two ways, and some that it does. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#define KERNEL(name) __attribute__((noipa)) void name(double *restrict y, const double *x, double k, int n)
#define EACH for (int i = 0; i < n; i++)
enum { COUNT = 1003 };

KERNEL(fraction) { EACH y[i] = x[i] - floor(x[i]); }
KERNEL(roundings) { EACH y[i] = ceil(x[i]) * trunc(y[i] * k); }
KERNEL(clamp) { EACH y[i] = fmin(fmax(x[i] * k, -1.5), 1.5); }
KERNEL(horner) { EACH y[i] = ((x[i] * 0.3 + 1.7) * x[i] + 0.9) * x[i] + k; }
KERNEL(quotient) { EACH y[i] /= x[i]; }
KERNEL(root) { EACH y[i] = sqrt(fabs(x[i])) + k; }
KERNEL(choice) { EACH y[i] = x[i] > y[i] ? k : x[i]; }

KERNEL(three_terms) { EACH y[i] += x[i] + x[i + 1] + k; }
KERNEL(shared_divisor) { EACH y[i] = y[i] / x[i] - 3 / x[i + 1] / x[i]; }
KERNEL(shared_factor) { EACH y[i] = x[i] * y[i] + x[i + 1] * k; }

KERNEL(mixed) {
  double sum = 0;
  EACH sum += x[i] * y[i];
  EACH y[i] = floor(x[i] * sum);
  y[0] = sum + k + x[0] + x[1];
}

int main(void) {
  void (*kernels[])(double *, const double *, double, int) = {
      fraction, roundings, clamp, horner, quotient, root, choice, three_terms, shared_divisor, shared_factor, mixed};
  for (unsigned kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++) {
    static double x[COUNT + 1], y[COUNT + 1];
    unsigned long seed = 1, digest = 0, bits;
    for (volatile int i = 0; i <= COUNT; i++) {
      x[i] = (long)(seed = seed * 6364136223846793005u + 1) * 0x1p-60;
      y[i] = (long)(seed = seed * 6364136223846793005u + 1) * 0x1p-59;
    }
    kernels[kernel](y, x, 0.37, COUNT);
    /* The flags have given up the sign of zero. */
    for (int i = 0; i < COUNT; i++)
      memcpy(&bits, &y[i], sizeof bits), digest = digest * 31 + (bits << 1 ? bits : 0);
    printf("%u: %016lx\n", kernel, digest);
  }
}
