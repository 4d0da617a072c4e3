// The same in C++, and in its templates, lambdas and coroutines.
// options: -std=c++20
// expect or_null: 1/2
// expect or_zero: 2/2
// expect equal: 1/2
// expect same: 1/2
// expect same_float: 2/2
// expect by_bool: 1/2
// expect both_positive: 1/2
// expect narrowed: 2/2
// expect widened: 1/2
// expect inner: 1/3
// expect of_choice: 1/2
// expect argument: 1/2
// expect positive: 1/2
// expect added: 2/2
// expect scaled: 1/2
// expect in_order: 1/2
// expect sized: 1/1
// expect int in_template<int>(int): 1/2
// expect in_lambda(int): 1/2
// expect by_reference(int&, int): 2/2
// expect suspended [clone .actor]: 1/2
// expect constant(): 1/1
#include <coroutine>
extern "C" {
#define main checked
#include "alike.c"
#undef main
}
template <typename T> T in_template(T x) { T y = x ? x : 0, z{y}; return z; }
int in_lambda(int x) { int y = [](int z) { int own = z; return own; }(x ? x : 0); return y; }
int by_reference(int &y, int x) { int &z = x ? y : y; return ++z; }
int constant() { const int size = sizeof step > 1 ? 2 : 3; static_assert(size == 2); return size; }
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
Task suspended(int x) { step = x ? x : 0; co_return; }
int main() {
  int count = 0;
  suspended(0), by_reference(count, 0), by_reference(count, 1);
  return checked() || in_template(0) || in_lambda(0) || count != constant();
}
// with Clang sized: 1/2
