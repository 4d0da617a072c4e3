#include "workload.h"
#include <vpx/vp8cx.h>
#include <vpx/vp8dx.h>
#include <vpx/vpx_decoder.h>
#include <vpx/vpx_encoder.h>

enum { WIDTH = 352, HEIGHT = 288 };

/* VP8. Each packet is saved after its size. */
static void encode(void) {
  vpx_codec_enc_cfg_t settings;
  vpx_codec_ctx_t codec;
  vpx_image_t image;
  REQUIRE(vpx_codec_enc_config_default(vpx_codec_vp8_cx(), &settings, 0) == VPX_CODEC_OK);
  settings.g_w = WIDTH, settings.g_h = HEIGHT, settings.rc_target_bitrate = 600;
  REQUIRE(vpx_codec_enc_init(&codec, vpx_codec_vp8_cx(), &settings, 0) == VPX_CODEC_OK);
  /* A real-time deadline would make the output depend on the clock. */
  REQUIRE(vpx_codec_control(&codec, VP8E_SET_CPUUSED, 3) == VPX_CODEC_OK);
  REQUIRE(vpx_img_alloc(&image, VPX_IMG_FMT_I420, WIDTH, HEIGHT, 16));
  unsigned char *scene = make_picture(2 * WIDTH, 2 * HEIGHT, 3);
  for (long number = 0; number <= rounds(16); number++) {
    film(scene, WIDTH, HEIGHT, number, image.planes, image.stride);
    REQUIRE(vpx_codec_encode(&codec, &image, number, 1, 0, VPX_DL_GOOD_QUALITY) == VPX_CODEC_OK);
    vpx_codec_iter_t place = NULL;
    for (const vpx_codec_cx_pkt_t *packet; (packet = vpx_codec_get_cx_data(&codec, &place));)
      if (packet->kind == VPX_CODEC_CX_FRAME_PKT) {
        emit(&packet->data.frame.sz, sizeof(size_t));
        emit(packet->data.frame.buf, packet->data.frame.sz);
      }
  }
  vpx_codec_destroy(&codec);
}

static void decode(void) {
  vpx_codec_ctx_t codec;
  vpx_image_t *image = NULL;
  REQUIRE(vpx_codec_dec_init(&codec, vpx_codec_vp8_dx(), NULL, 0) == VPX_CODEC_OK);
  for (size_t used = 0, size; used < encoded_size; used += sizeof size + size) {
    memcpy(&size, encoded + used, sizeof size);
    REQUIRE(vpx_codec_decode(&codec, encoded + used + sizeof size, size, NULL, 0) == VPX_CODEC_OK);
    image = vpx_codec_get_frame(&codec, &(vpx_codec_iter_t){NULL});
  }
  REQUIRE(image);
  for (int plane = 0; plane < 3; plane++)
    for (int y = 0; y < HEIGHT >> (plane > 0); y++)
      absorb(image->planes[plane] + y * image->stride[plane], WIDTH >> (plane > 0));
  vpx_codec_destroy(&codec);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (is("decode"))
    return run_decoder(decode, 10);
  encode();
  save_encoded();
  return finish();
}
