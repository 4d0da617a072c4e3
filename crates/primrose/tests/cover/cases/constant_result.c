// A call before the return of a constant is not the last statement.
// expect finishes: 0/1
// lines: 7 not 8
#include <stdlib.h>
void (*volatile leave)(int) = exit;
int finishes(void) {
  leave(0);
  return 1;
}
int main(void) { return finishes(); }
