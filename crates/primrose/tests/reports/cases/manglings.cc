#include <ostream>
#include <vector>

int (*table[])(int) = {[](int n) { return n; }};
inline auto typed = []<class T>(T value) { return value; };

template <unsigned long N, char C> int numbered() { return N + C; }

struct Box {
  int member = [] { return 1; }();
  template <class... T> Box(int, T &&...) {}
  void print(std::ostream &, std::vector<std::istream *>) const && {}
};

int main() {
  void (Box::*volatile print)(std::ostream &, std::vector<std::istream *>) const && = &Box::print;
  return typed(1) + numbered<3, 'x'>() + Box(1, 2.0, "").member + !print;
}
