#include <stdio.h>
#define KERNEL __attribute__((noipa))

KERNEL void row_sums(double *sums, const float *x, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 16; j++)
      sums[j] += (double)x[i] * x[i + j];
}

KERNEL float scale_and_sum(float *x, const float *y, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= 3;
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

KERNEL int find(const long *words, int n) {
  for (int i = 0; i < n; i++)
    if (words[i])
      return i;
  return -1;
}

KERNEL unsigned long gaps(const long *words, int n) {
  unsigned long hash = 1;
  for (int i = 0; i < n; i++) {
    int from = i;
    while (!words[i])
      if (++i == n)
        return hash;
    hash = (hash << (i - from) % 7 ^ hash >> __builtin_clzl(words[i])) * 31 + words[i] % 1009;
    hash = (hash << (i & 3) ^ hash >> 17) * 33 + (hash >> (words[i] & 15)) % 97;
    hash = (hash ^ hash >> 29) * 37 + (hash >> 7) % 101 + from * i;
  }
  return hash;
}

KERNEL void filter(int *restrict to, const int *restrict x, const int *restrict k, int n) {
  for (int i = 0; i < n; i++)
    to[i] = k[0] * x[i] + k[1] * x[i + 1] + k[2] * x[i + 2] + k[3] * x[i + 3] + k[4] * x[i + 4];
}

KERNEL unsigned lattice(const unsigned *k, unsigned x) {
  for (int i = 0; i < 8; i++)
    x = x * k[i] >> (x & 3);
  return x;
}

int main(void) {
  static float x[120], y[120];
  static double sums[16];
  static long words[103];
  static int from[120], to[103];
  for (volatile int i = 0; i < 120; i++)
    x[i] = 1.0f / (i + 3), y[i] = i / 7.0f, from[i] = i * i % 53, words[i % 103] = i % 29 == 17 ? i : 0;
  row_sums(sums, x, 103);
  filter(to, from, from + 9, 103);
  for (int j = 0; j < 16; j++)
    printf("%a %d\n", sums[j], to[102 - j]);
  printf("%a %d %lu %u\n", scale_and_sum(x, y, 103), find(words, 103), gaps(words, 103),
         lattice((unsigned *)from + 1, 77));
}
