/* Which calls need a dispatcher. The tests read the assembly. */
#define VERSION(list) __attribute__((target_version(list)))

VERSION("default") static int inner(int x) { return x + 100; }
VERSION("avx") static int inner(int x) { return x + 200; }

VERSION("default") int outer(int x) { return inner(x); }
VERSION("avx") int outer(int x) { return inner(x) + 1; }

VERSION("default") int ranked(int x) { return x + 300; }
VERSION("avx") int ranked(int x) { return x + 400; }
VERSION("avx2") int ranked(int x) { return x + 500; }

__attribute__((target("avx2"))) int sure(int x) { return ranked(x); }
__attribute__((target("avx"))) int unsure(int x) { return ranked(x); }

VERSION("default") static inline int unused(int x) { return x + 600; }
VERSION("avx") static inline int unused(int x) { return x + 700; }

VERSION("default") int twins(int x) { return x + 800; }
VERSION("popcnt") int twins(int x) { return x + 800; }

__attribute__((target_clones("default", "avx2"))) void add(int *restrict to, const int *from, int count) {
  for (int i = 0; i < count; i++)
    to[i] += from[i] * from[i];
}
__attribute__((target("avx2"))) void add_surely(int *to, const int *from) { add(to, from, 99); }
