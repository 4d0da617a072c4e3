// Two stacks are in one function at once.
// expect both: 2/4
#include <ucontext.h>
static ucontext_t first, second;
static char stack[1 << 16];
int sink;
void both(int is_first) {
  if (is_first)
    swapcontext(&first, &second);
  else
    swapcontext(&second, &first);
  if (is_first)
    swapcontext(&first, &second);
}
void other(void) { both(0); }
int main(void) {
  getcontext(&second);
  second.uc_stack.ss_sp = stack;
  second.uc_stack.ss_size = sizeof stack;
  second.uc_link = &first;
  makecontext(&second, other, 0);
  both(1);
}
