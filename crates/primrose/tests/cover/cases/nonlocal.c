// Paths also start where a nonlocal goto or `__builtin_longjmp` lands. Neither function gets to its `return 0`.
// expect search: 1/2
// expect builtin: 1/2
int search(int wanted) {
  __label__ found;
  void visit(int value) {
    if (value == wanted)
      goto found;
  }
  visit(1);
  if (0)
  found:
    return 1;
  return 0;
}
static void *buffer[5];
__attribute__((noinline)) void jump(void) { __builtin_longjmp(buffer, 1); }
int builtin(void) {
  if (__builtin_setjmp(buffer))
    return 1;
  jump();
  return 0;
}
int main(void) { return !search(1) || !builtin(); }
// only GCC: it has nested functions
