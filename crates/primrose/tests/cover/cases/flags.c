// A `?:` of zero and another constant is a decision, though GCC folds it to a comparison or to a test of one bit.
// expect status: 1/2
// expect both_ways: 2/2
// expect bit: 1/2
// expect sign: 1/2
// expect parity: 1/2
// expect by_macro: 1/2
// expect of_a_constant: 1/1
// expect compares: 1/1
// expect weighs: 1/1
// expect plural: 1/1
// expect converts: 1/1
// expect is_not_zero: 1/2
// expect tests_each_part: 1/3
// expect picks_a_float: 1/8
// expect picks_a_text: 1/4
#define WIDE 4
#define TRUTH(x) ((x) ? 1 : 0)
#define IS_WIDE (x & WIDE)
int status(int ok) { return ok ? 0 : 1; }
int both_ways(int x) { return x > 3 ? 1 : 0; }
int bit(int x) { return (x & WIDE) ? WIDE : 0; }
int sign(int x) { return x < 0 ? 8 : 0; }
int parity(int x) { return x % 2 ? 1 : 0; }
int by_macro(int x) { return TRUTH(x & 8); }
int of_a_constant(int x) { return WIDE ? IS_WIDE : 0; }
int compares(int x, int y) { return x == y; }
double weighs(int x, double weight) { return weight * (x > 0); }
const char *plural(int count) { return "s" + (count == 1); }
double converts(int x) { return x < 0; }
double picks_a_float(int x, int y) { return (x ? 1.0 : 0.0) + (!y ? 1.0 : 0.0) + (x < y ? 1.0 : 0.0); }
int picks_a_text(int x, int y) { return *(x ? "a" : "b") < (x == y ? "c" : "d")[y]; }
int is_not_zero(_Complex double z) {
  if (z)
    return 1;
  return 0;
}
int tests_each_part(_Complex double z) { return __real__ z != 0 || __imag__ z != 0; }
int main(void) {
  int sum = status(0) + both_ways(3) + both_ways(4) + bit(5) + sign(-1) + parity(-3) + by_macro(8);
  sum += of_a_constant(4) + compares(1, 1) + (int)weighs(1, 2) + !*plural(1);
  sum += (int)converts(-1) + (int)picks_a_float(0, 0) + picks_a_text(0, 0);
  return sum + is_not_zero(1) + tests_each_part(1) != 29;
}
