// options: -std=c++20
// expect count [clone .actor]: 6/15
// expect main::{lambda(int)#1}::operator()(int) const: 1/2
// lines: 25 26 27 not 29
#include <coroutine>
struct Numbers {
  struct promise_type {
    int value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int next) noexcept {
      value = next;
      return {};
    }
    void return_void() noexcept {}
    void unhandled_exception() noexcept {}
  };
  std::coroutine_handle<promise_type> handle;
};
int sink;
Numbers count(int limit) {
  for (int i = 0; i < limit; i++)
    // Two of these are under way at once.
    if (i < 100) {
      sink++;
      co_yield i;
    } else {
      sink--;
    }
}
int main() {
  auto positive = [](int x) {
    if (x > 0)
      return 0;
    return 1;
  };
  Numbers one = count(2), other = count(2);
  for (int i = 0; i < 3; i++) {
    one.handle.resume();
    other.handle.resume();
  }
  one.handle.destroy();
  other.handle.destroy();
  return positive(sink) + (sink != 4);
}
// with Clang main::{lambda(int)#1}::operator()(int) const: none
// with Clang main::$_0::operator()(int) const: 1/2
