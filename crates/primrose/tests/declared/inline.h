// Inline versions, which each file that uses them compiles again.
#define VERSION(list) __attribute__((target_version(list)))

VERSION("avx2") inline int twins(int x) { return x * 3; }
VERSION("default") inline int twins(int x) { return x * 3; }
VERSION("avx") inline int twins(int x) { return x * 3; }

VERSION("avx2") inline int count() {
  static int calls;
  return calls += 2;
}
VERSION("default") inline int count() {
  static int calls;
  return ++calls;
}

VERSION("sse2") constexpr int constant() { return 1; }
VERSION("default") constexpr int constant() { return 0; }
VERSION("avx2") constexpr int constant() { return 20; }

int sure();
int (*address())(int);
