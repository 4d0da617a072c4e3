#include <stdint.h>

__attribute__((target_clones("default", TARGETS)))
void scale_samples(int16_t *in, int16_t *out, int count, int volume) {
  for (int i = 0; i < count; i++)
    out[i] = (int16_t)(((int32_t)in[i] * (int32_t)(32767 * volume / 100) << 1) >> 16);
}
