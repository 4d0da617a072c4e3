/* Six functions, each with a default and one clone. */
#ifdef __x86_64__
#define CLONE(x86, arm) __attribute__((target_clones("default", x86)))
#else
#define CLONE(x86, arm) __attribute__((target_clones("default", arm)))
#endif

CLONE("arch=x86-64-v3", "simd")
int arithmetic(int a, int b, int c) { return (a + b) * c - a / 3 + (b ^ c); }

CLONE("avx2", "sve")
void multiply(float *out, const float *a, const float *b, int n) {
  for (int i = 0; i < n; i++)
    out[i] = a[i] * b[i];
}

CLONE("avx2", "sve")
void transpose(float *out, const float *in, int rows, int columns) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      out[j * rows + i] = in[i * columns + j];
}

CLONE("popcnt", "crc")
int count_bits(unsigned word) {
  int count = 0;
  for (; word; word >>= 1)
    count += word & 1;
  return count;
}

CLONE("sse4.1", "simd")
int count_letter(const char *text, char letter) {
  int count = 0;
  for (; *text; text++)
    if (*text == letter)
      count++;
  return count;
}

CLONE("arch=x86-64-v3", "lse")
int classify(int number) {
  if (number < 0) return -1;
  if (number == 0) return 0;
  if (number < 10) return 1;
  if (number < 100) return 2;
  return 3;
}
