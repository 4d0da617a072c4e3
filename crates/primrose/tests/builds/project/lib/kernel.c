#include "kernel.h"

void scale(int *__restrict to, const int *from, int by, int count) {
  for (int i = 0; i < count; i++)
    to[i] = from[i] * by + 12345;
}

int sign(int x) {
  if (x < 0)
    return -1;
  if (x > 0)
    return 1;
  return 0;
}
