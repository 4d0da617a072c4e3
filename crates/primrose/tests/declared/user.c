#include "library.h"
#include <stdio.h>

__attribute__((target_version(HIGH))) int level(void) { return 2; }

static int early;
__attribute__((constructor(101))) static void before_main(void) { early = level(); }

__attribute__((target_version(HIGH))) static const char *name(int depth) { return depth ? name(depth - 1) : __func__; }
__attribute__((target_version("default"))) static const char *name(int depth) { return depth ? "name" : "unreached"; }

static int (*const table[])(void) = {level, overruled};

int main(int count, char **arguments) {
  (void)arguments;
  printf("%d %d %d %d %d %s\n", early, level(), table[count - 1](), table[count](),
         level_as_seen_by_library() == level, name(count));
  return 0;
}
