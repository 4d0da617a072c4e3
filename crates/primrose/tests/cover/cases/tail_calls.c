// options: -O2
// A call in tail position stays a jump, or these would overflow the stack.
// expect odd: 2/2
// expect even: 1/2
// expect through_a_variable: 3/3
// expect with_no_result: 3/3
// expect counts: 2/2
int even(unsigned), through_a_variable(unsigned);
void with_no_result(unsigned);
int (*volatile again)(unsigned) = through_a_variable;
void (*volatile once_more)(unsigned) = with_no_result;
int sink;
__attribute__((noinline)) int odd(unsigned n) { return n == 0 ? 0 : even(n - 1); }
__attribute__((noinline)) int even(unsigned n) { return n == 0 ? 1 : odd(n - 1); }
int through_a_variable(unsigned n) {
  int result;
  switch (n % 2 + !n * 2) {
  case 0:
    result = again(n - 1);
    break;
  case 1:
    sink++;
    result = again(n - 1);
    break;
  default:
    result = 0;
  }
  return result;
}
void with_no_result(unsigned n) {
  if (n % 2) {
    once_more(n - 1);
    return;
  }
  if (n)
    once_more(n - 1);
}
unsigned counts(unsigned n) {
  if (n == 0)
    return 0;
  unsigned rest = counts(n - 1);
  return rest + 1;
}
int main(int count, char **words) {
  const unsigned deep = 3000000 + count;
  with_no_result(deep);
  return even(deep) + through_a_variable(deep) + (counts(deep) != deep) + !words;
}
