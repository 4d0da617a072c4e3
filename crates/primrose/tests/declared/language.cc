// Versions beside the rest of C++. Each digit of the output is 1 where HIGH runs, and 0 elsewhere.
#include <algorithm>
#include <cstdio>
#include <string>

#define SPECIAL __attribute__((target_version(HIGH)))
#define DEFAULT __attribute__((target_version("default")))

int unannotated() { return 0; }
__attribute__((target(HIGH))) int unannotated() { return 1; }

namespace space {
__attribute__((target(HIGH))) int unannotated_last();
__attribute__((target("default"))) int unannotated_last();
} // namespace space
__attribute__((target(HIGH))) int space::unannotated_last() { return 1; }
int space::unannotated_last() { return 0; }

DEFAULT void may_throw() {}
SPECIAL void may_throw() { throw 1; }
int caught() {
  try {
    may_throw();
  } catch (int thrown) {
    return thrown;
  }
  return 0;
}

SPECIAL inline int with_locals() {
  static int values[] = {0, 1};
  std::sort(values, values + 2, [](int a, int b) { return a > b; });
  return values[0];
}
DEFAULT inline int with_locals() {
  static int values[] = {1, 0};
  std::sort(values, values + 2, [](int a, int b) { return a < b; });
  return values[0];
}

struct Padding {
  virtual ~Padding() {}
};
struct Shape {
  virtual int sides() const = 0;
};
class Square : public Padding, public Shape {
  int one = 1;

public:
  int sides() const override { return 0; }
  SPECIAL int sides() const override { return one; }
  SPECIAL int operator()(int) { return one; }
  DEFAULT int operator()(int) { return 0; }
};

template <typename T> struct Box {
  SPECIAL T get() { return T(1); }
  DEFAULT T get();
  __attribute__((target_clones("default", HIGH))) T twice(T x) { return x + x; }
};
template <typename T> DEFAULT T Box<T>::get() { return T(0); }

namespace {
SPECIAL std::string text(std::string start = "1") { return start; }
DEFAULT std::string text(std::string) { return "0"; }
} // namespace

int main() {
  Square square;
  Shape *volatile shape = &square;
  int (Square::*volatile member)(int) = &Square::operator();
  for (int ran : {unannotated(), space::unannotated_last(), caught(), with_locals(), shape->sides(), (square.*member)(0), Box<int>().get(),
                  int(Box<double>().get()), Box<int>().twice(unannotated()) / 2, std::stoi(text())})
    std::printf("%d", ran);
}
