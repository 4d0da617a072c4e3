#include "kernel.h"

template <class T> static T larger(T a, T b) {
  if (sign(a - b) > 0)
    return a;
  return b;
}

int largest(int a, int b) { return larger(a, b); }
