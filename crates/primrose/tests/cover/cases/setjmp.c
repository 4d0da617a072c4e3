// A second return goes on from the `setjmp`, so the path has the first branch as it was then.
// expect guarded: 2/6
// expect fail: 1/1
// expect retry: 4/5
#include <setjmp.h>
#include <unistd.h>
static jmp_buf target;
int sink;
void fail(void) { longjmp(target, 1); }
int guarded(int early, int late) {
  if (early)
    sink++;
  if (setjmp(target))
    return 1;
  if (late)
    fail();
  return 0;
}
int retry(void) {
  volatile int tries = 0;
  while (tries < 3) {
    setjmp(target);
    tries++;
  }
  return tries;
}
// expect spawn: 2/2
int spawn(void) {
  if (vfork() == 0)
    _exit(0);
  return 0;
}
int main(void) {
  return guarded(1, 1) != 1 || guarded(0, 0) != 0 || retry() != 3 || spawn();
}
