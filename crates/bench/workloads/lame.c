#include "workload.h"
#include <lame.h>

enum { FRAMES = 44100 * 4, CHUNK = 1024 };

static void encode(const int16_t *sound) {
  static unsigned char bytes[2 * FRAMES];
  lame_t codec = lame_init();
  lame_set_VBR(codec, vbr_default);
  REQUIRE(lame_init_params(codec) >= 0);
  int size = lame_encode_buffer_interleaved(codec, (short *)sound, FRAMES, bytes, sizeof bytes);
  REQUIRE(size > 0);
  size += lame_encode_flush(codec, bytes + size, sizeof bytes - size);
  encoded_size = 0;
  emit(bytes, size);
  lame_close(codec);
}

static void decode(void) {
  static short left[FRAMES], right[FRAMES];
  hip_t codec = hip_decode_init();
  long frames = 0;
  for (size_t at = 0; at + CHUNK <= encoded_size; at += CHUNK) {
    int count = hip_decode(codec, encoded + at, CHUNK, left, right);
    REQUIRE(count >= 0);
    absorb(left, count * sizeof *left);
    absorb(right, count * sizeof *right);
    frames += count;
  }
  REQUIRE(frames > FRAMES / 2);
  hip_decode_exit(codec);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  return is("encode") ? run_encoder(encode, 16, FRAMES) : run_decoder(decode, 120);
}
