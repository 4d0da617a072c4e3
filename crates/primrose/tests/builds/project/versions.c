/* A probe that plain GCC 12 fails, and that would pass through primrose. */
__attribute__((target_version("default"))) int answer(void) { return 0; }
__attribute__((target_version("avx2"))) int answer(void) { return 0; }
int main(void) { return answer(); }
