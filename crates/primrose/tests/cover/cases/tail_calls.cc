// options: -O2
// A call stays a jump where only the lives of variables end after it, or a record is handed on.
// expect with_an_address(long): 2/2
// expect with_a_record(long): 2/2
struct Pair {
  long first, second;
};
int with_an_address(long);
Pair with_a_record(long);
int (*volatile again)(long) = with_an_address;
Pair (*volatile once_more)(long) = with_a_record;
static inline void step(long *next, long n) { *next = n - 1; }
int with_an_address(long n) {
  if (!n)
    return 0;
  long next;
  step(&next, n);
  return again(next);
}
__attribute__((noinline)) Pair hands_on(long n) {
  Pair result = once_more(n);
  return result;
}
Pair with_a_record(long n) {
  if (!n)
    return {0, 1};
  return hands_on(n - 1);
}
int main(int count, char **) { return with_an_address(3000000 + count) + with_a_record(3000000 + count).first; }
// only GCC: Clang's plain build overflows its stack
