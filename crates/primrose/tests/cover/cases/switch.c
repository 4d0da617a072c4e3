// expect classify: 3/5
// expect jump: 1/2
int classify(int x) {
  int result = 0;
  switch (x) {
  case 1:
  case 2:
    result++;
    __attribute__((fallthrough));
  case 3:
    result++;
    break;
  case 10 ... 20:
    return -1;
  case 30:
    break;
  }
  return result;
}
int jump(void) {
  __asm__ goto("" :::: taken);
  return 0;
taken:
  return 1;
}
int main(void) { return classify(2) != 2 || classify(15) != -1 || classify(99) != 0 || jump(); }
