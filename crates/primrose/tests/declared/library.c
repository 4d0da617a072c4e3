#include "library.h"

__attribute__((target_version(LOW))) int level(void) { return 1; }
int level(void) { return 0; }

__attribute__((target_version(HIGH))) int overruled(void) { return 2; }
__attribute__((target_version(LOW ";priority=5"))) int overruled(void) { return 1; }
__attribute__((target_version("default"))) int overruled(void) { return 0; }

int (*level_as_seen_by_library(void))(void) { return level; }
