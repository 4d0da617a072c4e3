#include "kernel.h"

int main(void) {
  static int from[103], to[103];
  from[102] = 2;
  scale(to, from, 3, 103);
  return to[102] != 12351 || largest(2, 1) != 2 || largest(1, 2) != 2;
}
