// The same in C++.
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
extern "C" {
#define main checked
#include "flags.c"
#undef main
}
int main() { return checked(); }
