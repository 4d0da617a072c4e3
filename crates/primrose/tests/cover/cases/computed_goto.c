// The labels are the ways out of one branch, as the cases of a switch are.
// expect pick: 2/4
// expect run: 7/11
int pick(int which, int skip) {
  static void *const labels[] = {&&one, &&two, &&three};
  if (skip)
    goto two;
  goto *labels[which];
one:
  return 1;
two:
  return 2;
three:
  return 3;
}
int run(const char *code) {
  static void *const labels[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *labels[(int)*code++];
add:
  value++;
  goto *labels[(int)*code++];
twice:
  value *= 2;
  goto *labels[(int)*code++];
stop:
  return value;
}
int main(void) { return pick(0, 0) != 1 || pick(0, 1) != 2 || run("\1\1\2\2") != 8; }
