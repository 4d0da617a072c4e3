// Loops that SVE can vectorise, with an exception, a virtual call and float rounding around them.
#include <cstdio>
#include <stdexcept>

__attribute__((noinline)) void gather(float *__restrict to, const float *from, const int *places, int count) {
  for (int i = 0; i < count; i++)
    if (places[i] >= 0)
      to[i] = from[places[i]] * 0.1f + to[i];
  if (to[0] > 1)
    throw std::range_error("too large");
}

struct Filter {
  virtual void apply(long *__restrict values, const long *by, int count) = 0;
};
struct Scaler : Filter {
  void apply(long *__restrict values, const long *by, int count) override;
};
void Scaler::apply(long *__restrict values, const long *by, int count) {
  for (int i = 0; i < count; i++)
    values[i] = values[i] * by[i] / 7;
}

int main() {
  static float to[999], from[999];
  static int places[999];
  static long values[999], by[999];
  for (int i = 0; i < 999; i++)
    from[i] = 1 + i / 3.f, places[i] = i * 37 % 999 - (i % 5 == 4 ? 1000 : 0), values[i] = i, by[i] = 999 - i;
  volatile int count = 990;
  int rounds = 0;
  try {
    for (;; rounds++)
      gather(to, from, places, count);
  } catch (const std::range_error &) {
  }
  Scaler scaler;
  Filter *volatile filter = &scaler;
  filter->apply(values, by, count);
  std::printf("%d", rounds);
  for (int i = 0; i < 999; i++)
    std::printf(" %a %ld", to[i], values[i]);
}
