// A path is covered when a run reaches the last statement of its last block. Paths into a handler count.
// expect throws_first(int): 0/1
// expect on_one_line(int): 0/1
// expect throws_last(int): 1/1
// expect in_the_last_statement(int): 1/1
// expect after_a_branch(int): 0/2
// expect goes_round(int): 2/5
// expect handles(int): 3/3, 2/2
// expect never_handles(int): 1/2, 0/1
// expect two_handlers(int): 2/3, 1/2
// expect throws_itself(int): 1/2, 1/2
// expect destructor_throws(): 2/2
// lines: 20 26 31 35 41 not 21 22 36 42 61 62 69 70 77
#include <string>
int sink;
void check(int x) { if (x < 0) throw x; }
int value(int x) { return check(x), x; }

int throws_first(int x) {
  check(x);
  sink = x;
  return sink;
}
int on_one_line(int x) { check(x); sink = x; return 1; }
void throws_last(int x) {
  std::string text(sink & 3, 'x');
  check(x);
}
int in_the_last_statement(int x) {
  sink++;
  return value(x) + 1;
}
void after_a_branch(int x) {
  if (x) {
    check(x);
    sink++;
  }
}
void goes_round(int x) {
  for (int i = 0; i < 5; i++) {
    check(x - i);
  } sink++;
}
int handles(int x) {
  try {
    std::string text(3, 'x');
    check(x);
    check(x + 100);
  } catch (int error) {
    if (error < -1)
      return 2;
    return 1;
  }
  return 0;
}
int never_handles(int x) {
  try {
    return value(x);
  }
  // Nothing is thrown.
  catch (...) {
    return 1;
  }
}
void two_handlers(int x) {
  try {
    check(x);
  } catch (int) {
  } catch (long) {
    sink++;
  }
}
void throws_itself(int x) {
  try {
    check(x);
    // The call above has thrown.
    throw 1;
  } catch (int) {
  }
}
struct Rude {
  ~Rude() noexcept(false) { check(--left); }
  static int left;
};
int Rude::left = 1;
void destructor_throws() {
  try {
    Rude rude;
  } catch (int) {
    sink++;
  }
}
template <class Call> void attempt(Call call, int x) {
  try {
    call(x);
  } catch (int) {
  }
}
int main() {
  attempt(throws_first, -1), attempt(on_one_line, -1), attempt(throws_last, -1), attempt(in_the_last_statement, -1);
  attempt(after_a_branch, -1), attempt(goes_round, 0);
  handles(0), handles(-1), handles(-2), never_handles(0), two_handlers(0), two_handlers(-1), throws_itself(-1);
  destructor_throws(), destructor_throws();
}
