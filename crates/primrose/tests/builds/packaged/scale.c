__attribute__((noinline)) void scale(int *restrict to, const int *from, int by, int count) {
  for (int i = 0; i < count; i++)
    to[i] = from[i] * by + 12345;
}
