/* Prints a digest of the bits of each kernel's results. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noipa))
enum { COUNT = 1003 };

KERNEL void axpy(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}

KERNEL void asks_for_fma(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] = fmaf(a, x[i], y[i]);
}

KERNEL void rotate(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n / 2; i++) {
    float real = y[2 * i], imaginary = y[2 * i + 1];
    y[2 * i] = real * x[2 * i] - imaginary * x[2 * i + 1];
    y[2 * i + 1] = imaginary * x[2 * i] + real * x[2 * i + 1];
  }
}

KERNEL void dot(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    a += y[i] * x[i];
  y[0] = a;
}

KERNEL void simd_sum(float *restrict y, const float *x, float a, int n) {
#pragma omp simd reduction(+ : a)
  for (int i = 0; i < n; i++)
    a += x[i];
  y[0] = a;
}

KERNEL void divide(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] /= x[i];
}

KERNEL void two_products(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] = y[i] * a + x[i] * x[i];
}

KERNEL void wave(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] = sinf(x[i]);
}

int main(void) {
  void (*kernels[])(float *, const float *, float, int) = {axpy,     asks_for_fma, rotate,       dot,
                                                           simd_sum, divide,       two_products, wave};
  for (unsigned kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++) {
    static float x[COUNT], y[COUNT];
    unsigned seed = 1, digest = 0, bits;
    for (volatile int i = 0; i < COUNT; i++) {
      x[i] = (int)(seed = seed * 1664525 + 1013904223) * 0x1p-28f;
      y[i] = (int)(seed = seed * 1664525 + 1013904223) * 0x1p-30f;
    }
    kernels[kernel](y, x, 0.37f, COUNT);
    for (int i = 0; i < COUNT; i++)
      memcpy(&bits, &y[i], sizeof bits), digest = digest * 31 + bits;
    printf("%u: %08x\n", kernel, digest);
  }
}
