// options: -O2
// A call is still a jump where only the optimiser can tell that what follows it is dead.
// expect stays_a_call: 3/3
// expect tests_a_static: 2/3
// expect calls_a_logger: 2/2
// expect stores: 2/2
// expect switches: 2/4
// lines: 63 not 23 33
#include <stdio.h>
#include <stdlib.h>
#define RECURSIVE(name) int name(long), (*volatile name##_again)(long) = name; int name(long n)
static int verbose, last;
int sink;
RECURSIVE(loops_once) {
  int result = 0;
  for (int once = n != 0; once; once = 0)
    result = loops_once_again(n - 1);
  return result;
}
static int is_enabled(void) { return 0; }
static void note(int value) {
  if (verbose)
    fprintf(stderr, "%d\n", value);
}
RECURSIVE(tests_a_static) {
  if (!n)
    return 0;
  int result = tests_a_static_again(n - 1);

  // Neither the variable nor the function is a constant to the front end.
  int is_on = verbose | is_enabled();
  if (is_on)
    abort();
  return result;
}
RECURSIVE(calls_a_logger) {
  if (!n)
    return 0;
  int result = calls_a_logger_again(n - 1);
  note(result);
  return result;
}
RECURSIVE(stores) { return n ? last = stores_again(n - 1) : 0; }
RECURSIVE(switches) {
  if (!n)
    return 0;
  int mode = 2, result = switches_again(n - 1);
  switch (mode) {
  case 0: sink++; break;
  case 1: sink--; break;
  }
  return result;
}
void ignores(long), (*volatile ignores_again)(long) = ignores;
static int succeeds(long n) { ignores_again(n - 1); return 1; }
void ignores(long n) { if (n) succeeds(n); }
// This is no jump in the plain build either, so it is measured at any depth.
RECURSIVE(stays_a_call) {
  if (!n)
    return 0;
  int result = stays_a_call_again(n - 1);
  if (n == 5)
    sink++;
  return result;
}
int main(void) {
  const long deep = 3000000;
  ignores(deep);
  return loops_once(deep) + tests_a_static(deep) + calls_a_logger(deep) + stores(deep) + switches(deep) +
         stays_a_call(1000);
}
// only GCC: under Clang, a call after the recursive one keeps that from being a jump
