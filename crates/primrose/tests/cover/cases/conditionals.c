// An arm of `?:` that did not run is a missed line, wherever the operators stand.
// lines: 6 8 11 12 16 not 7 13 17
int sink;
int one(void) { return ++sink; }
int first(int x) {
  return x > 5
    ? one()
    : one() + 1;
}
int second(int x) {
  sink = x < 5 && sink > 0 ?
    one() :
    one() + 1;
  return 0;
}
int third(int x) { return x < 5 ? 1
    : one();
}
int main(void) { return first(0) + second(0) + third(0) - 3; }
