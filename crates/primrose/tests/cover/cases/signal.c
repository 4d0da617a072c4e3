// A handler runs the function that it interrupted, the other way.
// expect interrupted: 2/4
// expect handle: 1/1
#include <signal.h>
volatile int sink;
void interrupted(int outer) {
  if (outer)
    raise(SIGUSR1);
  if (outer)
    sink++;
}
void handle(int number) { interrupted(number == 0); }
int main(void) {
  signal(SIGUSR1, handle);
  interrupted(1);
  return sink != 1;
}
