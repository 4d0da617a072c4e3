#include "workload.h"
#include <jpeglib.h>

enum { WIDTH = 1024, HEIGHT = 768 };
static unsigned char picture[HEIGHT][WIDTH * 3];

/* Smooth shapes with grain: each sample drifts from its neighbours. */
static void paint(void) {
  memset(picture, 128, sizeof picture);
  for (int y = 1; y < HEIGHT; y++)
    for (int x = 3; x < WIDTH * 3; x++)
      picture[y][x] = (picture[y - 1][x] + picture[y][x - 3]) * 63 / 128 + next_random() % 24 - 9;
}

static void encode(struct jpeg_error_mgr *errors) {
  struct jpeg_compress_struct codec = {.err = errors};
  unsigned char *bytes = encoded;
  unsigned long size = sizeof encoded;
  jpeg_create_compress(&codec);
  jpeg_mem_dest(&codec, &bytes, &size);
  codec.image_width = WIDTH, codec.image_height = HEIGHT;
  codec.input_components = 3, codec.in_color_space = JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, 90, TRUE);
  jpeg_start_compress(&codec, TRUE);
  while (codec.next_scanline < HEIGHT)
    jpeg_write_scanlines(&codec, &(JSAMPROW){picture[codec.next_scanline]}, 1);
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  encoded_size = size;
}

static void decode(struct jpeg_error_mgr *errors) {
  struct jpeg_decompress_struct codec = {.err = errors};
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, encoded, encoded_size);
  REQUIRE(jpeg_read_header(&codec, TRUE) == JPEG_HEADER_OK);
  jpeg_start_decompress(&codec);
  while (codec.output_scanline < HEIGHT)
    jpeg_read_scanlines(&codec, &(JSAMPROW){picture[codec.output_scanline]}, 1);
  jpeg_finish_decompress(&codec);
  jpeg_destroy_decompress(&codec);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  struct jpeg_error_mgr errors;
  if (is("encode")) {
    paint();
    for (long round = rounds(80); round > 0; round--)
      encode(jpeg_std_error(&errors));
    save_encoded();
  } else {
    load_encoded();
    for (long round = rounds(80); round > 0; round--)
      decode(jpeg_std_error(&errors));
    absorb(picture, sizeof picture);
  }
  return finish();
}
