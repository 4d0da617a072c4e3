// A path is covered when its last block is entered.
// expect leave: 1/2
// expect spin: 2/2
// expect cut_short: 0/4
#include <unistd.h>
int count;
void leave(int loudly) {
  if (loudly)
    count++;
  _exit(0);
}
void tick(void) {
  if (++count == 3)
    leave(0);
}
void spin(void) {
  for (;;)
    tick();
}
void cut_short(int first, int second) {
  if (first)
    spin();
  if (second)
    count++;
}
int main(void) { cut_short(1, 1); }
