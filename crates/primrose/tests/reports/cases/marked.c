#include <assert.h>
#include <stdlib.h>

int guarded(int n) {
  if (n < 0) abort(); // LCOV_EXCL_LINE
  if (n > 5)
    n++;
  return n;
}

int section(int n) {
  if (n == 99) {
    // GCOVR_EXCL_START
    for (int i = 0; i < n; i++)
      n -= rand();
    return n;
    // GCOVR_EXCL_STOP
  }
  return 0;
}

int asserted(int n) {
  assert(n != 7); // LCOV_EXCL_BR_LINE
  return n + 1;
}

int always_true(int n) {
  if (n < 50) // GCOVR_EXCL_BR_LINE
    n++;
  return n;
}

int counted_loop(int n) {
  for (int i = 0; i < 4; i++) n += i; // LCOV_EXCL_LINE
  if (n > 100)
    return 1;
  return 0;
}

int arrival(int n) {
  switch (n) {
  case 1:
    return 4;
  default:
    abort(); // GCOVR_EXCL_BR_SOURCE
  }
}

// LCOV_EXCL_START
int debugging(int n) { return n ? 1 : rand(); }
// LCOV_EXCL_STOP

int whole(int n) { // GCOVR_EXCL_FUNCTION
  return n ? 1 : rand();
}

int main(void) {
  guarded(1), section(1), asserted(1), always_true(1), counted_loop(1), arrival(1);
}
