#include "workload.h"
#include <dav1d/dav1d.h>

/* dav1d has no encoder, so two clips are encoded when it is fetched. The seed picks one. */
__asm__(".pushsection .rodata\n"
        "even_clip: .incbin \"clip0.ivf\"\n"
        "odd_clip: .incbin \"clip1.ivf\"\n"
        "end_of_clips:\n"
        ".popsection");
extern const uint8_t even_clip[], odd_clip[], end_of_clips[];

enum { FILE_HEADER = 32, FRAME_HEADER = 12 };

static void take_pictures(Dav1dContext *codec, int is_last) {
  for (Dav1dPicture picture = {0}; dav1d_get_picture(codec, &picture) == 0; dav1d_picture_unref(&picture))
    for (int plane = 0; is_last && plane < 3; plane++)
      for (int chroma = plane > 0, y = 0; y < picture.p.h >> chroma; y++)
        absorb((uint8_t *)picture.data[plane] + y * picture.stride[chroma], picture.p.w >> chroma);
}

static void decode(const uint8_t *clip, const uint8_t *end, int is_last) {
  Dav1dSettings settings;
  Dav1dContext *codec;
  dav1d_default_settings(&settings);
  settings.n_threads = 1;
  REQUIRE(dav1d_open(&codec, &settings) == 0);
  uint32_t size;
  for (const uint8_t *frame = clip + FILE_HEADER; frame < end; frame += FRAME_HEADER + size) {
    Dav1dData data;
    memcpy(&size, frame, sizeof size);
    memcpy(dav1d_data_create(&data, size), frame + FRAME_HEADER, size);
    REQUIRE(dav1d_send_data(codec, &data) == 0);
    take_pictures(codec, is_last);
  }
  dav1d_close(&codec);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  int is_odd = atol(argv[3]) % 2;
  for (long round = rounds(8); round > 0; round--)
    decode(is_odd ? odd_clip : even_clip, is_odd ? end_of_clips : odd_clip, round == 1);
  REQUIRE(checksum != 0);
  return finish();
}
