// Shared by a library and a program, so that each has its own copy of the inline functions.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#define KERNEL __attribute__((noinline, noclone, noipa))

template <typename T> KERNEL T dot(const T *a, const T *b, int count) {
  T sum = 0;
  for (int i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

struct Named {
  virtual ~Named() = default;
  virtual std::string name() const = 0;
  long padding[3] = {1, 2, 3};
};

struct Filter {
  virtual ~Filter() = default;
  virtual void apply(int *data, int count) = 0;
};

// Through a Filter, `apply` is reached by a thunk that adjusts `this`.
struct Gain : Named, Filter {
  explicit Gain(int factor) : factor(factor) {}
  std::string name() const override { return "gain " + std::to_string(factor); }
  void apply(int *data, int count) override;
  int factor;
};

struct Big {
  int values[64];
};

using Dot = int (*)(const int *, const int *, int);
using Total = int (*)(Big, int);
Dot dot_in_library();
Total total_in_library();
int total(Big by_value, int weight);
void checked(int *data, int count, int mode);
int recover(int *data, int count, int mode);
int weigh(int count, ...);
unsigned series(unsigned count);
extern int before_main;
