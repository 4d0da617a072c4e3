#include "workload.h"
#include <twolame.h>

enum { FRAMES = 44100 * 4 };

int main(int argc, char **argv) {
  begin(argc, argv);
  int16_t *sound = make_sound(FRAMES);
  for (long round = rounds(30); round > 0; round--) {
    twolame_options *codec = twolame_init();
    twolame_set_num_channels(codec, 2);
    twolame_set_in_samplerate(codec, 44100);
    REQUIRE(twolame_init_params(codec) == 0);
    int size = twolame_encode_buffer_interleaved(codec, sound, FRAMES, encoded, sizeof encoded);
    REQUIRE(size > 0);
    absorb(encoded, size);
    twolame_close(&codec);
  }
  return finish();
}
