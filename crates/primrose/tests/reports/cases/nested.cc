#include <cstdlib>

template <class T> T twice(T value) {
  return value + value;
}

int never(int n) { return twice(1.0 * n); }
auto global = [](int n) {
  return n;
};

int quit() { std::exit(0); }

int skipped(int n) { // LCOV_EXCL_LINE
  return n;
}

int main(int count, char **) {
  auto unused = [](int n) {
    return n > 1 ? never(n) : 2;
  };
  auto brief = [](int n) { return n ? never(n) : 0; };
  struct Local {
    static int get() {
      return 3;
    }
  };
  if (count > 5)
    return unused(count) + brief(count) + Local::get() + skipped(count);
  count = global(twice(count));
  if (quit())
    return 1;
  return 0;
}
