__attribute__((noipa)) void scale(int *restrict to, const int *from, int by, int count) {
  for (int i = 0; i < count; i++)
    to[i] = from[i] * by + 12345;
}

__attribute__((noipa)) unsigned stir(unsigned *to, unsigned seed, int count) {
  for (int i = 0; i < count; i++)
    to[i] = seed = seed * 1664525 + 1013904223;
  return seed;
}

int main(void) {
  static int from[103], to[103];
  static unsigned noise[3];
  for (volatile int i = 0; i < 103; i++)
    from[i] = i;
  scale(to, from, 3, 103);
  return to[7] != 12366 || to[102] != 12651 || stir(noise, 0, 1) != 1013904223;
}
