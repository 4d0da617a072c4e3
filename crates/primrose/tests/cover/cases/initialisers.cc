// options: -std=c++17
// The initialisers of globals and of members are code, each on its own line. So are functions that nobody calls.
// expect Box::Box(): 1/2
// expect Spelled::Spelled(int): 1/1
// expect Holder<int>::Holder(): 1/2
// expect unused(int): 0/2
// expect Spelled::never() const: 0/1
// expect Idle::Idle(): 0/1
// expect file_local(): 0/1
// lines: 14 16 17 18 20 22 25 28 32 34 not 15 21 26 27 33 37 38 39
#include <iostream>
int seed() { static int count; return ++count; }
int base = 1;
int level = seed() > 50
  ? seed()
  : seed();
thread_local int own = seed();
std::string label = "a label that is too long to be short";
struct Box {
  int size = seed() > 50
    ? seed()
    : seed();
};
struct Spelled {
  int given = seed();
  int replaced = seed();
  int never() const { return 1; }
  Spelled(int value) : replaced(value) {}
};
template <class T> struct Holder {
  T plain;
  T held = seed() > 50
    ? seed()
    : seed();
  T unused_member() { return held; }
};
inline int unused(int x) { return x ? seed() : 2; }
struct Idle { Idle() { seed(); } };
static inline int file_local() { return 1; }
template <class T> T never_instantiated(T x) { return x; }
int main() {
  Box box, copy = box;
  Spelled spelled(1);
  Holder<int> holder;
  return !(own + copy.size + spelled.given + holder.held);
}
