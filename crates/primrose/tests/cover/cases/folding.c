// GCC would fold each of these when optimising.
// expect both: 1/3
// expect any: 1/4
// expect constant: 1/2
// expect range: 0/3
// expect jumps: 0/2
// expect dropped: 0/1
int both(int a, int b) {
  if (a > 0 && b > 0)
    return 1;
  return 0;
}
int any(int a) {
  if (a == 1 || a == 2 || a == 3)
    return 1;
  return 0;
}
int constant(void) {
  const int yes = 1;
  if (yes)
    return 1;
  return 0;
}
int range(char c) { return c >= 'a' && c <= 'z'; }
void jumps(int a) {
  if (a)
    goto out;
  else
    goto out;
out:;
}
__attribute__((unused)) static int dropped(void) { return 0; }
// This keeps the plain build's answer.
static inline __attribute__((always_inline)) int is_constant(int x) { return __builtin_constant_p(x); }
#ifdef __OPTIMIZE__
#define OPTIMISING 1
#else
#define OPTIMISING 0
#endif
int main(void) { return !both(1, 1) + !any(2) + !constant() + (is_constant(3) != OPTIMISING); }
// with Clang constant: 1/1
