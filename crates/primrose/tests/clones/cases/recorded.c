/* The files `format1.s` and `format2.s` hold the records that each format's first release made of this. */
void scale(int *restrict a, const int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] * 1001 + 5; }
int idle(void) { return 1; }
__attribute__((naked)) void bare(void) { __asm__("ret"); }
__attribute__((optimize("fast-math"))) float sum(const float *a, int n) {
  float total = 0;
  for (int i = 0; i < n; i++) total += a[i] * a[i];
  return total;
}
__attribute__((target_clones("default", "avx2"))) int twice(int x) { return x + x; }
