#include "workload.h"
#include <openjpeg.h>

enum { WIDTH = 768, HEIGHT = 512 };

/* The lossy 9/7 wavelet, at 20 to 1. */
static void encode(const unsigned char *picture) {
  opj_image_cmptparm_t plane = {.dx = 1, .dy = 1, .w = WIDTH, .h = HEIGHT, .prec = 8};
  opj_image_t *image = opj_image_create(3, (opj_image_cmptparm_t[]){plane, plane, plane}, OPJ_CLRSPC_SRGB);
  image->x1 = WIDTH, image->y1 = HEIGHT;
  for (int channel = 0; channel < 3; channel++)
    for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++)
      image->comps[channel].data[pixel] = picture[3 * pixel + channel];
  opj_cparameters_t settings;
  opj_set_default_encoder_parameters(&settings);
  settings.irreversible = settings.tcp_mct = settings.tcp_numlayers = settings.cp_disto_alloc = 1;
  settings.tcp_rates[0] = 20;
  opj_codec_t *codec = opj_create_compress(OPJ_CODEC_J2K);
  opj_stream_t *stream = opj_stream_create_default_file_stream("encoded", OPJ_FALSE);
  REQUIRE(stream && opj_setup_encoder(codec, &settings, image) && opj_start_compress(codec, image, stream));
  REQUIRE(opj_encode(codec, stream) && opj_end_compress(codec, stream));
  opj_stream_destroy(stream);
  opj_destroy_codec(codec);
  opj_image_destroy(image);
}

static void decode(int is_last) {
  opj_dparameters_t settings;
  opj_set_default_decoder_parameters(&settings);
  opj_codec_t *codec = opj_create_decompress(OPJ_CODEC_J2K);
  opj_stream_t *stream = opj_stream_create_default_file_stream("encoded", OPJ_TRUE);
  opj_image_t *image;
  REQUIRE(stream && opj_setup_decoder(codec, &settings) && opj_read_header(stream, codec, &image));
  REQUIRE(opj_decode(codec, stream, image) && opj_end_decompress(codec, stream));
  for (int channel = 0; is_last && channel < 3; channel++)
    absorb(image->comps[channel].data, WIDTH * HEIGHT * sizeof(OPJ_INT32));
  opj_stream_destroy(stream);
  opj_destroy_codec(codec);
  opj_image_destroy(image);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (is("encode")) {
    unsigned char *picture = make_picture(WIDTH, HEIGHT, 3);
    for (long round = rounds(3); round > 0; round--)
      encode(picture);
    load_encoded();
    absorb(encoded, encoded_size);
  } else {
    for (long round = rounds(10); round > 0; round--)
      decode(round == 1);
  }
  return finish();
}
