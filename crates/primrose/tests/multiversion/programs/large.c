/* Hot loops amid much code that gains nothing. */
#include <stdio.h>

#define KERNEL(name) __attribute__((noipa)) long name(unsigned *a, unsigned *b, int n, unsigned k)
static volatile int sink;
__attribute__((noipa)) static void note(int x) { sink = sink ^ (x & 1); }
#define CHECK(i) if (sink == 1000 + i) note(n * (i) + k); else note(n ^ (i));
#define CHECKS(i) CHECK(i) CHECK(i + 1) CHECK(i + 2) CHECK(i + 3)
#define COLD CHECKS(0) CHECKS(4) CHECKS(8) CHECKS(12) CHECKS(16) CHECKS(20) CHECKS(24) CHECKS(28) CHECKS(32)

KERNEL(simple) {
  COLD
  for (int i = 0; i < n; i++)
    a[i] = a[i] * b[i] + k;
  COLD
  return 0;
}

#ifndef SHORT
KERNEL(results) {
  unsigned sum = k, most = 0;
  COLD
  for (int i = 0; i < n; i++) {
    sum += a[i] * b[i];
    most = most > a[i] ? most : a[i];
  }
  COLD
  return (long)sum * 1000 + most;
}

KERNEL(in_frame) {
  unsigned fixed[300], sized[n];
  COLD
  for (int i = 0; i < 300; i++)
    fixed[i] = a[i] * k;
  note(1);
  for (int i = 0; i < n; i++)
    sized[i] = fixed[i + 3] * b[i];
  COLD
  return sized[n / 2] + fixed[k];
}

/* `from` may point into the array that the loop writes. */
KERNEL(overlapping) {
  unsigned own[300];
  for (volatile int i = 0; i < 300; i = i + 1)
    own[i] = a[i];
  const unsigned *from = k == 5 ? own : b;
  COLD
  for (int i = 0; i < n; i++)
    own[i + 1] = from[i] * 3 + own[i + 1];
  COLD
  return own[n];
}

KERNEL(exits) {
  int i;
  long score = 0;
  COLD
  for (i = 0; i < n; i++) {
    for (int j = 0; j < n; j++)
      a[j] = a[j] * 3 + b[j];
    switch (a[i] & 15) {
    case 1: score += 3; break;
    case 5: score ^= 9; break;
    case 7: if (i > 20) goto out; __attribute__((fallthrough));
    case 9: score *= 3;
    }
    if (a[0] == k)
      return -i;
  }
  note(i);
  score++;
out:
  COLD
  return score + i;
}

KERNEL(in_cold_loop) {
  for (unsigned round = 0; round < k; round++) {
    COLD
    for (int i = 0; i < n; i++)
      a[i] = a[i] * b[i] + round;
  }
  return a[3];
}

/* The loop reads `last` only where it is set. */
KERNEL(partly_set) {
  unsigned last;
  if (k > 3)
    last = a[k];
  COLD
  for (int i = 0; i < n; i++)
    a[i] = k > 3 ? b[i] * last : b[i] * b[i];
  COLD
  return 0;
}

int main(void) {
  static unsigned a[400], b[400];
  long (*kernels[])(unsigned *, unsigned *, int, unsigned) = {simple, results,      in_frame,  overlapping,
                                                              exits,  in_cold_loop, partly_set};
  for (unsigned kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    for (int n = 1; n < 290; n += 1 + n) {
      for (volatile int i = 0; i < 400; i = i + 1)
        a[i] = i * 7 % 31, b[i] = i % 13;
      long result = kernels[kernel](a, b, n, 2 + n % 4 + (n > 9 ? 0 : n));
      unsigned digest = 0;
      for (volatile int i = 0; i < 400; i = i + 1)
        digest = digest * 31 + a[i];
      printf("%ld %u\n", result, digest);
    }
}
#endif
