#include "workload.h"
#include <soxr.h>

enum { FRAMES = 88200, ROOM = 96100 };
static int16_t output[2 * ROOM];

/* 16-bit stereo, from 44.1 kHz to 48. */
int main(int argc, char **argv) {
  begin(argc, argv);
  int16_t *sound = make_sound(FRAMES);
  soxr_io_spec_t format = soxr_io_spec(SOXR_INT16_I, SOXR_INT16_I);
  /* Its dither is seeded from the clock. */
  format.flags |= SOXR_NO_DITHER;
  soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  for (long round = rounds(80); round > 0; round--)
    REQUIRE(!soxr_oneshot(44100, 48000, 2, sound, FRAMES, NULL, output, ROOM, NULL, &format, &quality, NULL));
  absorb(output, sizeof output);
  return finish();
}
