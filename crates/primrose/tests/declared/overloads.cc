// Versions by `target`, in the forms that plain g++ takes too. It prints which body each call ran.
#include <stdio.h>

#define VERSION(list) __attribute__((target(list)))

VERSION("mmx") const char *ladder() { return "mmx"; }
VERSION("avx2") const char *ladder() { return "avx2"; }
VERSION("sse3") const char *ladder() { return "sse3"; }
VERSION("default") const char *ladder() { return "default"; }
VERSION("popcnt") const char *ladder() { return "popcnt"; }
VERSION("sse4.2") const char *ladder() { return "sse4.2"; }
VERSION("ssse3") const char *ladder() { return "ssse3"; }
VERSION("sse4.1") const char *ladder() { return "sse4.1"; }
VERSION("popcnt,avx") const char *ladder();
VERSION("avx,popcnt") const char *ladder() { return "avx,popcnt"; }

namespace models {
VERSION("default") const char *name() { return "default"; }
VERSION("arch=core2,ssse3") const char *name();
VERSION("arch=atom") const char *name() { return "atom"; }
VERSION("arch=corei7") const char *name() { return "corei7"; }
VERSION("arch=westmere") const char *name() { return "westmere"; }
VERSION("arch=haswell") const char *name() { return "haswell"; }
VERSION("arch=amdfam10") const char *name() { return "amdfam10"; }
// GCC 12 looks for these two models in the wrong field, and never finds them.
#if __GNUC__ > 12
VERSION("arch=bdver1") const char *name() { return "bdver1"; }
VERSION("arch=bdver2") const char *name() { return "bdver2"; }
#endif
VERSION("arch=znver1") const char *name() { return "znver1"; }
VERSION("ssse3,arch=core2") const char *name() { return "core2"; }
} // namespace models

VERSION("default") const char *mixed(int) { return "default"; }
VERSION("arch=core2") const char *mixed(int) { return "core2"; }
VERSION("sse4.1") const char *mixed(int) { return "sse4.1"; }
VERSION("arch=sandybridge") const char *mixed(int) { return "sandybridge"; }
VERSION("aes") const char *mixed(int) { return "aes"; }
VERSION("bmi") const char *mixed(int) { return "bmi"; }
VERSION("default") const char *mixed(double) { return "other default"; }
VERSION("sse4a") const char *mixed(double) { return "other sse4a"; }

struct Counter {
  int base;
  VERSION("sse4.2") int next() const { return base + 42; }
  VERSION("default") int next() const { return base; }
  VERSION("avx") int next() const;
  VERSION("default") static int level();
  VERSION("ssse3") static int level();
};
VERSION("avx") int Counter::next() const { return base + 256; }
VERSION("ssse3") int Counter::level() { return 3; }
VERSION("default") int Counter::level() { return 0; }

int main() {
  const char *(*volatile pointer)() = ladder;
  Counter counter{1000};
  printf("%s %s %s %s %s %d %d\n", ladder(), pointer(), models::name(), mixed(1), mixed(1.0), counter.next(),
         Counter::level());
}
