// The same in C++, which also keeps a `?:` that is a whole expression, and whose arms are of one value.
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
// expect or_null(char*): 1/2
// expect or_zero(int): 2/2
extern "C" {
#define main checked
#include "hidden.c"
#undef main
}
char *or_null(char *p) { return p ? p : 0; }
constexpr int or_zero(int x) { return x != 0 ? x : 0; }
static_assert(or_zero(3) == 3, "");
int main() {
  volatile int zero = 0;
  return checked() || or_null(nullptr) || or_zero(zero) || or_zero(zero + 1) != 1;
}
// only GCC: the program checks what GCC takes for a constant
