// Exceptions, objects returned in memory, virtual calls, member pointers and coroutines.
#include <coroutine>
#include <stdexcept>
#include <string>

struct Shape { virtual int sides() const = 0; virtual ~Shape(); int id; bool seen : 1; };
struct Pair { long a[4]; };
Pair pair();
std::string label(int);

int guarded(const Shape &shape, Pair *out, int Shape::*member, int (Shape::*method)() const) {
  static int calls = shape.sides();
  try {
    *out = pair();
    std::string name = label(shape.*member) + "!";
    return name.size() + (shape.*method)() + shape.seen;
  } catch (const std::runtime_error &) {
    return -calls;
  } catch (...) {
    throw;
  }
}

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

Task count(int n) {
  for (int i = 0; i < n; i++) co_await std::suspend_always{};
}

decltype(nullptr) nothing(decltype(nullptr) none) { return none; }
