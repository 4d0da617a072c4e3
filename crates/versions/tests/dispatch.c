/* Prints which version of `which` runs, after the environment has changed. With EARLY, an ifunc resolver first
   checks that it gets that version, and that the arguments of `echo` live through the detection. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int which(void);
double echo(long, long, long, long, long, long, long, long, ...);

double sum(long a, long b, long c, long d, long e, long f, long g, long h, ...) {
  va_list rest;
  va_start(rest, h);
  double total = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
  for (int i = 1; i <= 8; i++)
    total += i * va_arg(rest, double);
  va_end(rest);
  return total;
}

#ifdef EARLY
static double echoed;
static int nothing(void) { return 0; }
static int (*resolve(void))(void) {
  echoed = echo(1, 2, 3, 4, 5, 6, 7, 8, 1., 2., 3., 4., 5., 6., 7., 8.);
  return which() == EARLY ? nothing : 0;
}
static int resolved(void) __attribute__((ifunc("resolve")));
#endif

int main(void) {
#ifdef EARLY
  if (resolved() || echoed != 408)
    return 1;
#endif
  setenv("PRIMROSE_MAX_TARGET", "default", 1);
  printf("%d", which());
}
