/* An audio mixer in plain C, with nothing in it about CPUs. `scripts/demo` builds and times it. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { SAMPLES = 2048, TAPS = 16, ROUNDS = 100000 };

/* Wider vectors and a 32-bit multiply speed this up: its clone is kept. */
__attribute__((noipa)) void filter(int32_t *restrict out, const int32_t *in, const int32_t *taps, int count) {
  for (int i = 0; i < count; i++) {
    int32_t sum = 0;
    for (int tap = 0; tap < TAPS; tap++)
      sum += in[i + tap] * taps[tap];
    out[i] = sum >> 8;
  }
}

/* So is this one's. */
__attribute__((noipa)) void mix(float *restrict track, const int32_t *voice, float volume, int count) {
  for (int i = 0; i < count; i++)
    track[i] = track[i] * 0.5f + voice[i] * volume;
}

/* Each step needs the one before, so a newer CPU has nothing to offer: its clone is pruned. */
__attribute__((noipa)) uint32_t noise(int32_t *out, uint32_t seed, int count) {
  for (int i = 0; i < count; i++)
    out[i] = (seed = seed * 1664525 + 1013904223) >> 20;
  return seed;
}

int main(void) {
  static int32_t voice[SAMPLES + TAPS], taps[TAPS], filtered[SAMPLES];
  static float track[SAMPLES];
  noise(taps, noise(voice, 1, SAMPLES + TAPS), TAPS);
  clock_t start = clock();
  for (int round = 0; round < ROUNDS; round++) {
    filter(filtered, voice, taps, SAMPLES);
    mix(track, filtered, 1.0f / (round + 1), SAMPLES);
  }
  printf("%.3f s, result %a\n", (double)(clock() - start) / CLOCKS_PER_SEC, track[SAMPLES / 2]);
  return 0;
}
