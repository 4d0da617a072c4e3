#include "workload.h"
#include <samplerate.h>

enum { FRAMES = 44100, ROOM = 48100 };
static float input[2 * FRAMES], output[2 * ROOM];
static short samples[2 * ROOM];

/* 16-bit stereo, from 44.1 kHz to 48. */
int main(int argc, char **argv) {
  begin(argc, argv);
  int16_t *sound = make_sound(FRAMES);
  for (long round = rounds(40); round > 0; round--) {
    SRC_DATA job = {.data_in = input, .input_frames = FRAMES, .data_out = output, .output_frames = ROOM};
    job.src_ratio = 48000.0 / 44100;
    src_short_to_float_array(sound, input, 2 * FRAMES);
    REQUIRE(src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 2) == 0);
    src_float_to_short_array(output, samples, 2 * job.output_frames_gen);
  }
  absorb(output, sizeof output);
  absorb(samples, sizeof samples);
  return finish();
}
