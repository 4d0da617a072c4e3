/* What the linker prefers to the definitions in `escapes_in_callees.c`. */
int hook(void) { return 1; }
const int limits[2] = {1, 1};
int outlined(void) { return 1; }
