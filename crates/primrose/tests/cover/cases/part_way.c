// Lines stay right when a block is left in the middle: by `longjmp`, at a fault, and by `_exit`.
// lines: 12 13 18 19 20 25 26 not 14 22 27
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>
static sigjmp_buf target;
int sink, *volatile nowhere;
void nothing(void) { sink++; }
void jump(int number) { siglongjmp(target, number); }
void stop(void) { _exit(0); }
void jumps(void) {
  nothing();
  jump(1);
  nothing();
}
void faults(int first) {
  // The fault is in a block of its own, which runs into a join.
  nothing();
  if (first)
    *nowhere = 1;
  // Nothing gets here.
  sink++;
}
void exits(void) {
  nothing();
  stop();
  nothing();
}
int main(void) {
  signal(SIGSEGV, jump);
  if (!sigsetjmp(target, 1))
    jumps();
  if (!sigsetjmp(target, 1))
    faults(1);
  exits();
  return 1;
}
