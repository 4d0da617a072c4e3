// The same in C++, on the lines of that file.
// lines: 6 8 11 12 16 not 7 13 17
#include "conditionals.c"
