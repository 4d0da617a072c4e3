#include "workload.h"
#include <x264.h>

enum { WIDTH = 352, HEIGHT = 288 };

static void encode(x264_t *codec, x264_picture_t *picture) {
  x264_nal_t *units;
  x264_picture_t coded;
  int count, size = x264_encoder_encode(codec, &units, &count, picture, &coded);
  REQUIRE(size >= 0);
  if (size > 0)
    absorb(units->p_payload, size);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  unsigned char *scene = make_picture(2 * WIDTH, 2 * HEIGHT, 3);
  x264_param_t settings;
  REQUIRE(x264_param_default_preset(&settings, is("fast") ? "superfast" : "medium", NULL) == 0);
  settings.i_width = WIDTH;
  settings.i_height = HEIGHT;
  settings.i_log_level = X264_LOG_ERROR;
  x264_t *codec = x264_encoder_open(&settings);
  x264_picture_t picture;
  REQUIRE(codec && x264_picture_alloc(&picture, X264_CSP_I420, WIDTH, HEIGHT) == 0);
  for (long number = 0, last = 3 + rounds(is("fast") ? 120 : 24); number < last; number++) {
    film(scene, WIDTH, HEIGHT, number, picture.img.plane, picture.img.i_stride);
    picture.i_pts = number;
    encode(codec, &picture);
  }
  while (x264_encoder_delayed_frames(codec) > 0)
    encode(codec, NULL);
  x264_encoder_close(codec);
  REQUIRE(checksum != 0);
  return finish();
}
