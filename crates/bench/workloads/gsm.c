#include "workload.h"
#include <gsm.h>

enum { FRAME = 160, FRAMES = 1000 };

int main(int argc, char **argv) {
  begin(argc, argv);
  gsm codec = gsm_create();
  int16_t *sound = make_sound(FRAME * FRAMES / 2);
  if (is("encode")) {
    encoded_size = FRAMES * sizeof(gsm_frame);
    for (long round = rounds(50); round > 0; round--)
      for (int frame = 0; frame < FRAMES; frame++)
        gsm_encode(codec, sound + frame * FRAME, encoded + frame * sizeof(gsm_frame));
    save_encoded();
  } else {
    load_encoded();
    for (long round = rounds(100); round > 0; round--)
      for (int frame = 0; frame < FRAMES; frame++)
        REQUIRE(gsm_decode(codec, encoded + frame * sizeof(gsm_frame), sound + frame * FRAME) == 0);
    absorb(sound, FRAME * FRAMES * sizeof *sound);
  }
  return finish();
}
