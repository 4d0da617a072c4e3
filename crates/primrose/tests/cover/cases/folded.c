// A `?:` that the front end folds away is still a decision, and a tie takes the arm that the source gives it.
// expect above: 1/2
// expect at_least: 2/2
// expect reversed: 1/2
// expect off_by_one: 2/2
// expect by_macro: 2/2
// expect lesser: 1/2
// expect of_a_sum: 2/2
// expect magnitude: 1/2
// expect negated: 2/2
// expect narrow: 2/2
// expect calls: 1/1
// expect arithmetic: 1/1
// expect with_arithmetic: 1/4
#define LIMIT 100
#define MIN(a, b) ((a) < (b) ? (a) : (b))
int above(int v) { return v > 100 ? 100 : v; }
int at_least(int v) { return v >= LIMIT ? LIMIT : v; }
int reversed(int v) { return (100 < v) /* ? */ ? 100 : v; }
int off_by_one(int v) { return v > 99 ? 100 : v; }
int by_macro(int v) { return MIN(v, LIMIT); }
int lesser(int a, int b) { return a <= b ? a : b; }
int of_a_sum(int a, int b) { return MIN(a + 1, b); }
int magnitude(int v) { return v < 0 ? -v : v; }
int negated(int v) { return v > 0 ? v : -v; }
int narrow(unsigned char c) { return c > 3 ? c : 3; }
#ifndef __cplusplus
_Atomic
#endif
int shared;
int calls(int v, double d) { return (shared *= 2) + __builtin_abs(v) + __builtin_fabs(d) + __builtin_isinf_sign(d) + __builtin_fpclassify(0, 1, 2, 3, 4, d); }
#define TWICE(x) (((x) > 0) * 2)
#define EITHER(x) ((x) > 0 ? 2 : 5)
int arithmetic(int v) { return (7 + (v > 1)) ^ (!v * 2) ^ TWICE(v); }
int with_arithmetic(int v) { return (7 + (v > 1 ? 2 : 5)) ^ (EITHER(v) * 2); }
int main(void) {
  arithmetic(0), with_arithmetic(0);
  int sum = above(0) + above(100) + at_least(0) + at_least(100) + reversed(0) + reversed(100);
  sum += off_by_one(99) + off_by_one(100) + by_macro(1) + by_macro(100);
  sum += lesser(1, 2) + lesser(2, 2) + of_a_sum(1, 3) + of_a_sum(2, 3);
  sum += magnitude(0) + magnitude(5) + negated(0) + negated(5) + narrow(3) + narrow(4) + calls(-1, -2);
  return sum != 630;
}
