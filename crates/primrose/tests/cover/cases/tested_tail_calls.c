// options: -O2
// A recursive call is still a jump where only a test of its result follows, or a static that nothing sets.
// expect even: 1/3
// expect odd: 2/3
// expect quiet: 2/3
#include <stdbool.h>
#include <stdlib.h>
static int verbose;
bool odd(long n);
__attribute__((noinline)) bool even(long n) { return n == 0 || odd(n - 1); }
__attribute__((noinline)) bool odd(long n) { return n != 0 && even(n - 1); }
int quiet(long n), (*volatile again)(long) = quiet;
int quiet(long n) {
  if (!n)
    return 0;
  int result = again(n - 1);
  if (verbose)
    abort();
  return result;
}
int main(void) { return even(3000001) + quiet(3000000); }
