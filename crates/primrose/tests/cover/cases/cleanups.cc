// Clean-ups that several ways share, and the flags that steer them, leave the paths that C would have.
// expect conjunction(int, int): 3/3
// expect with_temporary(int): 3/3
// expect leaves_scope(int): 3/3
// expect nested_scopes(int): 3/4
// expect loops(int): 2/16
// expect one_of_two_returns(int): 1/3
// The jumps that share a clean-up keep their own lines.
// lines: 29 31 55 64 not 44 53 66
int sink;
struct Guard {
  ~Guard() { sink++; }
  explicit operator bool() const { return sink > 0; }
};
bool test(int value) { return value; }
int conjunction(int one, int other) {
  if (test(one) && test(other))
    return 1;
  return 0;
}
int with_temporary(int one) {
  if (test(one) && Guard())
    return 1;
  return 0;
}
int leaves_scope(int way) {
  {
    Guard guard;
    if (way == 0)
      return 0;
    if (way == 1)
      goto out;
  }
  sink++;
out:
  return 1;
}
int nested_scopes(int way) {
  Guard outer;
  {
    Guard inner;
    switch (way) {
    case 0: return 1;
    case 1: { Guard third; return 2; }
    }
    if (way == 2) return 3;
  }
  return 4; }
int loops(int count) {
  for (int i = 0; i < count; i++) {
    Guard guard;
    if (i == 5)
      continue;
    if (i == 0)
      break;
  }
  return 0;
}
int one_of_two_returns(int way) {
  {
    Guard guard;
    if (way == 0) return 1;
    if (way == 1)
      return 2;
  }
  return 3;
}
int main() {
  conjunction(0, 0), conjunction(1, 0), conjunction(1, 1);
  sink = 0;
  with_temporary(0), with_temporary(1), with_temporary(1);
  leaves_scope(0), leaves_scope(1), leaves_scope(2);
  nested_scopes(0), nested_scopes(2), nested_scopes(3);
  loops(0), loops(1);
  return one_of_two_returns(1) - 2;
}
