// options: -O2
// A destructor that comes to nothing keeps no call from being a jump. One that does not still runs at any depth.
// expect scoped(long): 2/2
int ended;
struct Scope {
  bool is_armed;
  __attribute__((always_inline)) ~Scope() {
    if (is_armed)
      ended++;
  }
};
int scoped(long), (*volatile again)(long) = scoped;
int scoped(long n) {
  Scope scope{false};
  return n ? again(n - 1) : 0;
}
int counted(long, bool), (*volatile once_more)(long, bool) = counted;
int counted(long n, bool is_armed) {
  Scope scope{is_armed};
  return n ? once_more(n - 1, is_armed) : throw 0;
}
int main() {
  try {
    counted(999, true);
  } catch (int) {
  }
  return scoped(3000000) + (ended != 1000);
}
// only GCC: under Clang, a call after the recursive one keeps that from being a jump
