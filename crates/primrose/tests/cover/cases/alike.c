// A `?:` is one decision though its arms come to the same, or to what its test has shown.
// expect or_null: 1/2
// expect or_zero: 2/2
// expect equal: 1/2
// expect same: 1/2
// expect same_float: 2/2
// expect by_bool: 1/2
// expect both_positive: 1/2
// expect narrowed: 2/2
// expect widened: 1/2
// expect inner: 1/3
// expect of_choice: 1/2
// expect argument: 1/2
// expect positive: 1/2
// expect added: 2/2
// expect scaled: 1/2
// expect in_order: 1/2
// expect sized: 1/1
#include <stdbool.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))
int table[2], step;
char *or_null(char *p) { char *q = p ? p : 0; return q; }
int or_zero(int x) { int y = x ?: 0; return y; }
int equal(int x, int y) { const int z = x == y ? y : x; return z; }
int same(int x, int y) { return x ? y : y; }
long double same_float(double x, long double y) { long double z = x ? y : y; return z; }
int by_bool(bool b, int y) { int z = b ? y : y; return z; }
int both_positive(int x) { return (x ? 3 : 4) > 0; }
unsigned char narrowed(int x) { return (unsigned char)(x ? 256 : 0); }
long widened(int x, int y) { return (x ? y : y) + 1L; }
long inner(int x, int y) { return (x > 0 ? (y > 0 ? y : y) : 0) + 1L; }
int of_choice(int x, int y) { return ((x ? y : 1) > y) + 2; }
int argument(int x) { return __builtin_abs(x ? x : 0); }
bool positive(int x) { bool b = MAX(x, 0) > 0; return b; }
int added(int x, int y) { return 3 + (x ? y > 0 : 0); }
int scaled(int x, int y) { int z = 2 * (x ? !y : (y > 1) + 1); return z; }
int *advance(void) { step = 7; return table; }
#ifdef __cplusplus
void in_order(int x) { int *to = advance(); *to += x ? step : 0; }
#else
void in_order(int x) { *advance() += x ? step : 0; }
#endif
int sized(int x) { return __builtin_object_size(x ? table : table, 0); }
int main(void) {
  int sum = !or_null(0) + or_zero(0) + or_zero(2) + equal(1, 1) + same(0, 1) + same_float(0, 1) + same_float(1, 1);
  sum += by_bool(true, 1) + both_positive(0) + narrowed(0) + narrowed(1) + widened(0, -1) + inner(1, -1) + of_choice(1, 1) - 2 + argument(0) + positive(1);
  sum += added(0, 1) + added(1, 1) + scaled(0, 2) + sized(0);
  in_order(1);
  return sum != 29 || table[0] != 7;
}
// only GCC: the program checks the size that GCC gives an object
