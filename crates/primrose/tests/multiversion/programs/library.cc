#include "shapes.h"
#include <cstdarg>

KERNEL void Gain::apply(int *data, int count) {
  const int by = factor;
  for (int i = 0; i < count; i++)
    data[i] = data[i] * by + 1;
}

KERNEL int total(Big by_value, int weight) {
  int sum = 0;
  for (int i = 0; i < 64; i++)
    sum += by_value.values[i] * (weight + i);
  return sum;
}

struct Trace {
  ~Trace() { std::puts("unwound"); }
};

// A landing pad, a jump table and a cold part, in one clone.
KERNEL void checked(int *data, int count, int mode) {
  Trace trace;
  for (int i = 0; i < count; i++)
    data[i] = (data[i] * mode - 7) & 0xfff;
  switch (mode) {
  case 1: std::puts("one"); break;
  case 2: std::printf("%d\n", data[1]); break;
  case 3: throw std::runtime_error("three");
  case 4: std::putchar('4'); break;
  case 5: throw data[2];
  case 6: std::printf("six %d\n", data[0]); break;
  }
}

// Handlers are numbered before a clone is made, and the clone's tables must keep the numbers.
KERNEL int recover(int *data, int count, int mode) {
  for (int i = 0; i < count; i++)
    data[i] = data[i] * mode + 1;
  try {
    try {
      checked(data, count, mode);
    } catch (const std::logic_error &) {
      return 1;
    } catch (int) {
      return 2;
    }
  } catch (const std::runtime_error &) {
    return 3;
  } catch (...) {
    return 4;
  }
  return 0;
}

KERNEL int weigh(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  const int *data = va_arg(arguments, const int *);
  int by = int(va_arg(arguments, double)), sum = 0;
  va_end(arguments);
  for (int i = 0; i < count; i++)
    sum += data[i] * (by + i);
  return sum;
}

// Sanitizers keep loops over memory from being vectorised. This one touches none.
KERNEL unsigned series(unsigned count) {
  unsigned sum = 0;
  for (unsigned i = 0; i < count; i++)
    sum += (i * i) ^ (i >> 3);
  return sum;
}

Dot dot_in_library() { return dot<int>; }
Total total_in_library() { return total; }

int before_main;
__attribute__((constructor(101))) static void early() {
  static const int data[40] = {1, 2, 3, 4};
  before_main = dot(data, data, 40);
}
