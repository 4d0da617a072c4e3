// A way into a handler is a path. Unwinding through destructors is none.
// expect risky(int): 2/2
// expect cleans_up(int): 1/2
// expect catches(int): 2/2, 1/1
// expect only_an_array(int): 1/1
// expect folds(int, int): 1/4
int sink;
void risky(int x) {
  if (x)
    throw x;
}
struct Guard {
  ~Guard() { sink++; }
};
void cleans_up(int x) {
  Guard guard;
  risky(x);
  if (sink > 100)
    risky(0);
}
int catches(int x) {
  try {
    cleans_up(x);
  } catch (int) {
    return 1;
  }
  return 0;
}
void (*volatile indirect)(int) = risky;
int only_an_array(int x) {
  volatile int array[2] = {x, x};
  indirect(x);
  return array[x];
}
constexpr bool yes() { return true; }
int folds(int a, int b) {
  if (yes() && a > 0 && b > 0)
    return 1;
  return 0;
}
inline __attribute__((always_inline)) int is_constant(int x) { return __builtin_constant_p(x); }
#ifdef __OPTIMIZE__
constexpr int optimising = 1;
#else
constexpr int optimising = 0;
#endif
int main() { return catches(0) + !catches(1) + only_an_array(0) + folds(0, 0) + (is_constant(3) != optimising); }
// with Clang folds(int, int): 1/3
