// A resolver runs before any constructor, and before relocation is complete.
// expect resolve: 1/4
// expect one: 1/1
// expect two: 0/1
int setting = 1, sink;
static int one(void) { return 1; }
static int two(void) { return 2; }
static int (*resolve(void))(void) {
  if (setting > 1)
    sink++;
  if (setting)
    return one;
  return two;
}
int chosen(void) __attribute__((ifunc("resolve")));
int main(void) { return chosen() != 1; }
