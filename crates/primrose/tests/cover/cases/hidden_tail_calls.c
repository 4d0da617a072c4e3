// options: -O2 -Wno-infinite-recursion
// A call that only the optimiser finds to be in tail position is still a jump, and what follows it is still measured.
// expect even: 1/3
// expect odd: 2/3
// expect all: 3/3
// expect first_error: 3/6
// expect traced: 2/2
// expect sum: 2/2
// expect quits: 1/3
// lines: 37 46 47 48 not 42 49 50
#include <stdbool.h>
#include <stdlib.h>
#define APART __attribute__((noipa))
int sink;
APART bool odd(long);
APART bool even(long n) { return n == 0 || odd(n - 1); }
bool odd(long n) { return n != 0 && even(n - 1); }
APART bool all(long n, bool last) {
  if (!n)
    return last;
  if (!all(n - 1, last))
    return false;
  return true;
}
static inline void trace(void) {}
static inline int same(int x) { return x; }
APART int traced(long n) {
  if (!n)
    return 0;
  int result = same(traced(n - 1));
  trace();
  return result;
}
// One activation, far down, comes to the call by a path of its own.
APART int first_error(long n) {
  if (n == 5)
    sink++;
  if (!n)
    return 0;
  int error = first_error(n - 1);
  if (error)
    return error;
  return 0;
}
APART bool quits(long n) {
  if (!n)
    exit(0);
  if (quits(n - 1))
    return true;
  return false;
}
APART long sum(long n) { return n ? n + sum(n - 1) : 0; }
int main(void) {
  const long deep = 3000001;
  if (even(deep) || !all(deep, true) || all(deep, false) || traced(deep) || first_error(deep) || !sum(deep))
    return 1;
  return 1 + quits(deep);
}
// only GCC: Clang's plain build overflows its stack
