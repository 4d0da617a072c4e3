// A `?:` is one decision, whatever the front end would fold it and the operators around it to.
// expect compared: 1/2
// expect of_constants: 2/2
// expect nested: 2/6
// expect same_value: 1/2
// expect elvis: 2/2
// expect decrement: 1/2
// expect set_bit: 2/2
// expect by_flag: 1/2
// expect by_field: 2/2
// expect truth: 1/2
// expect truth_of_arms: 2/2
// expect sign: 1/2
// expect negation: 1/2
// expect both: 2/2
// expect either: 1/2
// expect constant_test: 1/1
// expect constants: 1/1
// expect known: 1/1
#include <stdbool.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
struct Bits { unsigned on : 1; } on = {1}, off;
int compared(int x) { return MAX(x, 0) > 0; }
int of_constants(int x) { return (x > 0 ? 3 : 4) == 3; }
int nested(int x) { return MIN(MIN(x, 10), 20); }
int same_value(int x, int y) { return (x == y ? y : x) + 1; }
int elvis(int x) { return (x ?: 0) * 2; }
unsigned decrement(unsigned n) { unsigned less = n ? n - 1 : 0; return less; }
int set_bit(int x) { int set = (x & 1) ? x | 2 : x; return set; }
int by_flag(bool more, int x) { int sum = more ? x + 3 : x; return sum; }
int by_field(struct Bits *bits, int x) { int sum = bits->on ? x + 3 : x; return sum; }
bool truth(int x) { return x > 3 ? true : false; }
bool truth_of_arms(int x, int y) { bool any = x > 0 ? x : y; return any; }
int sign(int x) { int is_negative = x < 0 ? 1 : 0; return is_negative; }
int negation(bool b) { return !b ? 1 : 0; }
int both(int x, int y) { int all = x > 0 ? y > 0 : 0; return all; }
int either(int x, int y) { int any = x > 0 ? 1 : y > 0; return any; }
int constant_test(int x) { int sum = sizeof x > 1 ? x + (x < 3) : 0; return sum; }
int constants(void) {
  static const int limit = 3;
  static int start = (limit > 2 ? 1 : 2) + 1;
  char buffer[MAX(2, 4) + 1];
  __asm__("" : : "i"(MIN(1, 2) + 1));
  return start + sizeof buffer;
}
int known(int x) { return __builtin_constant_p(MIN(x, 10) <= 10); }
int main(void) {
  int sum = compared(1) + of_constants(0) + of_constants(1) + nested(0) + nested(50) + same_value(1, 1);
  sum += elvis(0) + elvis(1) + decrement(5) + set_bit(1) + set_bit(4) + by_flag(true, 1);
  sum += by_field(&on, 1) + by_field(&off, 1) + truth(4) + truth_of_arms(1, 0) + truth_of_arms(0, 0) + sign(-1);
  sum += negation(false) + both(0, 1) + both(1, 1) + either(0, 1) + constant_test(1) + constants() + known(1);
  return sum != 52;
}
// only GCC: the program checks what GCC takes for a constant
