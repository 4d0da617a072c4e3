// options: -std=c++20
// A condition that awaits has the paths that it would have with calls.
// expect both [clone .actor]: 3/3
// expect nested [clone .actor]: 5/5
#include <coroutine>
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
struct Ready {
  int value;
  bool await_ready() { return true; }
  void await_suspend(std::coroutine_handle<>) {}
  int await_resume() { return value; }
};
int count;
Task both(int x, int y) {
  if (co_await Ready{x} && co_await Ready{y})
    count++;
}
Task nested(int x, int y, int z) {
  if ((co_await Ready{x} && co_await Ready{y}) || z)
    count++;
}
int main() {
  for (int i = 0; i < 8; i++)
    both(i & 1, i & 2), nested(i & 1, i & 2, i & 4);
  return count != 7;
}
