/* A loop that scales samples, with clones for TARGETS. */
#include <stdint.h>
#include <stdio.h>

__attribute__((target_clones("default", TARGETS))) void scale(int16_t *to, const int16_t *from, int count, int volume) {
  for (int i = 0; i < count; i++)
    to[i] = (int16_t)((from[i] * (volume * 32767 / 100 << 1)) >> 16);
}

int main(void) {
  static int16_t in[1001], out[1001];
  long sum = 0;
  for (int i = 0; i < 1001; i++)
    in[i] = (int16_t)(i * 7919);
  scale(out, in, 1001, 50);
  for (int i = 0; i < 1001; i++)
    sum += out[i] * i;
  printf("%ld\n", sum);
}
