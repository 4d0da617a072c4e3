#include "workload.h"
#include <xvid.h>

enum { WIDTH = 352, HEIGHT = 288 };
static unsigned char decoded[WIDTH * HEIGHT * 4];

static void encode(void) {
  static unsigned char y[WIDTH * HEIGHT], u[WIDTH * HEIGHT / 4], v[WIDTH * HEIGHT / 4];
  unsigned char *scene = make_picture(2 * WIDTH, 2 * HEIGHT, 3);
  xvid_enc_create_t codec = {
      .version = XVID_VERSION, .width = WIDTH, .height = HEIGHT, .fincr = 1, .fbase = 25, .max_key_interval = 50};
  REQUIRE(xvid_encore(NULL, XVID_ENC_CREATE, &codec, NULL) == 0);
  for (long number = 0; number <= rounds(100); number++) {
    xvid_enc_frame_t frame = {.version = XVID_VERSION, .quant = 4, .bitstream = encoded + encoded_size};
    frame.length = sizeof encoded - encoded_size;
    frame.vop_flags = XVID_VOP_HALFPEL | XVID_VOP_INTER4V | XVID_VOP_HQACPRED;
    frame.motion = XVID_ME_ADVANCEDDIAMOND16 | XVID_ME_HALFPELREFINE16 | XVID_ME_HALFPELREFINE8;
    frame.input = (xvid_image_t){XVID_CSP_PLANAR, {y, u, v}, {WIDTH, WIDTH / 2, WIDTH / 2}};
    film(scene, WIDTH, HEIGHT, number, (unsigned char *[]){y, u, v}, frame.input.stride);
    int size = xvid_encore(codec.handle, XVID_ENC_ENCODE, &frame, NULL);
    REQUIRE(size >= 0);
    encoded_size += size;
  }
  xvid_encore(codec.handle, XVID_ENC_DESTROY, NULL, NULL);
}

static void decode(void) {
  xvid_dec_create_t codec = {.version = XVID_VERSION, .width = WIDTH, .height = HEIGHT};
  REQUIRE(xvid_decore(NULL, XVID_DEC_CREATE, &codec, NULL) == 0);
  for (size_t used = 0; used + 1 < encoded_size;) {
    xvid_dec_frame_t frame = {.version = XVID_VERSION, .bitstream = encoded + used, .length = encoded_size - used};
    frame.output = (xvid_image_t){.csp = XVID_CSP_I420, .plane = {decoded}, .stride = {WIDTH}};
    int size = xvid_decore(codec.handle, XVID_DEC_DECODE, &frame, NULL);
    REQUIRE(size > 0);
    used += size;
  }
  absorb(decoded, sizeof decoded);
  xvid_decore(codec.handle, XVID_DEC_DESTROY, NULL, NULL);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  REQUIRE(xvid_global(NULL, XVID_GBL_INIT, &(xvid_gbl_init_t){.version = XVID_VERSION}, NULL) == 0);
  if (is("decode"))
    return run_decoder(decode, 10);
  encode();
  save_encoded();
  return finish();
}
