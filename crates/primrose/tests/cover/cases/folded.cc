// The same in C++.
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
extern "C" {
#define main checked
#include "folded.c"
#undef main
}
int main() { return checked(); }
