// As in decisions.c. A test that GCC has moved out of its expression has GCC's words.
// GCC 12 miscompiles an `if` that awaits in a body with no variable.
#include <coroutine>
int sink;
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
std::coroutine_handle<> waiting;
struct Later {
  int value;
  bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> handle) { waiting = handle; }
  bool await_resume() { return value; }
};

//= [a --, co_await Later{b} -+]
Task joined(bool a, int b) { int step = 1; if (a && co_await Later{b}) sink += step; }
//= [a --, co_await Later{b} > 0 +-]
Task stored(bool a, int b) { bool either = a || co_await Later{b} > 0; sink = either; }
//= [a --, co_await Later{b} --, c -+]
Task middle(bool a, int b, bool c) { int step = 1; if (a && co_await Later{b} && c) sink += step; }
//= [a --, co_await Later{b} --, co_await Later{c} -+]
Task twice(bool a, int b, int c) { sink = (a || co_await Later{b}) && co_await Later{c} ? sink : 7; }
//= [a --, b --, co_await Later{c} -+]
Task inner(bool a, bool b, int c) { int step = 1; if (a && (b && co_await Later{c})) sink += step; }
//= [a --] | Clang: [a --, co_await Later{b} -+]
Task unused(bool a, int b) { (void)(a && co_await Later{b}); }
//= [a +-]
Task written(bool a, int b) { bool result; if (a) result = co_await Later{b}; else result = false; sink = result; }

void finish(Task) {
  while (auto handle = waiting)
    waiting = nullptr, handle.resume();
}

int main() {
  finish(joined(true, 0)), finish(stored(false, 1)), finish(middle(true, 1, false)), finish(twice(false, 1, 0));
  finish(inner(true, true, 0)), finish(unused(true, 0)), finish(written(true, 0));
}
