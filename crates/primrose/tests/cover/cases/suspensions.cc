// options: -std=c++20
// A coroutine has the paths of its source, and a path goes on across a suspension. GCC names its body an actor.
// expect straight [clone .actor]: 1/1
// expect twice [clone .actor]: 2/4
// expect abandoned [clone .actor]: 0/1
// expect refused [clone .actor]: 2/2
// expect catches [clone .actor]: 2/2, 1/1
// expect straight(): 1/1
// lines: 35 36 37 49 not 50
#include <coroutine>
int sink;
struct Guard {
  ~Guard() { sink++; }
};
struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
  ~Task() { handle.destroy(); }
};
struct Maybe {
  int way;
  bool await_ready() { return way == 0; }
  bool await_suspend(std::coroutine_handle<>) { return way == 1; }
  int await_resume() { return way < 0 ? throw way : way; }
};

Task straight() {
  Guard guard;
  co_await std::suspend_always{};
  sink += co_await Maybe{1};
  co_return;
}
Task twice(int one, int other) {
  if (one)
    sink++;
  co_await std::suspend_always{};
  if (other)
    sink++;
}

Task abandoned() {
  Guard guard;
  co_await std::suspend_always{};
  sink++;
}
Task refused(int way) {
  Guard guard;
  if (co_await Maybe{way} == 2)
    co_return;
  sink++;
}
Task catches(int way) {
  try {
    co_await Maybe{way};
  } catch (int) {
    sink++;
  }
}
void finish(const Task &task) {
  while (!task.handle.done())
    task.handle.resume();
}
int main() {
  finish(straight());
  // Both are under way at once, and neither takes the other's state.
  Task one = twice(1, 0), other = twice(0, 1), third = abandoned();
  one.handle.resume(), other.handle.resume(), third.handle.resume();
  finish(one), finish(other);
  finish(refused(0)), finish(refused(2)), finish(catches(1)), finish(catches(-1));
}
